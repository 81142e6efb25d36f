//! Running a child that is open, and turning where it left off into the output of its call.
//!
//! A call can be made many times: again after each approval or delivery, and again after a crash. So everything
//! here is safe to repeat.

use minidsh_agent_api::{Agent, AgentError, Input, Outcome};
use minidsh_session_api::{
    ApprovalEdit, ApprovalRequest, Awaited, CallState, Expected, Session, SubagentLink, Wait,
    WaitDelivery,
};
use minidsh_tools_api::{Call, ToolOutput};
use std::pin::pin;
use std::sync::Arc;

/// The id of the child's one input. A session ignores an id that it has seen, so the prompt is taken
/// only once.
const PROMPT_ID: &str = "task";

/// Takes `child` as far as it can go, for the `call` of the session `parent`.
pub(crate) async fn run(
    child: &Agent,
    parent: &Arc<dyn Session>,
    call: &Call,
    prompt: &str,
) -> ToolOutput {
    let mut output = match drive(child, parent, call, prompt).await {
        Ok(Outcome::Suspended(_)) => ToolOutput::suspended(wait_of(child, call)),
        Ok(outcome) => output_of(outcome),
        Err(error) => ToolOutput::error(format!("The subagent failed: {error}")),
    };
    // A child that failed has spent tokens too.
    let state = child.session().state();
    output.usage = state.spent().usage;
    if !state.config().rates.is_empty() {
        output = output.with_meta(SubagentLink::COST_KEY, state.spent().cost);
    }
    output.with_meta(SubagentLink::META_KEY, child.session().id().as_str())
}

async fn drive(
    child: &Agent,
    parent: &Arc<dyn Session>,
    call: &Call,
    prompt: &str,
) -> Result<Outcome, AgentError> {
    let mut task = Input::new(prompt).with_id(PROMPT_ID);
    if let Some(sender) = call.sender() {
        task = task.with_sender(sender);
    }
    child.follow_up(task).await?;
    if let Some(logged) = parent.state().step().and_then(|step| step.call(call.id())) {
        forward_decisions(child, logged).await?;
        forward_deliveries(child, logged).await?;
    }

    let mut running = pin!(go_on(child));
    // The child is polled while the cancel is appended, since it may be in an append of its own.
    tokio::select! {
        biased;
        outcome = &mut running => return outcome,
        forwarded = forward_cancel(child, call) => forwarded?,
    }
    // The child sees the cancel in its log, and ends its turn.
    running.await
}

/// Gives the child the decisions that the parent's log holds for the approvals it waits for.
async fn forward_decisions(child: &Agent, call: &CallState) -> Result<(), AgentError> {
    for decision in &call.decisions {
        // A decision with no inner id is about the call itself.
        let Some(id) = SubagentLink::inner_id(&decision.id) else {
            continue;
        };
        // The child has it already if a crash came after it was forwarded.
        if child.waiting().iter().any(|request| request.id == id) {
            let mut batch = Vec::new();
            if let Some(args) = call.edited_args(&decision.id) {
                // Not checked here: the child's pipeline does that, and tells the child's model.
                batch.push(ApprovalEdit::new(id, args.clone()).into());
            }
            let mut forwarded = decision.clone();
            forwarded.id = id.to_owned();
            batch.push(forwarded.into());
            child.session().append_all(batch).await?;
        }
    }
    Ok(())
}

/// Gives the child what was delivered to the call.
async fn forward_deliveries(child: &Agent, call: &CallState) -> Result<(), AgentError> {
    for (index, delivery) in call.received.iter().enumerate() {
        // With an id, the child takes it once however often it is forwarded.
        let mut forwarded = WaitDelivery::clone(delivery).id(format!("delivery-{index}"));
        if Expected::is_call_key(&delivery.key) {
            forwarded.key = SubagentLink::inner_id(&delivery.key).unwrap_or_default().to_owned();
        }
        child.deliver_with(forwarded).await?;
    }
    Ok(())
}

/// Waits until `call` is cancelled, and then cancels the child.
async fn forward_cancel(child: &Agent, call: &Call) -> Result<(), AgentError> {
    call.cancelled().await;
    child.cancel().await
}

/// Goes on with the child's turn, or begins it. A turn that has ended stays as it is.
async fn go_on(child: &Agent) -> Result<Outcome, AgentError> {
    let has_open_turn = child.session().state().turn().is_some();
    if has_open_turn {
        // Unlike `advance`, this also asks again the tools that wait for something outside.
        child.resume().await
    } else {
        child.advance().await
    }
}

/// What the call waits for while its child is suspended.
fn wait_of(child: &Agent, call: &Call) -> Wait {
    // The child's ids mean nothing in the parent's log, so each is put under the call's.
    let awaited: Vec<Awaited> =
        child.awaited().into_iter().map(|awaited| awaited.nested_in(call.id())).collect();
    if awaited.iter().any(|awaited| matches!(awaited, Awaited::Delivery(_))) {
        return Wait::Any(awaited);
    }

    // These two forms are enough for the rest, and every release can read them.
    let requests: Vec<ApprovalRequest> =
        awaited.iter().filter_map(Awaited::as_approval).cloned().collect();
    if requests.is_empty() {
        Wait::External("a subagent's tool".into())
    } else {
        Wait::Approvals(requests)
    }
}

fn output_of(outcome: Outcome) -> ToolOutput {
    match outcome {
        Outcome::Done(answer) => ToolOutput::ok(answer),
        unfinished => {
            let last_reply = unfinished.text();
            ToolOutput::error(format!("The subagent {unfinished}. It last said: {last_reply}"))
        }
    }
}
