//! Replays a session's log as a test of today's agent.
//!
//! Any log is a *recording*. A replay runs the real loop with today's prompt, tools and plugins,
//! takes the model's replies and the tools' results from the recording, and stops at the first
//! difference. It calls no model and runs no tool, so it is quick and costs nothing.
//!
//! ```
//! use minidsh::{Agent, llm::EchoModel};
//! use minidsh_replay::Recording;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), minidsh::BoxError> {
//! # let folder = tempfile::tempdir()?;
//! let builder = Agent::builder().model(EchoModel::new()).system("Be brief.");
//! let agent = builder.jsonl(folder.path()).session("s").build().await?;
//! agent.run("Hello").await?;
//! let recording = Recording::from_file(folder.path().join("s.jsonl")).await?;
//!
//! let unchanged = Agent::builder().system("Be brief.").into_scope()?;
//! assert_eq!(recording.replay(&unchanged).await?.answers, ["echo: Hello"]);
//!
//! let changed = Agent::builder().system("Be thorough.").into_scope()?;
//! let difference = recording.replay(&changed).await.unwrap_err().to_string();
//! assert!(difference.contains("-Be brief.\n+Be thorough."), "{difference}");
//! # Ok(()) }
//! ```
//!
//! # What runs again
//!
//! Hooks, guards and plugins run, and so do subagents, on their recorded replies. What came from
//! outside the agent is played back where it happened: input, approvals, cancels, settings and
//! rewinds.
//!
//! # Keeping recordings
//!
//! An [`Update`] makes a file right again after a change that was meant, and a [`Redactor`] writes a
//! copy without secrets.
//!
//! # Recordings of another release
//!
//! minidsh's own prompt, tools and plugins improve from release to release, and a recording must
//! not fail for that. So each log says which release made it. If that is not this release, the
//! replay takes these from the recording:
//!
//! - the descriptions and schemas of built-in tools, leaving out tools that did not exist yet;
//! - what compaction, the watch for repeats and the loop itself added to the conversation;
//! - the wording of an error for a call that did not run, and of a built-in guard's denial;
//! - whether a built-in tool accepted a call's arguments;
//! - the wording of a subagent's result, whose own log is still compared.
//!
//! Built-in sections of the system prompt come from the recording in every replay. Your own
//! prompt, tools, guards and plugins are compared. The one exception is a step during which the session's
//! policy changed: whether its calls, and its subagents', were asked about or denied comes from the recording.

mod built_in;
mod call_check;
mod checked_session;
mod compare;
mod error;
mod first_release;
mod landmark;
mod logs;
mod model;
mod offer;
mod player;
mod recorded;
mod recording;
mod redact;
mod seq_map;
mod tape;
#[cfg(test)]
mod tests;
mod tools;
mod update;

pub use error::{Divergence, ReplayError};
pub use recording::{Recording, Replayed};
pub use redact::{RedactError, Redacted, Redactor};
pub use update::{Update, Updated};

pub use minidsh_agent_api as agent_api;
pub use minidsh_context as context;
pub use minidsh_session_api as session_api;
