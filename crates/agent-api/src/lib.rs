//! The [`Agent`] handle, the hooks of the loop, and the seam for the loop itself.
//!
//! An agent is a scope and a session. Whatever is done to it is an append to its log; the
//! [`AgentLoop`] then does what the log says is owed.
//!
//! ```
//! use minidsh_agent_api::Agent;
//! use minidsh_context::Scope;
//! use minidsh_llm_api::{AsAdapter, LlmContext};
//! use minidsh_session_api::SessionSpec;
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
//! # Ok(()) }
//! ```

mod agent;
mod hooks;
mod input;
mod outcome;
mod resume;

pub use agent::Agent;
pub use async_trait::async_trait;
pub use hooks::{AgentLoop, BeforeRequest, RequestFailed};
pub use input::Input;
pub use outcome::{AgentError, Outcome};
pub use resume::resume_batch;
