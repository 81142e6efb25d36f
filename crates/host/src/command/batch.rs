//! The events that a decision and a cancel append, as functions of the session's state.

use crate::Command;
use minidsh_agent_api::AgentError;
use minidsh_session_api::{
    ApprovalDecision, ApprovalEdit, EndReason, Event, InputQueued, State, StepStart, TurnCancel,
    TurnStart, USER, UserMessage,
};

/// Logs the decision, or says why it is refused.
pub(super) fn decide(
    state: &State,
    edit: Option<ApprovalEdit>,
    decision: ApprovalDecision,
) -> Result<Vec<Event>, String> {
    let is_waiting = state.waiting().iter().any(|request| request.id == decision.id);
    if !is_waiting {
        // The id comes from outside, so it may have any length.
        let id = decision.id.chars().take(Command::MAX_ID_BYTES).collect();
        return Err(AgentError::NotWaiting(id).to_string());
    }
    let mut batch: Vec<Event> = edit.into_iter().map(Event::from).collect();
    batch.push(decision.into());
    Ok(batch)
}

/// Cancels the turn that is open or about to start. With no such turn, it appends nothing.
pub(super) fn cancel(state: &State, command_id: &str) -> Vec<Event> {
    let mut batch = Vec::new();
    if state.turn().is_none() {
        // The sender takes its prompt to be running. Left in the queue, it would run before the
        // sender's next one. So its turn is begun here, only to be cancelled.
        let Some(input) = input_about_to_start(state) else {
            return batch;
        };
        batch.push(TurnStart::new().into());
        batch.push(StepStart::new().into());
        batch.push(claim(input).into());
    }
    let cancel = TurnCancel::new(USER, EndReason::Interrupted).id(command_id.to_owned());
    batch.push(cancel.into());
    batch
}

fn input_about_to_start(state: &State) -> Option<&InputQueued> {
    // After an interrupt, the queue waits for a resume or for new input.
    if state.queue_held() {
        return None;
    }
    state.queue().next()
}

/// The message that takes `input` out of the queue and into the turn.
fn claim(input: &InputQueued) -> UserMessage {
    let source = input.source.as_deref().unwrap_or(USER);
    UserMessage::new(&input.content, source).blocks(input.blocks.clone()).input(input.id.clone())
}
