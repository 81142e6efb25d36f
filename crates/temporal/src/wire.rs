//! All that passes through Temporal. Running workflows hold these as JSON, so fields may only be
//! added, with defaults.

// The SDK's macros put these in public items. Only `Rest` is exported.
#![allow(unreachable_pub)]

use crate::Command;
use minidsh_session_api::{EndReason, SessionId, State};
use serde::{Deserialize, Serialize};

pub(crate) fn workflow_id(session: &SessionId) -> String {
    format!("minidsh/{session}")
}

/// Where a session came to rest. Its log has the details.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rest {
    /// It has had no turn.
    Idle,
    /// Its last turn ended, for this reason.
    Ended(EndReason),
    /// Its turn waits for approval of these calls; if there are none, for a tool that suspended
    /// itself.
    Suspended(Vec<String>),
}

impl Rest {
    pub(crate) fn of(state: &State) -> Self {
        match state.last_turn().map(|turn| &turn.end) {
            None => Rest::Idle,
            Some(Some(end)) => Rest::Ended(end.reason),
            Some(None) => Rest::Suspended(state.waiting().into_iter().map(|ask| ask.id).collect()),
        }
    }
}

/// A workflow's input, and what it hands to its next run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Start {
    pub(crate) session: String,
    pub(crate) takeover_ms: u64,
    /// The commands that no activity has reported as logged.
    pub(crate) inbox: Vec<Command>,
    pub(crate) refused: Vec<Refusal>,
}

/// A workflow's result.
#[derive(Debug, Serialize, Deserialize)]
pub struct Finish {
    pub(crate) rest: Rest,
    pub(crate) refused: Vec<Refusal>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) id: String,
    pub(crate) why: String,
}

/// Adds refusals, of which only the last hundred are kept, so that no payload grows without bound.
pub(crate) fn keep_latest(kept: &mut Vec<Refusal>, more: impl IntoIterator<Item = Refusal>) {
    kept.extend(more);
    kept.drain(..kept.len().saturating_sub(100));
}

/// An activity's input.
#[derive(Debug, Serialize, Deserialize)]
pub struct Round {
    pub(crate) session: String,
    /// Counts the activities of one run.
    pub(crate) number: u32,
    pub(crate) mail: Mail,
}

/// A running activity's request for what has come since.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Listen {
    pub(crate) round: u32,
    pub(crate) attempt: u32,
    /// How much of the inbox it has.
    pub(crate) taken: usize,
    /// Whether it has heard [`Mail::wrap_up`].
    pub(crate) wrapping_up: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Mail {
    pub(crate) commands: Vec<Command>,
    /// The history is long: stop before the next step, so that the workflow can continue as new.
    pub(crate) wrap_up: bool,
}

/// An activity's result.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    /// How much of the inbox is now in the log, or refused.
    pub(crate) taken: usize,
    pub(crate) refused: Vec<Refusal>,
    pub(crate) end: End,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    Rested(Rest),
    /// It stopped between steps, with more to do.
    Paused,
    /// It failed in a way that another attempt would only repeat.
    Failed(String),
}
