//! Approvals, asked in the editor.

use crate::calls;
use crate::feed::Feed;
use crate::stop::StopSwitch;
use agent_client_protocol::is_incoming_transport_closed;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, ToolCallUpdate,
};
use minidsh_session_api::{ApprovalDecision, ApprovalRequest};
use minidsh_tools_api::{
    ApprovalScope, Approver, Call, CallDescription, CallKind, ToolsContext, async_trait,
};
use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

// The ids of the options that the editor offers.
const ALLOW_ONCE: &str = "allow";
const ALLOW_ALWAYS: &str = "always";
const REJECT: &str = "reject";

/// What the answer "always" covers. A later call is not asked about if its grant is equal.
#[derive(PartialEq, Eq, Hash)]
struct Grant {
    tool: String,
    /// The tool's own scope may be all of its calls, but the user saw one path or command.
    subject: Option<String>,
    scope: ApprovalScope,
    /// Why the guard asked. A call that worries it for another reason is asked about again.
    reason: String,
}

impl Grant {
    fn new(request: &ApprovalRequest, description: &CallDescription) -> Self {
        Grant {
            tool: request.name.clone(),
            subject: calls::known_subject(description).map(str::to_owned),
            scope: description.approval_scope().clone(),
            reason: request.reason.clone(),
        }
    }
}

pub(crate) struct EditorApprover {
    feed: Arc<Feed>,
    stop_switch: Arc<StopSwitch>,
    grants: Mutex<HashSet<Grant>>,
}

impl EditorApprover {
    pub(crate) fn new(feed: Arc<Feed>, stop_switch: Arc<StopSwitch>) -> Self {
        EditorApprover { feed, stop_switch, grants: Mutex::default() }
    }

    /// Asks the editor, and returns the id of the option that the user chose, if they chose one.
    async fn ask(
        &self,
        call: &Call,
        request: &ApprovalRequest,
        description: &CallDescription,
    ) -> Option<Arc<str>> {
        let id = self.feed.call_id(call.id(), call.context());
        let fields = calls::proposed(request, description, &self.feed.workspace);
        let proposal = ToolCallUpdate::new(id, fields);
        let options = options(request, description);
        match self.feed.editor.request_permission(proposal, options).await {
            Ok(RequestPermissionOutcome::Selected(selected)) => Some(selected.option_id.0),
            // The only other outcome is that the user cancelled the prompt.
            Ok(_) => {
                self.stop_switch.stop();
                None
            }
            Err(error) if is_incoming_transport_closed(&error) => {
                // The editor has gone, so the server is about to close the agent. Returning before
                // that would stop the turn. This leaves it in the log, to be approved another way.
                call.context().ended().await;
                None
            }
            // With no decision the turn is suspended, and `Session::conclude` reports that.
            Err(_) => None,
        }
    }

    fn grants(&self) -> MutexGuard<'_, HashSet<Grant>> {
        self.grants.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Approver for EditorApprover {
    async fn approve(&self, call: &Call, request: &ApprovalRequest) -> Option<ApprovalDecision> {
        let description = call.context().describe_call(&request.name, &request.args);
        let grant = Grant::new(request, &description);
        if self.grants().contains(&grant) && !request.each_time {
            return Some(ApprovalDecision::new(&request.id, true));
        }

        let choice = self.ask(call, request, &description).await?;
        let approved = match &*choice {
            ALLOW_ONCE => true,
            ALLOW_ALWAYS => {
                self.grants().insert(grant);
                true
            }
            REJECT => false,
            _ => return None,
        };
        Some(ApprovalDecision::new(&request.id, approved))
    }
}

fn options(request: &ApprovalRequest, description: &CallDescription) -> Vec<PermissionOption> {
    let once = PermissionOption::new(ALLOW_ONCE, "Allow", PermissionOptionKind::AllowOnce);
    let reject = PermissionOption::new(REJECT, "Reject", PermissionOptionKind::RejectOnce);
    if request.each_time {
        return vec![once, reject];
    }
    let label = format!("Allow this {} for the session", what_always_covers(description));
    let always = PermissionOption::new(ALLOW_ALWAYS, label, PermissionOptionKind::AllowAlways);
    vec![once, always, reject]
}

/// The user's word for what a [`Grant`] for this call covers.
fn what_always_covers(description: &CallDescription) -> &'static str {
    if matches!(description.approval_scope(), ApprovalScope::Command(_)) {
        return "command";
    }
    if calls::known_subject(description).is_none() {
        return "tool";
    }
    match description.kind() {
        CallKind::Read | CallKind::Edit => "path",
        CallKind::Search => "pattern",
        CallKind::Execute => "command",
        CallKind::Delegate => "prompt",
        _ => "call",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn always_is_offered_only_where_it_would_hold() {
        let mut request = ApprovalRequest::new("call_1", "pay", json!({}));
        for each_time in [false, true] {
            request.each_time = each_time;
            let offered = options(&request, &CallDescription::guess(&request.args));
            let has_always = offered.iter().any(|option| &*option.option_id.0 == ALLOW_ALWAYS);
            assert_eq!(has_always, !each_time);
        }
    }
}
