//! Opens session logs and appends to them, over any [`Store`](session_api::Store).
//!
//! A *session* is one conversation with an agent, kept as a log of records that is only ever
//! appended to. [`session_api`] defines the records and their grammar. This crate is the usual
//! provider of that seam: mount [`SessionLog`], and `ctx.sessions()` opens logs. Each append is
//! checked, stored, and only then made known, so a session that is opened again after a crash has all
//! that anyone had acted on.
//!
//! It needs no model and no loop, and re-exports all that its use needs.
//!
//! ```
//! use minidsh_session::context::Scope;
//! use minidsh_session::session_api::{SessionContext, SessionId, StepStart, TurnStart};
//! use minidsh_session::session_api::{USER, UserMessage};
//! use minidsh_session::SessionLog;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(SessionLog)?;
//! let id: SessionId = "greeting".parse()?;
//!
//! let session = ctx.sessions()?.open(&ctx, id.clone().into()).await?;
//! session.append(TurnStart::new()).await?;
//! session.append(StepStart::new()).await?;
//! session.append(UserMessage::new("Hello", USER)).await?;
//!
//! // The grammar refuses what cannot come next.
//! let refused = session.append(TurnStart::new()).await.unwrap_err();
//! assert_eq!(refused.to_string(), "turn/start cannot be record 5: a turn is open");
//!
//! // What the model sees is derived from the log, so it is there when the log is opened again.
//! drop(session);
//! let session = ctx.sessions()?.open(&ctx, id.into()).await?;
//! assert_eq!(session.derive_messages()[0].content, "Hello");
//! # Ok(()) }
//! ```
//!
//! # Following a log
//!
//! An observer on the [`eventbus`] is told of each new record. A
//! [`Projection`](session_api::Projection) gets the old ones too, and so is the place for state that
//! must outlast a restart.
//!
//! ```
//! use minidsh_session::context::Scope;
//! use minidsh_session::eventbus::EventBus;
//! use minidsh_session::session_api::{Custom, Event, Projection, Record};
//! use minidsh_session::session_api::{SessionContext, SessionSpec};
//! use minidsh_session::SessionLog;
//!
//! #[derive(Default)]
//! struct Refunded(u64);
//!
//! impl Projection for Refunded {
//!     fn apply(&mut self, record: &Record) {
//!         if let Event::Custom(fact) = &record.event
//!             && fact.name == "shop/refund"
//!         {
//!             self.0 += fact.data.as_u64().unwrap_or(0);
//!         }
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(SessionLog)?;
//! ctx.on(|record: &Record, _| println!("{} {}", record.seq, record.event.kind()));
//!
//! let session = ctx.sessions()?.open(&ctx, SessionSpec::default()).await?;
//! session.append(Custom::new("shop/refund", 30)).await?;
//! session.append(Custom::new("shop/refund", 12)).await?;
//! assert_eq!(session.project(|refunded: &Refunded| refunded.0).await?, 42);
//! # Ok(()) }
//! ```
//!
//! # What else is here
//!
//! | To | Use |
//! |---|---|
//! | test a session with snapshots | [`snapshot`] |
//! | read a log without becoming its writer | [`load`], [`verify`], [`decode`] |
//! | branch off at a turn, or rescue a damaged log | [`fork`](fork()) |
//! | move a log to another store | [`copy`](copy()) |
//!
//! # Limits
//!
//! Logs are kept in a [`MemoryStore`], and end with the process, unless another store is mounted,
//! such as that of `minidsh-session-jsonl`. If none is, old sessions that have no name are
//! [forgotten](SessionLog). Opening a session reads its whole log, and so does a rewind. A long
//! session that was compacted is opened from a cache instead, if its store keeps one. An append
//! to a store that has to wait needs a Tokio runtime.

mod cache;
mod clock;
mod copy;
mod delete;
mod fork;
mod implicit_store;
mod lock;
mod log;
mod memory;
mod open_session;
mod reading;
mod sender_ids;
pub mod snapshot;
#[cfg(test)]
mod test_sessions;

pub use copy::copy;
pub use delete::delete;
pub use fork::fork;
pub use log::SessionLog;
pub use memory::MemoryStore;
pub use reading::{decode, load, verify};

// What this crate's use needs, so that it is its user's only dependency.
pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_session_api as session_api;
pub use minidsh_session_api::{async_trait, futures_util, llm_api, message, serde_json};
