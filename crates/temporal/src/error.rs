//! What can go wrong between a sender and a session.

use minidsh_agent_api::AgentError;
use minidsh_host::{Command, HostError};
use minidsh_session_api::SessionError;

/// A command could not be sent or carried out, or a worker could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FleetError {
    /// The command is larger than [`Command::MAX_BYTES`](crate::Command::MAX_BYTES). It was not sent.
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

impl FleetError {
    /// From an error of checking or applying a command.
    pub(crate) fn from_host(error: HostError) -> Self {
        match error {
            HostError::TooLarge => FleetError::TooLarge,
            HostError::Refused(why) => FleetError::Refused(why),
            HostError::Agent(error) => FleetError::Agent(error),
            HostError::NotFound(id) => FleetError::Agent(SessionError::NotFound(id).into()),
            other => FleetError::Agent(AgentError::Plugin(other.into())),
        }
    }

    #[cfg(feature = "sdk")]
    pub(crate) fn temporal(doing: impl Into<String>, cause: &dyn std::error::Error) -> Self {
        FleetError::Temporal { doing: doing.into(), cause: with_root_cause(cause) }
    }
}

/// An error's text and the cause at its root, which the SDK's errors often leave out.
#[cfg(any(feature = "sdk", test))]
pub(crate) fn with_root_cause(error: &dyn std::error::Error) -> String {
    let text = error.to_string();
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    let Some(root) = causes.last() else { return text };

    let root_text = root.to_string();
    if root.is::<std::io::Error>() {
        // What wraps it is a dump of the transport's types.
        return root_text;
    }
    if text.contains(&root_text) {
        return text;
    }
    format!("{text}: {root_text}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::anyhow;
    use std::io;

    #[test]
    fn the_root_cause_is_given_once() {
        let refused = io::Error::other("connection refused");
        for (error, expected) in [
            (anyhow!("alone"), "alone"),
            (anyhow!("root").context("middle").context("outer"), "outer: root"),
            (anyhow!("root").context("outer, because of root"), "outer, because of root"),
            (anyhow!(refused).context("Transport(Kind { .. })"), "connection refused"),
        ] {
            assert_eq!(with_root_cause(&*error), expected);
        }
    }
}
