//! Any log is a recording. A replay runs the real loop with today's prompt, tools and plugins, takes
//! the model's replies and the tools' results from the log, and stops at the first difference.
//!
//! What came from outside is played back where it happened: input, approvals, cancels, settings and
//! rewinds. Compaction and subagents run again, on their recorded replies.
//!
//! ```
//! use minidsh::{Agent, llm::EchoModel};
//! use minidsh_replay::Recording;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), minidsh::BoxError> {
//! # let folder = tempfile::tempdir()?;
//! let agent = Agent::builder().model(EchoModel::new()).system("Be brief.").jsonl(folder.path()).session("s");
//! agent.build().await?.run("Hello").await?;
//!
//! let recording = Recording::from_file(folder.path().join("s.jsonl")).await?;
//! let today = Agent::builder().system("Be thorough.").into_scope()?;
//! let difference = recording.replay(&today).await.unwrap_err().to_string();
//! assert!(difference.contains("-Be brief.") && difference.contains("+Be thorough."));
//! # Ok(()) }
//! ```

mod compare;
mod player;
mod recording;
mod session;
mod tape;

pub use recording::{Recording, Replayed};

use minidsh_agent_api::AgentError;
use minidsh_session_api::SessionError;
use std::fmt;

/// Where a replay first differs from its recording.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// The recorded session, which may be a subagent's.
    pub session: String,
    /// The step, counting all of that session's from 1.
    pub step: u64,
    /// What differs, such as "the system prompt".
    pub what: String,
    /// A unified diff, from the recording to today.
    pub diff: String,
}

/// Why a replay failed. `Debug` prints the same as `Display`, so a failed test shows the diff.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// Today's agent does something else.
    #[error("the replay diverges in step {} of session {}, at {}:\n{}", .0.step, .0.session, .0.what, .0.diff)]
    Diverged(Divergence),
    /// The recording cannot be read.
    #[error(transparent)]
    Session(#[from] SessionError),
    /// The agent cannot be put together.
    #[error(transparent)]
    Agent(#[from] AgentError),
}

impl fmt::Debug for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
