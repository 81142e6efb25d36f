//! All that passes through Temporal.
//!
//! Running workflows hold these as JSON in their histories. So no field may be renamed or removed,
//! and a new one needs a default.

// The SDK's macros put these types in public items, so they are `pub`. None is exported.
#![allow(unreachable_pub)]

use crate::command::Command;
use crate::rest::Rest;
use minidsh_session_api::SessionId;
use serde::{Deserialize, Serialize};

/// The most bytes of commands in one payload, well within the 2 MB that Temporal allows.
const MAX_PAYLOAD_BYTES: usize = 2 * Command::MAX_BYTES;

/// Older refusals are dropped, so that no payload grows without bound.
const MAX_REFUSALS: usize = 100;

/// A session has at most one running workflow, since Temporal allows only one for each id.
pub(crate) fn workflow_id(session: &SessionId) -> String {
    format!("minidsh/{session}")
}

#[cfg(feature = "sdk")]
pub(crate) fn timer_id(session: &SessionId, deadline: u64) -> String {
    format!("minidsh-timer/{session}/{deadline}")
}

/// As many of the first commands as one payload may carry.
pub(crate) fn first_page(commands: &[Command]) -> &[Command] {
    let mut bytes = 0;
    for (index, command) in commands.iter().enumerate() {
        bytes += command.json_len();
        if bytes > MAX_PAYLOAD_BYTES {
            return &commands[..index];
        }
    }
    commands
}

/// What a workflow starts with, and what it hands on when it continues as new.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkflowInput {
    pub(crate) session: String,
    /// How long a worker may be silent before the session goes to another.
    pub(crate) takeover_ms: u64,
    /// The commands that no activity has reported as dealt with.
    pub(crate) inbox: Vec<Command>,
    pub(crate) refused: Refusals,
}

/// What a deadline's workflow starts with, and gives its one activity.
#[cfg(feature = "sdk")]
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TimerInput {
    pub(crate) session: SessionId,
    /// In milliseconds since 1970, by the clock of the worker that set it.
    pub(crate) deadline: u64,
    /// How far off that was. Temporal's clock measures only this span, so the two need not agree.
    pub(crate) delay_ms: u64,
    pub(crate) takeover_ms: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkflowOutput {
    pub(crate) rest: Rest,
    pub(crate) refused: Refusals,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ActivityInput {
    pub(crate) session: String,
    /// Counts the activities of one run of the workflow.
    #[serde(rename = "number")]
    pub(crate) round: u32,
    pub(crate) mail: Mail,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ActivityOutput {
    /// How many commands, from the start of the inbox, are in the log or were refused.
    pub(crate) taken: usize,
    pub(crate) refused: Refusals,
    pub(crate) end: ActivityEnd,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ActivityEnd {
    Rested(Rest),
    /// It stopped between steps, with more to do.
    Paused,
    /// It failed in a way that another attempt would only repeat.
    Failed(String),
}

/// A running activity's request for the commands that have come since it last heard.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct MailRequest {
    pub(crate) round: u32,
    pub(crate) attempt: u32,
    /// How many commands it has, from the start of the inbox.
    pub(crate) taken: usize,
    /// Whether it is going to stop before its next step already.
    pub(crate) wrapping_up: bool,
}

/// What the workflow has for its activity.
#[derive(Debug, Serialize, Deserialize)]
pub struct Mail {
    pub(crate) commands: Vec<Command>,
    /// The history is long: stop before the next step, so that the workflow can continue as new.
    pub(crate) wrap_up: bool,
}

/// The latest commands that were refused, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Refusals(Vec<Refusal>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Refusal {
    id: String,
    why: String,
}

impl Refusals {
    pub(crate) fn push(&mut self, command_id: String, why: String) {
        self.0.push(Refusal { id: command_id, why });
        self.drop_oldest();
    }

    pub(crate) fn append(&mut self, later: Refusals) {
        self.0.extend(later.0);
        self.drop_oldest();
    }

    /// Why the command was refused, if it was.
    pub(crate) fn reason_for(&self, command_id: &str) -> Option<&str> {
        let refusal = self.0.iter().find(|refusal| refusal.id == command_id)?;
        Some(&refusal.why)
    }

    fn drop_oldest(&mut self) {
        let excess = self.0.len().saturating_sub(MAX_REFUSALS);
        self.0.drain(..excess);
    }
}

#[cfg(test)]
mod tests;
