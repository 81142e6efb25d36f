//! Approvals, asked in the editor.

use crate::{calls, feed::Feed, session::Stop};
use agent_client_protocol::is_incoming_transport_closed;
use agent_client_protocol::v1::schema::*;
use minidsh_session_api::{ApprovalDecision, ApprovalRequest};
use minidsh_tools_api::{Approver, Call, async_trait};
use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What "always" covers: the tool, its file or command, and the guard's reason for asking.
type Grant = (String, Option<String>, String);

pub(crate) struct AskEditor {
    feed: Arc<Feed>,
    stop: Arc<Stop>,
    granted: Mutex<HashSet<Grant>>,
}

impl AskEditor {
    pub(crate) fn new(feed: Arc<Feed>, stop: Arc<Stop>) -> Self {
        AskEditor { feed, stop, granted: Mutex::default() }
    }

    fn granted(&self) -> MutexGuard<'_, HashSet<Grant>> {
        self.granted.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Approver for AskEditor {
    async fn approve(&self, call: &Call, request: &ApprovalRequest) -> Option<ApprovalDecision> {
        let decided = |approved| Some(ApprovalDecision::new(&request.id, approved));
        let key = calls::kind(&request.name).1;
        let grant = (
            request.name.clone(),
            key.map(|key| request.args[key].to_string()),
            request.reason.clone(),
        );
        if self.granted().contains(&grant) {
            return decided(true);
        }
        let always = format!("Allow this {} for the session", key.unwrap_or("tool"));
        let options = vec![
            PermissionOption::new("allow", "Allow", PermissionOptionKind::AllowOnce),
            PermissionOption::new("always", always, PermissionOptionKind::AllowAlways),
            PermissionOption::new("reject", "Reject", PermissionOptionKind::RejectOnce),
        ];
        let Feed { editor, session, workspace, .. } = &*self.feed;
        let shown = ToolCallUpdate::new(
            self.feed.call_id(call.id(), call.context()),
            calls::proposed(request, workspace),
        );
        let asking =
            editor.send_request(RequestPermissionRequest::new(session.clone(), shown, options));
        match asking.block_task().await.map(|answer| answer.outcome) {
            Ok(RequestPermissionOutcome::Selected(chosen)) => match &*chosen.option_id.0 {
                "allow" => decided(true),
                "always" => {
                    self.granted().insert(grant);
                    decided(true)
                }
                "reject" => decided(false),
                _ => None,
            },
            Ok(_) => {
                self.stop.cancel();
                None
            }
            // The editor has gone. The approval stays in the log, where it can still be answered.
            Err(error) if is_incoming_transport_closed(&error) => std::future::pending().await,
            Err(_) => None,
        }
    }
}
