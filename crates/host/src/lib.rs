//! One host for all the sessions of a service.
//!
//! An [`Agent`](agent_api::Agent) is one session, and works only while someone awaits it. A service
//! has many sessions and many callers, and its process restarts. A [`Host`] is the layer between: it
//! takes [`Command`]s, opens an agent when its session has work, answers each caller with the outcome
//! of their own request, keeps the timers of tools that wait, and goes on after a restart.
//!
//! ```
//! use minidsh::llm::EchoModel;
//! use minidsh::{Agent, BoxError};
//! use minidsh_host::{Command, Host, HostError, LocalHost};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let shared = Agent::builder().model(EchoModel::new()).into_scope()?;
//! let host = LocalHost::start(shared).await?;
//!
//! let hello = Command::prompt("Hello").with_id("request-1").with_sender("customer-7");
//! assert_eq!(host.tenant("north").run("north-1", hello).await?.text(), "echo: Hello");
//!
//! let peek = host.tenant("south").status("north-1", "request-1").await;
//! assert!(matches!(peek, Err(HostError::NotFound(_))));
//! # Ok(()) }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | run sessions in this process | [`LocalHost`] |
//! | run them on a fleet | `TemporalHost`, in `minidsh-temporal` |
//! | keep tenants apart | [`Tenant`] |
//! | only stream and list, in another replica | [`Reader`] |
//! | write a host of your own | [`Command::apply`], [`Reader`] and [`provider`] |
//!
//! The model sees nothing of a host. It does not know who sent an input, or who owns the session.
//!
//! # Limits
//!
//! A command is at most 256 KiB. Opening a session and looking up a command each read the session's
//! log. A follower in another process gets text as it is written only from the PostgreSQL store, and
//! otherwise each reply when it is whole.

mod command;
mod error;
mod follow;
mod host;
mod live;
mod local;
mod pause;
mod reader;
mod tenant;
mod tracker;
mod weak_map;

pub use command::Command;
pub use error::{HostError, Limit};
pub use follow::Update;
pub use host::{Host, Updates};
pub use local::{LocalHost, LocalHostBuilder};
pub use reader::Reader;
pub use tenant::Tenant;

/// What a host does with each agent that it has open. Only those who write one need this.
pub mod provider {
    pub use crate::live::{keep_summary, share_drafts};
    pub use crate::pause::Pause;
}

// What this crate's signatures need, so that it is its user's only dependency.
pub use async_trait::async_trait;
pub use futures_util;
pub use minidsh_agent_api as agent_api;
pub use minidsh_agent_api::InputStatus;
pub use minidsh_context as context;
pub use minidsh_message as message;
pub use minidsh_session_api as session_api;
pub use minidsh_session_api::{Awaited, SessionPage, SessionQuery, SessionStatus, Summary};
