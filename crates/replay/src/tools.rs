//! Stands in for the tools, and for the person who approves their calls.

use crate::player::{Player, lock};
use crate::recorded::RecordedCall;
use async_trait::async_trait;
use minidsh_eventbus::Next;
use minidsh_session_api::{ApprovalDecision, ApprovalEdit, ApprovalRequest};
use minidsh_tools_api::{Approver, Call, ExecuteTool, ToolOutcome, ToolOutput};
use std::sync::Arc;

/// The innermost handler of [`ExecuteTool`]: it answers in the tool's place.
pub(crate) async fn execute(
    player: Arc<Player>,
    call: Call,
    next: Next<ExecuteTool>,
) -> ToolOutput {
    // A call that no session logs was made by a hook or a tool, and has no recorded result.
    let Some(recorded) = recorded_call(&player, &call) else {
        if player.options.live_tools {
            return next.run(call).await;
        }
        return ToolOutput::new(ToolOutcome::NotRun, "Not run: this is a replay.");
    };
    if player.runs(&recorded) {
        return next.run(call).await;
    }
    match recorded.result {
        Some(result) => ToolOutput::new(result.outcome, result.result),
        None => ToolOutput::error("The recording ends here."),
    }
}

pub(crate) struct RecordedApprover(pub(crate) Arc<Player>);

#[async_trait]
impl Approver for RecordedApprover {
    async fn approve(&self, call: &Call, _: &ApprovalRequest) -> Option<ApprovalDecision> {
        let recorded = recorded_call(&self.0, call)?;
        if recorded.decision.is_none() && recorded.result.is_some() {
            // After a repair a call can end with no decision. A refusal brings it to an end today,
            // and the recorded result is then put in the refusal's place.
            return Some(ApprovalDecision::new(call.id(), false));
        }
        if let Some(args) = recorded.edited_args {
            call.session()?.append(ApprovalEdit::new(call.id(), args)).await.ok()?;
        }
        recorded.decision
    }
}

pub(crate) fn recorded_call(player: &Player, call: &Call) -> Option<RecordedCall> {
    let tape = player.tape(call.session()?.id())?;
    Some(lock(&tape).call(call.id()))
}
