//! The [`Agent`] handle, the hooks of the loop, and the seam for the loop itself.
//!
//! An agent is a scope, which holds its model, tools and plugins, and a session, which is its log.
//! Whatever is done to an agent is an append to that log: an input, an approval, a cancel. The
//! [`AgentLoop`] then does the work that the log says is **owed**, which is work that was asked for
//! and has no recorded end.
//!
//! A **turn** is the work on one input. It is made of **steps**, each of them one reply of the
//! model and the tools that the reply calls. When the loop can go no further, the caller gets an
//! [`Outcome`]. Plugins take part in each step through [`BeforeRequest`], [`GatherContext`],
//! [`ReplyCheck`] and [`RequestFailed`], and in the end of a turn through [`BeforeDone`] and
//! [`BeforeTurnEnd`].
//!
//! This crate has no loop, log or model of its own, so the example mounts the usual ones. The
//! builder in the crate `minidsh` does the same for you.
//!
//! ```
//! use minidsh_agent_api::context::Scope;
//! use minidsh_agent_api::llm_api::{AsAdapter, LlmContext};
//! use minidsh_agent_api::session_api::SessionSpec;
//! use minidsh_agent_api::{Agent, Outcome};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(minidsh_session::SessionLog)?;
//! ctx.mount(minidsh_llm::LlmRouter)?;
//! ctx.mount(minidsh_agent_loop::LogLoop)?;
//! ctx.add_adapter("echo", AsAdapter::new(minidsh_llm::EchoModel::new()));
//!
//! let agent = Agent::open(ctx.child(), SessionSpec::default()).await?;
//! assert_eq!(agent.run("Hello").await?.text(), "echo: Hello");
//!
//! // Queueing only appends. The input is owed until someone runs the loop.
//! agent.follow_up("And goodbye").await?;
//! assert_eq!(agent.resume().await?.text(), "echo: And goodbye");
//! assert_eq!(agent.resume().await?, Outcome::Idle);
//! # Ok(()) }
//! ```
//!
//! The model sees each input as a user message. An agent has no task of its own: it works only
//! while a caller awaits one of the methods that return an `Outcome`.

mod agent;
mod cancel;
mod error;
pub mod front_end;
mod hooks;
mod import;
mod input;
mod news;
mod notice;
mod outcome;
mod reply_check;
mod resume;
mod shared_settings;
mod status;

pub use agent::Agent;
pub use error::AgentError;
pub use hooks::{
    AgentLoop, BeforeDone, BeforeRequest, BeforeSummary, BeforeTurnEnd, Ending, GatherContext,
    RequestFailed, SummaryCause,
};
pub use input::Input;
pub use news::{is_in_sight, remind, room_for_reminders, tell_news};
pub use notice::{Notice, RoomMade};
pub use outcome::Outcome;
pub use reply_check::{ReplyCheck, ReplyVerdict};
pub use shared_settings::SharedSettings;
pub use status::{InputStatus, Outcomes};

// What `minidsh-host` appends for its commands. They are no part of the API.
#[doc(hidden)]
pub use {agent::deadline_batch, cancel::cancel_input_batch, resume::resume_batch};

pub use async_trait::async_trait;
pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
pub use minidsh_session_api as session_api;
pub use serde_json;
