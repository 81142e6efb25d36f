//! Where an agent left off.

use minidsh_context::MissingService;
use minidsh_llm_api::ModelError;
use minidsh_session_api::{ApprovalRequest, EndReason, SessionError, State};
use std::fmt;

/// Where an agent left off. It prints as the answer, or as why there is none.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// The model finished, with this answer.
    Done(String),
    /// The turn waits for these approvals; if there are none, for a tool that suspended itself.
    Suspended(Vec<ApprovalRequest>),
    /// The turn ended unfinished. Unless the model declined, it can be resumed.
    #[non_exhaustive]
    Stopped {
        /// Why.
        reason: EndReason,
        /// The text of the model's last reply.
        text: String,
    },
    /// Nothing was owed.
    Idle,
}

impl Outcome {
    /// Where a log leaves off. A turn that ended in an error gives that error.
    pub fn of(state: &State) -> Result<Outcome, AgentError> {
        let Some(turn) = state.last_turn() else { return Ok(Outcome::Idle) };
        let Some(end) = &turn.end else { return Ok(Outcome::Suspended(state.waiting())) };
        let text = turn.reply.as_ref().map(|reply| reply.content.clone()).unwrap_or_default();
        match (end.reason, &end.error) {
            (_, Some(error)) => Err(AgentError::Model(error.clone())),
            (EndReason::Done, _) => Ok(Outcome::Done(text)),
            (reason, _) => Ok(Outcome::Stopped { reason, text }),
        }
    }

    /// The text of the model's last reply, finished or not.
    pub fn text(&self) -> &str {
        match self {
            Outcome::Done(text) | Outcome::Stopped { text, .. } => text,
            Outcome::Suspended(_) | Outcome::Idle => "",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Outcome::Done(text) => f.write_str(text),
            Outcome::Suspended(waiting) => {
                f.write_str("waiting")?;
                waiting.iter().try_for_each(|ask| {
                    write!(f, "\n  for approval of {} {} {}", ask.id, ask.name, ask.args)
                })
            }
            Outcome::Stopped { reason, .. } => write!(f, "stopped: {reason}"),
            Outcome::Idle => f.write_str("nothing is owed"),
        }
    }
}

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
