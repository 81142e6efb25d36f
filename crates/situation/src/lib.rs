//! Tells the model where and when it works: the workspace, the system, the date and the state of git.
//!
//! The facts are the last section of the system prompt, as they were when the session began. That
//! section never changes, so the provider's cache holds. What changes later comes as a message.
//!
//! ```
//! use minidsh::{Agent, BoxError, llm::EchoModel};
//! use minidsh_situation::Situation;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let agent = Agent::builder().model(EchoModel::new()).build().await?;
//! Situation::new("/srv/shop").with_fact("Stage", |_| "test".into()).mount(agent.context()).await?;
//!
//! agent.run("Where are we?").await?;
//! let prompt = agent.session().state().header().system.clone();
//! assert!(prompt.contains("Workspace: /srv/shop") && prompt.contains("Stage: test"));
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! About 60 tokens in each request. At a turn's first step, a message if a fact has changed, if the
//! user interrupted the turn before, or if they rewound the conversation. A replay takes all of that
//! from its recording.
//!
//! # Limits
//!
//! Uncommitted changes are looked at only when the session begins, and not at all if git takes more
//! than a second or the repository's own settings could make it run a program.

mod git;
mod situation;
mod told;

pub use situation::Situation;

pub use minidsh_context as context;
