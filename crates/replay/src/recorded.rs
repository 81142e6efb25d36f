//! What one log says of its requests and calls, gathered in one pass so that it can be looked up.

use crate::first_release;
use minidsh_llm_api::Request;
use minidsh_session_api::serde_json::Value;
use minidsh_session_api::{
    ApprovalDecision, BuiltIn, Event, Record, SessionError, State, SubagentLink, ToolOutcome,
    ToolResult, ToolStart, WaitDelivery,
};
use std::collections::HashMap;
use std::sync::Arc;

pub(crate) struct RecordedRequest {
    pub(crate) request: Request,
    /// The `seq` of the last edit or rewind before it, or 0. Requests that share it extend each other.
    pub(crate) last_edit: u64,
}

#[derive(Default, Clone)]
pub(crate) struct RecordedCall {
    /// Whether it waited for an approval.
    pub(crate) asked: bool,
    pub(crate) reason_to_ask: Option<String>,
    /// The arguments that a person gave it.
    pub(crate) edited_args: Option<Value>,
    pub(crate) decision: Option<ApprovalDecision>,
    pub(crate) start: Option<ToolStart>,
    /// What ended its waits, in order.
    pub(crate) received: Vec<Arc<WaitDelivery>>,
    pub(crate) result: Option<ToolResult>,
    /// The session of the subagent that it started.
    pub(crate) child: Option<String>,
    /// Whether the policy changed during its step. A replay has the change from the step's reply on,
    /// so its guards may judge by another policy than the recorded ones did.
    pub(crate) raced_policy: bool,
}

impl RecordedCall {
    pub(crate) fn outcome(&self) -> Option<ToolOutcome> {
        self.result.as_ref().map(|result| result.outcome)
    }
}

#[derive(Default)]
pub(crate) struct Recorded {
    /// By the `seq` of the reply or the error that answered it.
    pub(crate) requests: HashMap<u64, RecordedRequest>,
    /// By the recorded id.
    pub(crate) calls: HashMap<String, RecordedCall>,
    /// What each header says of minidsh's own parts, with its `seq`, in order.
    pub(crate) built_in: Vec<(u64, BuiltIn)>,
    last_edit: u64,
}

impl Recorded {
    pub(crate) fn of(records: &[Record]) -> Result<Recorded, SessionError> {
        let mut recorded = Recorded::default();
        let end = State::fold(records, |state, record| recorded.note(state, record))?;
        end.check_known()?;
        Ok(recorded)
    }

    /// `state` is that just before `record`.
    fn note(&mut self, state: &State, record: &Record) {
        match &record.event {
            Event::AssistantMessage(_) | Event::RequestError(_) => {
                let request =
                    RecordedRequest { request: state.request(), last_edit: self.last_edit };
                self.requests.insert(record.seq, request);
            }
            Event::RequestHeader(header) => {
                self.built_in.push((record.seq, first_release::built_in_of(header)));
            }
            Event::SurfaceReplace(_) | Event::SessionRewind(_) => self.last_edit = record.seq,
            Event::SessionConfig(config) if config.policy != state.config().policy => {
                for call in state.step().iter().flat_map(|step| &step.calls) {
                    self.call(&call.called.id).raced_policy = true;
                }
            }
            Event::ApprovalRequest(request) => {
                let call = self.call(&request.id);
                call.asked = true;
                call.reason_to_ask = Some(request.reason.clone());
            }
            Event::ApprovalEdit(edit) => self.call(&edit.id).edited_args = Some(edit.args.clone()),
            Event::ApprovalDecision(decision) => {
                self.call(&decision.id).decision = Some(decision.clone());
            }
            Event::ToolStart(start) => {
                let call = self.call(&start.id);
                call.start = Some(start.clone());
                if let Some(logged) = state.step().and_then(|step| step.call(&start.id)) {
                    call.received.clone_from(&logged.received);
                }
            }
            Event::ToolResult(result) => self.call(&result.id).result = Some(result.clone()),
            other => {
                if let Some(link) = SubagentLink::from_event(other) {
                    self.call(&link.call).child = Some(link.session);
                }
            }
        }
    }

    fn call(&mut self, id: &str) -> &mut RecordedCall {
        self.calls.entry(id.to_owned()).or_default()
    }
}
