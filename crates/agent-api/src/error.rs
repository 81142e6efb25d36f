//! Why an agent could not go on.

use minidsh_context::MissingService;
use minidsh_llm_api::ModelError;
use minidsh_session_api::SessionError;
use std::fmt;

/// Why an agent could not go on. Whatever it is, the log stays valid.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum AgentError {
    /// A model call failed for good. The turn can be resumed.
    #[error(transparent)]
    Model(Box<ModelError>),
    /// The log could not be opened or appended to.
    #[error(transparent)]
    Session(#[from] SessionError),
    /// A service is missing.
    #[error(transparent)]
    Missing(#[from] MissingService),
    /// No approval of this id is waiting.
    #[error("no approval {0:?} is waiting")]
    NotWaiting(String),
    /// No question or timer of this key is waiting.
    #[error("no question {0:?} is waiting")]
    NotAwaited(String),
    /// An answer or an edit was refused for this reason. What it was for is still waiting.
    #[error("that does not fit: {0}")]
    DoesNotFit(String),
    /// A history cannot be imported, for this reason. Nothing of it was logged.
    #[error("the history cannot be imported: {0}")]
    Import(String),
    /// The session has had no input of this id.
    #[error("the session has no input {0:?}")]
    UnknownInput(String),
    /// The input has neither text nor blocks.
    #[error("the input is empty")]
    EmptyInput,
    /// The agent's scope has ended.
    #[error("the agent is closed")]
    Closed,
    /// A plugin failed.
    #[error(transparent)]
    Plugin(Box<dyn std::error::Error + Send + Sync>),
}

/// As [`Display`](fmt::Display), since this is what `unwrap` and a `?` in `main` print.
impl fmt::Debug for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<ModelError> for AgentError {
    fn from(error: ModelError) -> Self {
        AgentError::Model(Box::new(error))
    }
}
