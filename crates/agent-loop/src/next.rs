//! What is owed, as a pure function of the log.

use minidsh_llm_api::{ModelError, StopReason};
use minidsh_session_api::{
    AssistantMessage, CallStatus, Delivery, EndReason, Event, InputQueued, Limits, Spent, State,
    Step, StepEnd, StepStart, Turn, TurnCancel, TurnEnd, TurnStart, USER, UserMessage,
};
use std::sync::Arc;

/// Who the log names for what the loop itself says or decides.
pub(crate) const SOURCE: &str = "agent-loop";

const REPLY_CHECK: &str = "reply-check";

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

/// What the log says is owed. The first row that fits decides:
///
/// | Where | The state | The action |
/// |---|---|---|
/// | no turn | no input is queued, or an interrupt holds the queue | [`Idle`](Action::Idle) |
/// | no turn | otherwise | record `turn/start` |
/// | in a turn | it is cancelled | record the end of all that is open |
/// | between steps | nothing is left to answer | record `turn/end` |
/// | between steps | a limit is reached, after at least one step | record `turn/end` |
/// | between steps | otherwise | record `step/start` and the input that is due |
/// | in a step | there is neither a reply nor a failure | [`CallModel`](Action::CallModel) |
/// | in a step | the request failed, and nothing was mended | [`Mend`](Action::Mend) |
/// | in a step | a call is ready | [`RunTools`](Action::RunTools) |
/// | in a step | a call waits for something outside | [`Suspend`](Action::Suspend) |
/// | in a step | a call was held behind one that no longer waits | [`RunTools`](Action::RunTools) |
/// | in a step | otherwise | record `step/end` |
///
/// ```
/// use minidsh_agent_loop::session_api::{
///     Delivery, FORMAT, InputQueued, Record, SessionStart, State, TurnStart,
/// };
/// use minidsh_agent_loop::{Action, next};
///
/// let mut state = State::default();
/// state.apply(&Record::new(1, 0, SessionStart::new(FORMAT, "s", "uid")))?;
/// assert_eq!(next(&state), Action::Idle);
///
/// state.apply(&Record::new(2, 0, InputQueued::new("i", "Hello", Delivery::NextTurn)))?;
/// assert_eq!(next(&state), Action::Record(vec![TurnStart::new().into()]));
/// # Ok::<(), minidsh_agent_loop::session_api::SessionError>(())
/// ```
pub fn next(state: &State) -> Action {
    let Some(turn) = state.turn() else {
        return between_turns(state);
    };
    if let Some(cancel) = &turn.cancel {
        return end_cancelled_turn(cancel, state.step());
    }
    match state.step() {
        None => between_steps(state, turn),
        Some(step) => in_step(step),
    }
}

fn between_turns(state: &State) -> Action {
    if state.queue().len() == 0 || state.queue_held() {
        return Action::Idle;
    }
    record(TurnStart::new())
}

fn end_cancelled_turn(cancel: &TurnCancel, step: Option<&Step>) -> Action {
    let mut batch = Vec::new();
    if let Some(step) = step {
        // Providers refuse a conversation in which a call has no result.
        for call in step.open_calls() {
            batch.push(call.abandoned().into());
        }
        batch.push(StepEnd::new().into());
    }
    batch.push(TurnEnd::new(cancel.reason).detail(cancel.detail.clone()).into());
    Action::Record(batch)
}

fn between_steps(state: &State, turn: &Turn) -> Action {
    let last_stop = turn.reply.as_ref().map(|reply| reply.stop_reason);
    let inputs = due_inputs(state, turn);

    if inputs.is_empty() && !turn.unanswered {
        let reason = match last_stop {
            Some(StopReason::MaxTokens) => EndReason::OutputLimit,
            Some(StopReason::Refusal) => EndReason::Refused,
            _ => EndReason::Done,
        };
        return record(TurnEnd::new(reason));
    }

    // A turn always gets one step, or its input would stay queued and start turn after turn.
    if turn.spent.steps > 0
        && let Some(reason) = limit_reached(&state.config().limits, &turn.spent)
    {
        return record(TurnEnd::new(reason));
    }

    let mut batch = vec![StepStart::new().into()];
    if ends_in_reply(state) {
        batch.extend(turn.reply.as_deref().and_then(send_back).map(Event::from));
    }
    for input in &inputs {
        batch.push(claim(input).into());
    }
    // Most providers refuse a request that ends in the model's own words, unless they paused it.
    let has_message = batch.len() > 1;
    if !has_message && ends_in_reply(state) && last_stop != Some(StopReason::Paused) {
        batch.push(UserMessage::new(GO_ON, SOURCE).into());
    }
    Action::Record(batch)
}

fn in_step(step: &Step) -> Action {
    if step.reply.is_none() {
        match &step.error {
            None => return Action::CallModel,
            Some(error) if !step.mended => return Action::Mend(error.clone()),
            // A handler mended the cause, and the loop stopped before it could end the step.
            Some(_) => return record(StepEnd::new()),
        }
    }

    let any_call_is = |status| step.calls.iter().any(|call| call.status() == status);
    if any_call_is(CallStatus::Ready) {
        return Action::RunTools;
    }
    if any_call_is(CallStatus::Waiting) {
        return Action::Suspend;
    }
    // A call is held behind one that waits. None waits any longer, so it may run.
    if any_call_is(CallStatus::Held) {
        return Action::RunTools;
    }
    record(StepEnd::new())
}

/// The queued inputs that the next step shows to the model: all steering, and for a turn that has
/// no input yet, the oldest one that wants a turn.
///
/// Tools act for the turn's sender, so what anyone else sends waits for a turn of its own.
fn due_inputs<'a>(state: &'a State, turn: &Turn) -> Vec<&'a InputQueued> {
    let turn_sender = if turn.has_input {
        turn.sender.as_deref()
    } else {
        state.queue().next().and_then(|oldest| oldest.sender.as_ref())
    };
    let mut due = Vec::new();
    let mut wants_prompt = !turn.has_input;
    for input in state.queue() {
        let has_same_sender = input.sender.as_ref() == turn_sender;
        if input.delivery == Delivery::NextStep {
            // Steering without a sender is the application's own, or a plugin's.
            if has_same_sender || input.sender.is_none() {
                due.push(input);
            }
        } else if wants_prompt {
            wants_prompt = false;
            if has_same_sender {
                due.push(input);
            }
        }
    }
    due
}

/// The message that shows `input` to the model. Naming the input takes it out of the queue.
fn claim(input: &InputQueued) -> UserMessage {
    let source = input.source.as_deref().unwrap_or(USER);
    UserMessage::new(&input.content, source).blocks(input.blocks.clone()).input(input.id.clone())
}

/// The message that tells the model why a check withheld its `reply`, if one did.
fn send_back(reply: &AssistantMessage) -> Option<UserMessage> {
    let why = reply.sent_back.as_ref()?;
    let draft = reply.draft.as_deref().unwrap_or_default();
    let text =
        format!("Your reply was withheld from the user: {why}\nAnswer again. It was:\n\n{draft}");
    Some(UserMessage::new(text, REPLY_CHECK))
}

/// The time limit is not among these: it needs a clock, so the driver logs it as a cancel.
pub(crate) fn limit_reached(limits: &Limits, spent: &Spent) -> Option<EndReason> {
    if spent.steps >= limits.steps {
        return Some(EndReason::StepLimit);
    }
    if limits.tokens.is_some_and(|limit| spent.usage.total() >= limit) {
        return Some(EndReason::TokenLimit);
    }
    if limits.cost.is_some_and(|limit| spent.cost >= limit) {
        return Some(EndReason::CostLimit);
    }
    None
}

fn ends_in_reply(state: &State) -> bool {
    // Only the model's messages have an origin.
    state.surface().messages().last().is_some_and(|message| message.origin.is_some())
}

fn record(event: impl Into<Event>) -> Action {
    Action::Record(vec![event.into()])
}
