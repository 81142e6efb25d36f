//! Stands in for the tools, and for the person who approves their calls.

use crate::player::{Player, lock};
use crate::recorded::RecordedCall;
use async_trait::async_trait;
use minidsh_agent_api::BeforeRequest;
use minidsh_context::Context;
use minidsh_eventbus::{EventBus, Next};
use minidsh_session_api::{ApprovalDecision, ApprovalEdit, ApprovalRequest, SessionContext};
use minidsh_tools_api::{Approver, Call, ExecuteTool, ToolOutput};
use std::sync::Arc;

/// The innermost handler of [`ExecuteTool`]: it answers in the tool's place.
pub(crate) async fn execute(
    player: Arc<Player>,
    call: Call,
    next: Next<ExecuteTool>,
) -> ToolOutput {
    // A call that no session logs was made by a tool that is really running.
    let Some(recorded) = recorded_call(&player, &call) else {
        return next.run(call).await;
    };
    if player.runs(&recorded) {
        return next.run(call).await;
    }
    match recorded.result {
        Some(result) => ToolOutput::new(result.outcome, result.result),
        None => ToolOutput::error("The recording ends here."),
    }
}

/// Takes the tool `name` out of each request whose recording does not have it.
pub(crate) fn offer_as_recorded(ctx: &Context, player: Arc<Player>, name: String) {
    ctx.around(BeforeRequest, move |mut header, next| {
        let tape = next.context().session().ok().and_then(|session| player.tape(session.id()));
        let was_offered = tape.is_some_and(|tape| {
            let tape = lock(&tape);
            let recorded = tape.request().map(|(recorded, _)| recorded.request.header());
            recorded.is_some_and(|header| header.tools.iter().any(|tool| tool.name == name))
        });
        if !was_offered {
            header.tools.retain(|tool| tool.name != name);
        }
        next.run(header)
    });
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

fn recorded_call(player: &Player, call: &Call) -> Option<RecordedCall> {
    let tape = player.tape(call.session()?.id())?;
    Some(lock(&tape).call(call.id()))
}
