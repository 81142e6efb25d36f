//! The append-only log behind `ctx.sessions()`, over any [`Store`](minidsh_session_api::Store).
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_session::SessionLog;
//! use minidsh_session_api::*;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), SessionError> {
//! let ctx = Scope::new();
//! ctx.mount(SessionLog)?;
//!
//! let session = ctx.sessions()?.open(&ctx, SessionSpec::default()).await?;
//! session.append(TurnStart::new()).await?;
//! session.append(StepStart::new()).await?;
//! session.append(UserMessage::new("Hello", USER)).await?;
//!
//! assert_eq!(session.derive_messages()[0].content, "Hello");
//! assert!(session.append(TurnStart::new()).await.is_err(), "a turn is open");
//! # Ok(()) }
//! ```

mod clock;
mod copy;
mod log;
mod memory;
mod reading;
pub mod snapshot;

pub use copy::{copy, fork};
pub use log::SessionLog;
pub use memory::MemoryStore;
pub use reading::{decode, load, verify};

// The crates that a user of this one needs. Records are emitted on the event bus.
pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_session_api as session_api;
pub use minidsh_session_api::{async_trait, futures_util, llm_api, message, serde_json};
