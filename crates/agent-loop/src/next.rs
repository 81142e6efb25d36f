//! What is owed, as a pure function of the log.

use minidsh_llm_api::{ModelError, StopReason};
use minidsh_session_api::*;
use std::sync::Arc;

/// Most providers refuse a request that ends in the model's own words.
const GO_ON: &str = "Your last reply was cut off. Go on from where it stopped.";

/// What the driver does next.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Action {
    /// Append this batch.
    Record(Vec<Event>),
    /// Send the open step's request.
    CallModel,
    /// Offer this failure to the hooks, and end the step.
    Mend(Arc<ModelError>),
    /// Run or recover the open step's calls.
    RunTools,
    /// Stop: every open call waits for something from outside.
    Suspend,
    /// Stop: nothing is owed.
    Idle,
}

/// What the log says is owed.
pub fn next(state: &State) -> Action {
    match (state.turn(), state.step()) {
        (None, _) if state.queue().len() == 0 || state.queue_held() => Action::Idle,
        (None, _) => record(TurnStart::new()),
        (Some(Turn { cancel: Some(cancel), .. }), step) => stop(cancel, step),
        (Some(turn), None) => between_steps(state, turn),
        (Some(_), Some(step)) => in_step(step),
    }
}

fn stop(cancel: &TurnCancel, step: Option<&Step>) -> Action {
    let results = step.into_iter().flat_map(Step::open_calls).map(|call| call.abandoned().into());
    let end = TurnEnd::new(cancel.reason).detail(cancel.detail.clone());
    Action::Record(results.chain(step.map(|_| StepEnd::new().into())).chain([end.into()]).collect())
}

fn between_steps(state: &State, turn: &Turn) -> Action {
    let last_stop = turn.reply.as_ref().map(|reply| reply.stop_reason);
    let mut messages = claims(state, turn);
    if messages.is_empty() && !turn.unanswered {
        return record(TurnEnd::new(match last_stop {
            Some(StopReason::MaxTokens) => EndReason::OutputLimit,
            Some(StopReason::Refusal) => EndReason::Refused,
            _ => EndReason::Done,
        }));
    }
    // A turn always gets one step, or its input would start turn after turn.
    if let Some(reason) =
        limit_reached(&state.config().limits, &turn.spent).filter(|_| turn.spent.steps > 0)
    {
        return record(TurnEnd::new(reason));
    }
    let ends_in_reply = state.surface().messages().last().is_some_and(|last| last.origin.is_some());
    if messages.is_empty() && ends_in_reply && last_stop != Some(StopReason::Paused) {
        messages.push(UserMessage::new(GO_ON, "agent-loop").into());
    }
    Action::Record([StepStart::new().into()].into_iter().chain(messages).collect())
}

/// All steering, and for a turn that has no input yet, the oldest input that wants a turn.
fn claims(state: &State, turn: &Turn) -> Vec<Event> {
    let mut wants_turn_input = !turn.has_input;
    let due = |input: &&InputQueued| {
        input.delivery == Delivery::NextStep || std::mem::take(&mut wants_turn_input)
    };
    let claim = |input: &InputQueued| {
        let message = UserMessage::new(&input.content, input.source.as_deref().unwrap_or(USER));
        message.blocks(input.blocks.clone()).input(input.id.clone()).into()
    };
    state.queue().filter(due).map(claim).collect()
}

fn limit_reached(limits: &Limits, spent: &Spent) -> Option<EndReason> {
    let reached = [
        (spent.steps >= limits.steps, EndReason::StepLimit),
        (limits.tokens.is_some_and(|most| spent.usage.total() >= most), EndReason::TokenLimit),
        (limits.cost.is_some_and(|most| spent.cost >= most), EndReason::CostLimit),
    ];
    reached.into_iter().find_map(|(reached, reason)| reached.then_some(reason))
}

fn in_step(step: &Step) -> Action {
    let any = |status| step.calls.iter().any(|call| call.status() == status);
    match (&step.reply, &step.error) {
        (None, None) => Action::CallModel,
        (None, Some(error)) if !step.mended => Action::Mend(error.clone()),
        _ if any(CallStatus::Ready) => Action::RunTools,
        _ if any(CallStatus::Waiting) => Action::Suspend,
        _ if any(CallStatus::Held) => Action::RunTools,
        _ => record(StepEnd::new()),
    }
}

fn record(event: impl Into<Event>) -> Action {
    Action::Record(vec![event.into()])
}
