//! The seam for sessions: what a log may say, what it means, and the traits that keep one.
//!
//! An agent's only state is its **log**, a list of [`Record`]s that is only ever appended to. What
//! the model is shown, which tool runs next and how to go on after a crash are all worked out from
//! it. This crate defines that log, and does no I/O. `minidsh-session` opens logs and appends to
//! them, `minidsh-session-jsonl` and `minidsh-session-postgres` store them, and the loop, the tools
//! and plugins know only the traits here.
//!
//! # The shape of a log
//!
//! Each record holds one [`Event`]. A **turn** is the work on one request of the user's. It is made
//! of **steps**, each of which is one request to the model and the tool **calls** in its reply.
//!
//! ```text
//! session/start
//! input/queued            input is accepted, at any point
//! turn/start
//!   step/start
//!     user/message        takes the input off the queue
//!     request/header      the model, the system prompt and the tools
//!     assistant/message
//!     tool/call
//!     approval/request    only if a person must agree
//!     approval/decision
//!     tool/start          stored before the tool runs
//!     tool/result
//!   step/end
//!   step/start            the model sees the result, and answers
//!     assistant/message
//!   step/end
//! turn/end
//! ```
//!
//! Applying the records in order gives the [`State`]. [`State::apply`] is also the log's
//! **grammar**: it refuses a record that cannot come next, such as a second start of a call that
//! must run only once. The part of the state that the model sees is the **surface** ([`Surface`]).
//! It has the user's messages, the replies and the results, and none of the other records.
//!
//! ```
//! use minidsh_session_api::llm_api::{StopReason, Usage};
//! use minidsh_session_api::{AssistantMessage, FORMAT, Record, SessionStart, State};
//! use minidsh_session_api::{StepEnd, StepStart, TurnStart, USER, UserMessage};
//!
//! let mut state = State::default();
//! state.apply(&Record::new(1, 0, SessionStart::new(FORMAT, "s", "uid")))?;
//! state.apply(&Record::new(2, 0, TurnStart::new()))?;
//! state.apply(&Record::new(3, 0, StepStart::new()))?;
//! state.apply(&Record::new(4, 0, UserMessage::new("Hello", USER)))?;
//!
//! let refused = state.apply(&Record::new(5, 0, StepEnd::new())).unwrap_err();
//! assert_eq!(refused.to_string(), "step/end cannot be record 5: the model has not answered");
//!
//! let reply = AssistantMessage::new("Hi!", StopReason::EndTurn, Usage::new(9, 2));
//! state.apply(&Record::new(5, 0, reply))?;
//! state.apply(&Record::new(6, 0, StepEnd::new()))?;
//! assert_eq!(state.derive_messages()[1].content, "Hi!");
//! assert_eq!(state.spent().usage.total(), 11);
//! # Ok::<(), minidsh_session_api::SessionError>(())
//! ```
//!
//! # The traits
//!
//! | To | Use or implement |
//! |---|---|
//! | open a log | [`Sessions`], through [`SessionContext`] |
//! | append to it and read it | [`Session`] |
//! | keep a plugin's state in it | a [`Custom`] event and a [`Projection`] |
//! | keep logs somewhere else | [`Store`] and [`Writer`] |
//! | fix times and ids in a test | [`Clock`] |
//!
//! # Limits
//!
//! The grammar checks the order of records, and cannot check that they are true: a tool that says
//! it only reads is believed. Nothing is ever removed from a log, so a rewind or an edit hides text
//! from the model but not from the store.

mod awaited;
mod built_in;
mod cached_state;
mod clock;
mod depth_limit;
mod edit;
mod error;
mod event;
mod event_table;
mod grammar;
mod limits;
mod playback;
mod projection;
mod query;
mod record;
mod session;
mod session_data;
mod session_id;
mod state;
mod step;
mod store;
mod subagent_link;
mod summary;
mod surface;
#[cfg(test)]
mod test_states;
mod unknown;
mod values;

pub use awaited::{Awaited, Expected, Question};
pub use built_in::BuiltIn;
#[doc(hidden)]
pub use cached_state::CachedState;
pub use clock::{Clock, current_time};
pub use edit::Edit;
pub use error::SessionError;
pub use event::*;
pub use limits::{Limits, Prices, Rate};
pub use playback::{Playback, is_replay, play_back, replays_release_before};
pub use projection::{Cacheable, Projection};
pub use query::{Cursor, SessionPage, SessionQuery};
pub use record::{MAX_RECORD_BYTES, Record};
pub use session::{Decide, Session, SessionContext, SessionSpec, Sessions};
pub use session_data::SessionData;
pub use session_id::SessionId;
pub use state::{Spent, State, Turn};
pub use step::{CallState, CallStatus, Step};
pub use store::{Draft, Listing, Store, StoreStream, Writer};
pub use subagent_link::SubagentLink;
pub use summary::{SessionStatus, Summary};
pub use surface::{Place, Surface};
pub use unknown::Unknown;
pub use values::{Delivery, Effect, EndReason, ToolOutcome, Wait};

// What this crate's signatures need, so that it is its user's only dependency.
pub use async_trait::async_trait;
pub use futures_util;
pub use minidsh_context as context;
pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
pub use serde_json;
