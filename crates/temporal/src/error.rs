//! What can go wrong between a sender and a session.

use crate::Command;
use minidsh_agent_api::AgentError;

/// A command could not be sent or carried out, or a worker could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FleetError {
    /// The command is larger than [`Command::MAX_BYTES`]. It was not sent.
    #[error(
        "the command is larger than {} KiB; put long text in a file or a service that a tool reads",
        Command::MAX_BYTES >> 10
    )]
    TooLarge,
    /// The command is wrong, or made no sense when it reached the session. It had no effect.
    #[error("the command was refused: {0}")]
    Refused(String),
    /// The session's workflow ended before the session came to rest. Its log is intact.
    #[error("work on session {session:?} stopped: {cause}")]
    #[non_exhaustive]
    Stopped {
        /// The session's id.
        session: String,
        /// Why.
        cause: String,
    },
    /// Temporal could not be reached, or turned a request down.
    #[error("failed to {doing}: {cause}")]
    #[non_exhaustive]
    Temporal {
        /// What was being done, and where.
        doing: String,
        /// Why it failed.
        cause: String,
    },
    /// The log could not be appended to.
    #[error(transparent)]
    Agent(#[from] AgentError),
}

#[cfg(feature = "sdk")]
impl FleetError {
    pub(crate) fn temporal(doing: impl Into<String>, cause: &dyn std::error::Error) -> Self {
        FleetError::Temporal { doing: doing.into(), cause: in_words(cause) }
    }
}

/// An error and, since the SDK's often leave it out, the cause at its root.
#[cfg(feature = "sdk")]
pub(crate) fn in_words(error: &dyn std::error::Error) -> String {
    let words = error.to_string();
    let root = std::iter::successors(error.source(), |cause| cause.source()).last();
    match root {
        // What wraps it is a dump of the transport's types.
        Some(root) if root.is::<std::io::Error>() => root.to_string(),
        Some(root) if !words.contains(&root.to_string()) => format!("{words}: {root}"),
        _ => words,
    }
}
