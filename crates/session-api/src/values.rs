//! The small types that appear in events.

use crate::ApprovalRequest;
use minidsh_llm_api::Usage;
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
    /// It reached [`Limits::steps`].
    StepLimit,
    /// It reached [`Limits::tokens`].
    TokenLimit,
    /// It reached [`Limits::cost`].
    CostLimit,
    /// It reached [`Limits::time_ms`].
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

/// What may be done with a call that started and, after a crash, has no result.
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
}

/// One change of the surface. Entries are named by [`Place::seq`](crate::Place::seq).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Edit {
    /// Gives one entry a new text, and drops its blocks.
    #[non_exhaustive]
    Rewrite {
        /// The entry.
        seq: u64,
        /// Its new text.
        content: String,
    },
    /// Drops one entry's blocks, such as its reasoning, and keeps its text and calls.
    #[non_exhaustive]
    Strip {
        /// The entry.
        seq: u64,
    },
    /// Takes out a run of entries, which must not part a call from its result.
    #[non_exhaustive]
    Collapse {
        /// The first entry to go.
        first: u64,
        /// The last entry to go.
        last: u64,
        /// A user message to stand in their place, under the first one's `seq`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<String>,
    },
}

impl Edit {
    /// An [`Edit::Rewrite`].
    pub fn rewrite(seq: u64, content: impl Into<String>) -> Self {
        Edit::Rewrite { seq, content: content.into() }
    }

    /// An [`Edit::Strip`].
    pub fn strip(seq: u64) -> Self {
        Edit::Strip { seq }
    }

    /// An [`Edit::Collapse`].
    pub fn collapse(first: u64, last: u64, content: Option<String>) -> Self {
        Edit::Collapse { first, last, content }
    }
}

/// What one turn may spend. A resumed turn starts counting afresh.
///
/// Steps, tokens and cost are checked between steps, so the last step can go over.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Model replies; 200 unless set.
    pub steps: u64,
    /// Input and output tokens, with those of summaries and subagents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Money, in the currency of the [`Prices`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// Milliseconds of running without a pause. It interrupts the step in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { steps: 200, tokens: None, cost: None, time_ms: None }
    }
}

/// The price of a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prices {
    /// Input that no cache had a part in.
    pub input: f64,
    /// Output.
    pub output: f64,
    /// Input read from a cache.
    pub cache_read: f64,
    /// Input written to a cache.
    pub cache_write: f64,
}

impl Prices {
    /// Prices at which cached input costs the same as any other.
    pub fn new(input: f64, output: f64) -> Self {
        Prices { input, output, cache_read: input, cache_write: input }
    }

    /// What `usage` costs.
    pub fn of(&self, usage: Usage) -> f64 {
        let (read, written) = (usage.cache_read_tokens as f64, usage.cache_write_tokens as f64);
        let plain = (usage.input_tokens as f64 - read - written).max(0.0);
        let input = plain * self.input + read * self.cache_read + written * self.cache_write;
        (input + usage.output_tokens as f64 * self.output) / 1e6
    }
}
