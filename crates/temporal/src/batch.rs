//! The events that a decision and a cancel append, as functions of the session's state.

use crate::limits::shorten_id;
use minidsh_agent_api::AgentError;
use minidsh_session_api::{
    ApprovalDecision, EndReason, Event, InputQueued, State, StepStart, TurnCancel, TurnStart, USER,
    UserMessage,
};

/// Logs the decision, or says why it is refused.
pub(crate) fn decide(state: &State, decision: ApprovalDecision) -> Result<Vec<Event>, String> {
    let is_waiting = state.waiting().iter().any(|request| request.id == decision.id);
    if !is_waiting {
        return Err(AgentError::NotWaiting(shorten_id(&decision.id)).to_string());
    }
    Ok(vec![decision.into()])
}

/// Cancels the turn that is open or about to start. With no such turn, it appends nothing.
pub(crate) fn cancel(state: &State, command_id: &str) -> Vec<Event> {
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
