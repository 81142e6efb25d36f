//! What resuming a session appends to its log.

use minidsh_session_api::{Awaited, Event, State, TurnStart};

/// The batch that [`Agent::resume`](crate::Agent::resume) appends to a log in this `state`.
///
/// | The log | The batch |
/// |---|---|
/// | has an open turn | a `tool/start` for each call whose wait is [external](Awaited::External) |
/// | has a last turn that ended unfinished | a `turn/start` that resumes that turn |
/// | has neither, but has queued input | a `turn/start` |
/// | has none of these | nothing |
///
/// An empty batch does not mean that nothing is owed: an open turn needs no record to go on.
///
/// Use it where resuming must share one batch with a record of your own, such as a receipt, and
/// then call [`Agent::advance`](crate::Agent::advance).
pub fn resume_batch(state: &State) -> Vec<Event> {
    if state.turn().is_some() {
        return wake_suspended_calls(state);
    }
    if let Some(turn) = state.last_turn()
        && let Some(end) = &turn.end
        && end.reason.is_resumable()
    {
        return vec![TurnStart::new().resumes(turn.number).into()];
    }
    if state.queue().len() > 0 {
        // Also when an interrupt holds the queue: starting a turn is what releases it.
        return vec![TurnStart::new().into()];
    }
    Vec::new()
}

/// Logging a suspended call's start again makes it ready, so that its tool is asked once more.
fn wake_suspended_calls(state: &State) -> Vec<Event> {
    let mut batch = Vec::new();
    // No call may start in a turn that is cancelled.
    if state.cancel().is_some() {
        return batch;
    }
    let Some(step) = state.step() else { return batch };
    for call in step.open_calls() {
        if call.awaited().iter().any(|awaited| matches!(awaited, Awaited::External { .. }))
            && let Some(start) = call.started.as_deref()
        {
            batch.push(start.clone().into());
        }
    }
    batch
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_llm_api::{StopReason, Usage};
    use minidsh_session_api::{
        AssistantMessage, Delivery, Effect, EndReason, FORMAT, InputQueued, Record, SessionStart,
        StepStart, ToolCalled, ToolStart, ToolSuspend, TurnCancel, TurnEnd, USER, Wait,
    };
    use serde_json::json;

    #[track_caller]
    fn check(log: &[Event], expected: &[Event]) {
        let mut state = State::default();
        state.apply(&Record::new(1, 0, SessionStart::new(FORMAT, "s", "uid"))).unwrap();
        for event in log {
            state.apply(&Record::new(state.seq() + 1, 0, event.clone())).unwrap();
        }
        assert_eq!(resume_batch(&state), expected);
    }

    fn ended(reason: EndReason) -> Vec<Event> {
        vec![TurnStart::new().into(), TurnEnd::new(reason).into()]
    }

    fn input() -> Event {
        InputQueued::new("i", "Hello", Delivery::NextTurn).into()
    }

    /// Two calls have started. The first waits for something outside, and the second does not.
    fn suspended() -> Vec<Event> {
        vec![
            TurnStart::new().into(),
            StepStart::new().into(),
            AssistantMessage::new("", StopReason::ToolUse, Usage::default()).into(),
            ToolCalled::new("call_5", "poll", json!({})).into(),
            ToolCalled::new("call_6", "read", json!({})).into(),
            ToolStart::new("call_5", Effect::Read).into(),
            ToolStart::new("call_6", Effect::Read).into(),
            ToolSuspend::new("call_5", Wait::External("a build".into())).into(),
        ]
    }

    #[test]
    fn nothing_is_appended_when_nothing_is_owed() {
        check(&[], &[]);
        check(&ended(EndReason::Done), &[]);
    }

    #[test]
    fn queued_input_gets_a_turn() {
        let mut log = ended(EndReason::Done);
        log.push(input());
        check(&log, &[TurnStart::new().into()]);
    }

    #[test]
    fn an_unfinished_turn_goes_before_queued_input() {
        let mut log = ended(EndReason::StepLimit);
        log.push(input());
        check(&log, &[TurnStart::new().resumes(1_u64).into()]);
    }

    #[test]
    fn an_open_turn_needs_no_record() {
        check(&[input(), TurnStart::new().into()], &[]);
    }

    #[test]
    fn only_calls_that_wait_for_something_outside_are_woken() {
        check(&suspended(), &[ToolStart::new("call_5", Effect::Read).into()]);
    }

    #[test]
    fn no_call_is_woken_in_a_cancelled_turn() {
        let mut log = suspended();
        log.push(TurnCancel::new(USER, EndReason::Interrupted).into());
        check(&log, &[]);
    }
}
