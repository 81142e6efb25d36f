//! The choices that events record: deliveries, reasons, effect classes, outcomes and waits.

use crate::{ApprovalRequest, Awaited};
use serde::{Deserialize, Serialize};
use std::fmt;

/// When the model is to see an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delivery {
    /// In the next step, even in the middle of a turn: steering.
    NextStep,
    /// In a turn of its own, after those before it.
    NextTurn,
}

/// Why a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EndReason {
    /// The model finished.
    Done,
    /// The model declined.
    Refused,
    /// Someone stopped it.
    Interrupted,
    /// A model call failed for good.
    Error,
    /// It reached [`Limits::steps`](crate::Limits::steps).
    StepLimit,
    /// It reached [`Limits::tokens`](crate::Limits::tokens).
    TokenLimit,
    /// It reached [`Limits::cost`](crate::Limits::cost).
    CostLimit,
    /// It reached [`Limits::time_ms`](crate::Limits::time_ms).
    TimeLimit,
    /// The model's output limit cut off its answer.
    OutputLimit,
    /// The model repeated itself to no effect.
    Stuck,
}

impl EndReason {
    /// Whether work was left undone, so that resuming has something to do.
    pub fn is_resumable(self) -> bool {
        !matches!(self, Self::Done | Self::Refused)
    }
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Done => "done",
            Self::Refused => "the model declined",
            Self::Interrupted => "interrupted",
            Self::Error => "the model call failed",
            Self::StepLimit => "the step limit was reached",
            Self::TokenLimit => "the token limit was reached",
            Self::CostLimit => "the cost limit was reached",
            Self::TimeLimit => "the time limit was reached",
            Self::OutputLimit => "the model's output limit cut off its answer",
            Self::Stuck => "the model kept repeating one call",
        })
    }
}

/// A tool's effect class: what may be done with a call that started and, after a crash, has no
/// result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing: run it again.
    Read,
    /// Twice is the same as once, perhaps thanks to the idempotency key: run it again.
    Idempotent,
    /// It keeps its own progress: call it again, and it goes on.
    Resumable,
    /// Never run it again. Its outcome is unknown.
    #[default]
    Once,
}

/// How a call went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolOutcome {
    /// It ran and succeeded.
    Ok,
    /// It failed, or the call made no sense.
    Error,
    /// A hook, a guard or a person refused it.
    Denied,
    /// The turn stopped before it began.
    NotRun,
    /// It began, and may or may not have had its effect.
    Unknown,
}

impl fmt::Display for ToolOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The same word as in the log, such as `not_run`.
        self.serialize(f)
    }
}

/// What a suspended call waits for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Wait {
    /// Decisions on calls inside it, such as a subagent's.
    Approvals(Vec<ApprovalRequest>),
    /// An earlier call that it conflicts with, and that waits itself.
    EarlierCall,
    /// Something outside, in words. Resuming the session asks the tool again.
    External(String),
    /// Any one of these. A tool waits for one delivery, and a subagent for all that its calls do.
    Any(Vec<Awaited>),
}

impl Wait {
    /// The approvals among what is waited for.
    pub(crate) fn approvals(&self) -> Vec<&ApprovalRequest> {
        match self {
            Wait::Approvals(requests) => requests.iter().collect(),
            Wait::Any(awaited) => awaited.iter().filter_map(Awaited::as_approval).collect(),
            Wait::EarlierCall | Wait::External(_) => Vec::new(),
        }
    }
}
