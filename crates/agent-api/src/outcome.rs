//! Where an agent left off.

use crate::AgentError;
use minidsh_session_api::{ApprovalRequest, EndReason, State};
use serde::Serialize;
use std::fmt;

/// Where an agent left off. It prints as the answer, or as why there is none.
///
/// It serializes as the variant's name in `type`, and what the variant holds in `data`:
/// `{"type": "done", "data": "Hello"}`, or `{"type": "idle"}`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The model finished, with this answer.
    Done(String),
    /// The turn waits for these approvals; if there are none, for a tool that suspended itself.
    /// [`Agent::awaited`](crate::Agent::awaited) lists all that it waits for.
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
    /// Where a log leaves off: the outcome of its last turn. An open turn counts as suspended.
    ///
    /// # Errors
    ///
    /// [`AgentError::Model`] if that turn ended because a model call failed.
    pub fn of(state: &State) -> Result<Outcome, AgentError> {
        let Some(turn) = state.last_turn() else { return Ok(Outcome::Idle) };
        let Some(end) = &turn.end else { return Ok(Outcome::Suspended(state.waiting())) };
        if let Some(error) = &end.error {
            return Err(AgentError::Model(error.clone()));
        }
        let text = turn.reply.as_ref().map(|reply| reply.content.clone()).unwrap_or_default();
        match end.reason {
            EndReason::Done => Ok(Outcome::Done(text)),
            reason => Ok(Outcome::Stopped { reason, text }),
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
                for ApprovalRequest { id, name, args, .. } in waiting {
                    write!(f, "\n  for approval of {id} {name} {args}")?;
                }
                Ok(())
            }
            Outcome::Stopped { reason, .. } => write!(f, "stopped: {reason}"),
            Outcome::Idle => f.write_str("nothing is owed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_outcome_prints_as_the_answer_or_as_why_there_is_none() {
        let request = ApprovalRequest::new("call_7", "pay", json!({"cents": 5}));
        let stopped = Outcome::Stopped { reason: EndReason::StepLimit, text: "So far".into() };
        let cases = [
            (Outcome::Done("Hello".into()), "Hello", "Hello"),
            (stopped, "stopped: the step limit was reached", "So far"),
            (Outcome::Suspended(Vec::new()), "waiting", ""),
            (
                Outcome::Suspended(vec![request]),
                "waiting\n  for approval of call_7 pay {\"cents\":5}",
                "",
            ),
            (Outcome::Idle, "nothing is owed", ""),
        ];
        for (outcome, printed, text) in cases {
            assert_eq!(outcome.to_string(), printed);
            assert_eq!(outcome.text(), text, "the text of {outcome:?}");
        }
    }
}
