//! The open step and its calls.

use crate::{
    ApprovalDecision, ApprovalEdit, ApprovalRequest, AssistantMessage, Awaited, Expected,
    ToolCalled, ToolOutcome, ToolResult, ToolStart, Wait, WaitDelivery,
};
use minidsh_llm_api::ModelError;
use minidsh_message::Message;
use serde_json::Value;
use std::sync::Arc;

const NOT_RUN: &str = "Not run: the turn was stopped first.";

const OUTCOME_UNKNOWN: &str = "Outcome unknown: the call was interrupted, and may or may not have \
    had its effect. Check before you repeat it.";

/// One model reply and the tools that it called.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The messages that only its own request has.
    pub context: Vec<Arc<Message>>,
    /// The reply, once there is one.
    pub reply: Option<Arc<AssistantMessage>>,
    /// Why there will be none.
    pub error: Option<Arc<ModelError>>,
    /// Whether the surface or the settings have changed since that error.
    pub mended: bool,
    /// The reply's calls, in the model's order.
    pub calls: Vec<Arc<CallState>>,
    /// The `seq` of the reply, once there is one.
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

    /// Whether its request is over, with a reply or with an error.
    pub(crate) fn is_answered(&self) -> bool {
        self.reply.is_some() || self.error.is_some()
    }

    /// The `seq` of the call at `index`. The grammar has calls follow their reply directly.
    pub(crate) fn seq_of_call(&self, index: usize) -> u64 {
        self.reply_seq + 1 + index as u64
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
    /// The approval that was asked for it, with the arguments as a person has edited them.
    pub asked: Option<Arc<ApprovalRequest>>,
    /// The decisions on it, and on calls inside it since it last suspended.
    pub decisions: Vec<ApprovalDecision>,
    /// The edits that came with those decisions.
    pub edits: Vec<ApprovalEdit>,
    /// Its latest start.
    pub started: Option<Arc<ToolStart>>,
    /// Whether its start may have been among records that were lost.
    pub in_doubt: bool,
    /// What it is suspended for.
    pub waits_for: Option<Wait>,
    /// All that was delivered to it, in order.
    pub received: Vec<Arc<WaitDelivery>>,
    /// How many of those it had when it last suspended.
    pub(crate) received_before_wait: usize,
    /// Its result.
    pub result: Option<Arc<ToolResult>>,
}

impl CallState {
    pub(crate) fn new(called: ToolCalled) -> Self {
        CallState {
            called: Arc::new(called),
            asked: None,
            decisions: Vec::new(),
            edits: Vec::new(),
            started: None,
            in_doubt: false,
            waits_for: None,
            received: Vec::new(),
            received_before_wait: 0,
            result: None,
        }
    }

    /// What it needs next.
    pub fn status(&self) -> CallStatus {
        if self.result.is_some() {
            return CallStatus::Done;
        }
        if self.asked.is_some() && self.decision().is_none() {
            return CallStatus::Waiting;
        }
        match &self.waits_for {
            None => CallStatus::Ready,
            Some(Wait::EarlierCall) => CallStatus::Held,
            Some(Wait::External(_)) => CallStatus::Waiting,
            Some(Wait::Approvals(requests)) => {
                // One decision is enough for a subagent to get further.
                let any_decided = self.undecided().count() < requests.len();
                if any_decided { CallStatus::Ready } else { CallStatus::Waiting }
            }
            Some(Wait::Any(awaited)) => {
                let any_came = awaited.iter().any(|one| self.has_come(one));
                if any_came { CallStatus::Ready } else { CallStatus::Waiting }
            }
        }
    }

    /// What it still waits for, inside its subagent too.
    pub fn awaited(&self) -> Vec<Awaited> {
        let mut awaited: Vec<Awaited> = self.undecided().cloned().map(Awaited::Approval).collect();
        if self.result.is_some() {
            return awaited;
        }
        match &self.waits_for {
            Some(Wait::External(what)) => {
                awaited.push(Awaited::External { id: self.called.id.clone(), what: what.clone() });
            }
            Some(Wait::Any(all)) => {
                for one in all {
                    // The approvals are listed already.
                    if one.as_approval().is_none() && !self.has_come(one) {
                        awaited.push(one.clone());
                    }
                }
            }
            Some(Wait::Approvals(_) | Wait::EarlierCall) | None => {}
        }
        awaited
    }

    /// The decision on the call itself.
    pub fn decision(&self) -> Option<&ApprovalDecision> {
        self.decision_on(&self.called.id)
    }

    /// The arguments that a person gave for `id`, which is the call's own or that of one inside it.
    pub fn edited_args(&self, id: &str) -> Option<&Value> {
        self.edits.iter().find(|edit| edit.id == id).map(|edit| &edit.args)
    }

    /// The result that it gets if the turn stops now: `not_run` if it cannot have started, and
    /// otherwise `unknown`.
    pub fn abandoned(&self) -> ToolResult {
        let may_have_started = self.started.is_some() || self.in_doubt;
        if may_have_started {
            ToolResult::new(&self.called.id, ToolOutcome::Unknown, OUTCOME_UNKNOWN)
        } else {
            ToolResult::new(&self.called.id, ToolOutcome::NotRun, NOT_RUN)
        }
    }

    /// The approvals that it still waits for: its own, and then those of calls inside it.
    pub(crate) fn undecided(&self) -> impl Iterator<Item = &ApprovalRequest> {
        let own = self.asked.as_deref();
        let inner = self.waits_for.iter().flat_map(Wait::approvals);
        own.into_iter().chain(inner).filter(|request| self.awaits(request))
    }

    /// Its wait for a delivery to `key`, if it has one.
    pub(crate) fn expected(&self, key: &str) -> Option<Expected> {
        self.awaited().into_iter().find_map(|awaited| match awaited {
            Awaited::Delivery(expected) if expected.key == key => Some(expected),
            _ => None,
        })
    }

    fn has_come(&self, awaited: &Awaited) -> bool {
        match awaited {
            Awaited::Approval(request) => self.decision_on(&request.id).is_some(),
            Awaited::Delivery(expected) => {
                // A tool may wait for one key twice, and an earlier delivery does not end this wait.
                let since_wait = &self.received[self.received_before_wait..];
                since_wait.iter().any(|delivery| delivery.key == expected.key)
            }
            Awaited::External { .. } => false,
        }
    }

    fn awaits(&self, request: &ApprovalRequest) -> bool {
        // A call that was abandoned has a result, and waits for no decision any more.
        self.result.is_none() && self.decision_on(&request.id).is_none()
    }

    fn decision_on(&self, id: &str) -> Option<&ApprovalDecision> {
        self.decisions.iter().find(|decision| decision.id == id)
    }
}
