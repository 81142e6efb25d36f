//! Why a replay failed.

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

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Divergence { session, step, what, diff } = self;
        write!(f, "the replay diverges in step {step} of session {session}, at {what}:\n{diff}")
    }
}

/// Why a replay failed. `Debug` prints the same as `Display`, so a failed test shows the diff.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// Today's agent does something else.
    #[error("{0}")]
    Diverged(Divergence),
    /// The recording cannot be read.
    #[error(transparent)]
    Session(#[from] SessionError),
    /// The agent cannot be put together.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// The file has no turn, or stops in the middle of one that does not wait for anything.
    #[error(
        "the recording stops before its agent came to rest; it was cut short, or its run was killed \
        and should be resumed first"
    )]
    Unfinished,
    /// The recording is missing, and none may be made here.
    #[error(
        "there is no recording {}, and none is made in CI; run the test elsewhere, and commit the file",
        .0.display()
    )]
    Missing(std::path::PathBuf),
    /// A recording that was read from a store was to be updated.
    #[error("only a file can be updated, and this recording is from a store")]
    NoFile,
    /// In an update, the agent waits for this, which the recording has no answer to.
    #[error(
        "the recording is unchanged, since the agent now waits for {0}, to which it has no answer"
    )]
    NeedsAnswer(String),
}

impl fmt::Debug for ReplayError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a replay goes no further.
pub(crate) enum Stop {
    /// The recording ends here, in the middle of a turn. That is no failure.
    EndOfRecording,
    /// Today's agent does something else.
    Differs { what: String, diff: String },
}
