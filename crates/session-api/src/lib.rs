//! The seam for sessions: the [`Event`]s of the log, the [`State`] that they fold to, and the
//! traits for a [`Session`] and a [`Store`].
//!
//! The log is the only state of an agent. [`State::apply`] is its grammar.
//!
//! ```
//! use minidsh_session_api::*;
//!
//! let events: [Event; 4] = [
//!     SessionStart::new(FORMAT, "s", "uid").into(),
//!     TurnStart::new().into(),
//!     StepStart::new().into(),
//!     UserMessage::new("Hello", USER).into(),
//! ];
//! let mut state = State::default();
//! for (seq, event) in (1..).zip(events) {
//!     state.apply(&Record::new(seq, 0, event))?;
//! }
//! assert_eq!(state.derive_messages()[0].content, "Hello");
//!
//! // A step cannot end before the model has answered.
//! assert!(state.apply(&Record::new(5, 0, StepEnd::new())).is_err());
//! # Ok::<(), SessionError>(())
//! ```

mod error;
mod event;
mod event_table;
mod grammar;
mod record;
mod session;
mod state;
mod step;
mod store;
mod subagent_link;
mod surface;
mod values;

pub use async_trait::async_trait;
pub use error::SessionError;
pub use event::*;
pub use record::{MAX_RECORD_BYTES, Record, Unknown};
pub use session::{Clock, Decide, Projection, Session, SessionContext, SessionSpec, Sessions};
pub use state::{Spent, State, Turn};
pub use step::{CallState, CallStatus, Step};
pub use store::{Listing, SessionId, Store, StoreStream, Writer};
pub use subagent_link::SubagentLink;
pub use surface::{Place, Surface};
pub use values::{Delivery, Edit, Effect, EndReason, Limits, Prices, ToolOutcome, Wait};

// The crates whose types appear in this one's signatures.
pub use futures_util;
pub use minidsh_context as context;
pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
pub use serde_json;
