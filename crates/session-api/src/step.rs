//! The open step and its calls.

use crate::{ApprovalDecision, ApprovalRequest, AssistantMessage, ToolCalled, ToolOutcome};
use crate::{ToolResult, ToolStart, Wait};
use minidsh_llm_api::ModelError;
use std::sync::Arc;

/// One model reply and the tools that it called.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The reply, once there is one.
    pub reply: Option<Arc<AssistantMessage>>,
    /// Why there will be none.
    pub error: Option<Arc<ModelError>>,
    /// Whether the surface or the settings have changed since that error.
    pub mended: bool,
    /// The reply's calls, in the model's order.
    pub calls: Vec<Arc<CallState>>,
    pub(crate) reply_seq: u64,
}

impl Step {
    /// The call with this id.
    pub fn call(&self, id: &str) -> Option<&Arc<CallState>> {
        self.calls.iter().find(|call| call.called.id == id)
    }

    /// The calls that have no result.
    pub fn open_calls(&self) -> impl Iterator<Item = &Arc<CallState>> {
        self.calls.iter().filter(|call| call.result.is_none())
    }
}

/// What a call needs next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallStatus {
    /// To be run, or recovered.
    Ready,
    /// A decision, or something else from outside.
    Waiting,
    /// The end of an earlier call that is waiting.
    Held,
    /// Nothing: it has its result.
    Done,
}

/// All that the log says about one call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CallState {
    /// What the model asked for.
    pub called: Arc<ToolCalled>,
    /// The approval that was asked for it.
    pub asked: Option<Arc<ApprovalRequest>>,
    /// The decisions on it, and on calls inside it since it last suspended.
    pub decisions: Vec<ApprovalDecision>,
    /// Its latest start.
    pub started: Option<Arc<ToolStart>>,
    /// Whether its start may have been among records that were lost.
    pub in_doubt: bool,
    /// What it is suspended for.
    pub waits_for: Option<Wait>,
    /// Its result.
    pub result: Option<Arc<ToolResult>>,
}

impl CallState {
    pub(crate) fn new(called: ToolCalled) -> Self {
        let (asked, decisions, started, in_doubt, waits_for, result) = Default::default();
        CallState {
            called: Arc::new(called),
            asked,
            decisions,
            started,
            in_doubt,
            waits_for,
            result,
        }
    }

    /// What it needs next.
    pub fn status(&self) -> CallStatus {
        match &self.waits_for {
            _ if self.result.is_some() => CallStatus::Done,
            _ if self.asked.is_some() && self.decision().is_none() => CallStatus::Waiting,
            Some(Wait::EarlierCall) => CallStatus::Held,
            Some(Wait::Approvals(inner)) if self.undecided().count() < inner.len() => {
                CallStatus::Ready
            }
            Some(_) => CallStatus::Waiting,
            None => CallStatus::Ready,
        }
    }

    /// The decision on the call itself.
    pub fn decision(&self) -> Option<&ApprovalDecision> {
        self.decisions.iter().find(|decision| decision.id == self.called.id)
    }

    /// The result that it gets if the turn stops now.
    pub fn abandoned(&self) -> ToolResult {
        let id = &self.called.id;
        if self.started.is_none() && !self.in_doubt {
            return ToolResult::new(
                id,
                ToolOutcome::NotRun,
                "Not run: the turn was stopped first.",
            );
        }
        let text = "Outcome unknown: the call was interrupted, and may or may not have had its effect. \
            Check before you repeat it.";
        ToolResult::new(id, ToolOutcome::Unknown, text)
    }

    pub(crate) fn undecided(&self) -> impl Iterator<Item = &ApprovalRequest> {
        let inner = match &self.waits_for {
            Some(Wait::Approvals(inner)) => inner.as_slice(),
            _ => &[],
        };
        let open = |ask: &&ApprovalRequest| {
            self.result.is_none() && self.decisions.iter().all(|d| d.id != ask.id)
        };
        self.asked.as_deref().into_iter().chain(inner).filter(open)
    }
}
