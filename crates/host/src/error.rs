//! Why a host did not do what it was asked.

use crate::Command;
use minidsh_agent_api::AgentError;
use minidsh_session_api::SessionError;
use std::fmt;

/// Why a host did not do what it was asked. A model's failure is none of these: it is the status
/// [`Failed`](minidsh_agent_api::InputStatus::Failed).
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// There is no session of this id, or it is another owner's.
    #[error("there is no session {0:?}")]
    NotFound(String),
    /// The session has had no input or other command of this id.
    #[error("the session has had no command {0:?}")]
    UnknownCommand(String),
    /// The request is wrong, or made no sense when it reached the session. It had no effect, but a
    /// corrected command needs a new id.
    #[error("the request was refused: {0}")]
    Refused(String),
    /// The command is larger than [`Command::MAX_BYTES`]. It had no effect.
    #[error(
        "the command is larger than {} KiB; put long text in a file or a service that a tool reads",
        Command::MAX_BYTES >> 10
    )]
    TooLarge,
    /// The host is at this limit. The command had no effect, and can be sent again later.
    #[error("the host is busy: {0}")]
    Busy(Limit),
    /// The host is shutting down. What it had accepted goes on when a host next starts.
    #[error("the host is shutting down")]
    ShuttingDown,
    /// Work on the session broke off, as when a plugin fails. Its log is intact, and its next
    /// command tries again.
    #[error("work on session {session:?} stopped: {cause}")]
    #[non_exhaustive]
    Stalled {
        /// The session's id.
        session: String,
        /// Why.
        cause: String,
    },
    /// The agent could not be opened, or its log could not be read or appended to. It is safe to
    /// send the same command again.
    #[error(transparent)]
    Agent(AgentError),
    /// What the host runs on, such as Temporal, failed. It is safe to send the same command again.
    #[error(transparent)]
    Backend(Box<dyn std::error::Error + Send + Sync>),
}

/// A limit of the [`LocalHost`](crate::LocalHost).
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Limit {
    /// All the agents that it may have open are at work, and none came free in time.
    #[error("all its agents are at work")]
    OpenAgents,
    /// Too many commands are on their way into logs.
    #[error("too many commands are waiting")]
    WaitingCommands,
    /// Too many inputs are queued in this session.
    #[error("too many inputs are queued in the session")]
    QueuedInputs,
}

impl HostError {
    /// A [`Stalled`](Self::Stalled).
    pub fn stalled(session: impl Into<String>, cause: impl Into<String>) -> Self {
        HostError::Stalled { session: session.into(), cause: cause.into() }
    }
}

/// As [`Display`](fmt::Display), since this is what `unwrap` and a `?` in `main` print.
impl fmt::Debug for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<SessionError> for HostError {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::NotFound(session) => HostError::NotFound(session),
            SessionError::InvalidId(_) => HostError::Refused(error.to_string()),
            other => HostError::Agent(other.into()),
        }
    }
}

impl From<AgentError> for HostError {
    fn from(error: AgentError) -> Self {
        match error {
            AgentError::Session(error) => error.into(),
            other => HostError::Agent(other),
        }
    }
}
