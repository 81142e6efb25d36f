//! Where one input stands.

use crate::{AgentError, Outcome};
use minidsh_llm_api::ModelError;
use minidsh_session_api::{Awaited, EndReason, Event, Projection, Record, State, TurnEnd};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

/// Where one input stands, whatever has been sent since. Steering shares the status of the turn that
/// took it.
///
/// As JSON it is an object with a `status`, such as `{"status": "done", "text": "Hello"}`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
#[non_exhaustive]
pub enum InputStatus {
    /// No turn has taken it yet.
    Queued,
    /// Its turn is open, and has work to do.
    Running,
    /// Its turn can go no further until one of these comes.
    Suspended {
        /// Approvals, deliveries, answers and timers.
        waiting: Vec<Awaited>,
    },
    /// The model finished.
    Done {
        /// Its answer.
        text: String,
    },
    /// Its turn ended unfinished, or it was cancelled in the queue.
    Stopped {
        /// Why.
        reason: EndReason,
        /// The text of the model's last reply.
        text: String,
    },
    /// A model call failed for good.
    Failed {
        /// How.
        error: Box<ModelError>,
    },
    /// It acted on no turn. Only a host's other commands have this status: a delivery that is kept
    /// for later, or a cancel or a resume that found nothing to do.
    Idle,
}

impl InputStatus {
    /// The text of the model's last reply, once the turn has ended.
    pub fn text(&self) -> &str {
        match self {
            InputStatus::Done { text } | InputStatus::Stopped { text, .. } => text,
            _ => "",
        }
    }

    /// What its turn waits for, if it is suspended.
    pub fn waiting(&self) -> &[Awaited] {
        match self {
            InputStatus::Suspended { waiting } => waiting,
            _ => &[],
        }
    }

    /// Whether it is done, stopped, failed or idle. Only a resume changes it then.
    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Done { .. } | Self::Stopped { .. } | Self::Failed { .. } | Self::Idle)
    }

    /// The status of the input `id` in a log that folds to `state`, if it is queued or belongs to
    /// the last turn. [`Outcomes`] knows the earlier ones too.
    pub fn of(state: &State, id: &str) -> Option<InputStatus> {
        if state.queue().any(|input| input.id == id) {
            return Some(InputStatus::Queued);
        }
        let turn = state.last_turn()?;
        if !turn.inputs.iter().any(|input| input == id) {
            return None;
        }
        InputStatus::of_last_turn(state)
    }

    /// The status of the last turn of a log that folds to `state`, if it has had one.
    pub fn of_last_turn(state: &State) -> Option<InputStatus> {
        let turn = state.last_turn()?;
        Some(match &turn.end {
            Some(end) => {
                let text = turn.reply.as_ref().map(|reply| reply.content.clone());
                InputStatus::ended(end, text.unwrap_or_default())
            }
            None if state.is_suspended() => InputStatus::Suspended { waiting: state.awaited() },
            None => InputStatus::Running,
        })
    }

    /// As [`Agent::run`](crate::Agent::run) reports it, for a loop that came to rest in `state`.
    ///
    /// # Errors
    ///
    /// [`AgentError::Model`] if it has failed.
    pub fn into_outcome(self, state: &State) -> Result<Outcome, AgentError> {
        match self {
            InputStatus::Done { text } => Ok(Outcome::Done(text)),
            InputStatus::Stopped { reason, text } => Ok(Outcome::Stopped { reason, text }),
            InputStatus::Failed { error } => Err(AgentError::Model(error)),
            InputStatus::Idle => Ok(Outcome::Idle),
            // With no turn open, only an interrupt keeps an input in the queue.
            InputStatus::Queued if state.turn().is_none() => {
                Ok(Outcome::Stopped { reason: EndReason::Interrupted, text: String::new() })
            }
            InputStatus::Queued | InputStatus::Running | InputStatus::Suspended { .. } => {
                Ok(Outcome::Suspended(state.waiting()))
            }
        }
    }

    fn ended(end: &TurnEnd, text: String) -> InputStatus {
        match (&end.error, end.reason) {
            (Some(error), _) => InputStatus::Failed { error: error.clone() },
            (None, EndReason::Done) => InputStatus::Done { text },
            (None, reason) => InputStatus::Stopped { reason, text },
        }
    }
}

/// It prints as the answer, or as why there is none.
impl fmt::Display for InputStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InputStatus::Queued => f.write_str("queued"),
            InputStatus::Running => f.write_str("running"),
            InputStatus::Suspended { waiting } => {
                f.write_str("waiting")?;
                for awaited in waiting {
                    write!(f, "\n  for {awaited}")?;
                }
                Ok(())
            }
            InputStatus::Done { text } => f.write_str(text),
            InputStatus::Stopped { reason, .. } => write!(f, "stopped: {reason}"),
            InputStatus::Failed { error } => write!(f, "failed: {error}"),
            InputStatus::Idle => f.write_str("nothing was waiting for it"),
        }
    }
}

/// How each input of a log ended. The [`State`] keeps only the last turn, so that it stays small.
#[derive(Debug, Default)]
pub struct Outcomes {
    ended: HashMap<String, Arc<InputStatus>>,
    /// Those of the last turn. They stay after its end, since it may be resumed and end again.
    turn_inputs: Vec<String>,
    last_reply: String,
}

impl Outcomes {
    /// The status of the input `id`, or none if there was no such input. `state` is the fold of the
    /// same log.
    pub fn status(&self, state: &State, id: &str) -> Option<InputStatus> {
        InputStatus::of(state, id).or_else(|| self.ended.get(id).map(|ended| (**ended).clone()))
    }
}

impl Projection for Outcomes {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::TurnStart(start) if start.resumes.is_none() => {
                self.turn_inputs.clear();
                self.last_reply.clear();
            }
            Event::UserMessage(message) => self.turn_inputs.extend(message.input.clone()),
            Event::AssistantMessage(reply) => self.last_reply.clone_from(&reply.content),
            Event::TurnEnd(end) => {
                let status = Arc::new(InputStatus::ended(end, self.last_reply.clone()));
                for input in &self.turn_inputs {
                    self.ended.insert(input.clone(), status.clone());
                }
            }
            Event::InputCancel(cancel) => {
                let status =
                    InputStatus::ended(&TurnEnd::new(EndReason::Interrupted), String::new());
                self.ended.insert(cancel.input.clone(), Arc::new(status));
            }
            _ => {}
        }
    }
}
