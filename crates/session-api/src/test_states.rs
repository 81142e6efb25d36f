//! The states that tests start from, and the two checks that they are written with.

use crate::{
    AssistantMessage, Effect, EndReason, Event, FORMAT, Record, SessionError, SessionStart, State,
    StepStart, ToolCalled, ToolStart, TurnEnd, TurnStart,
};
use minidsh_llm_api::{StopReason, Usage};
use serde_json::json;

/// The id of the call in [`called`].
pub(crate) const CALL: &str = "call_5";

impl State {
    /// Checks that `event` may come next, and returns the state after it.
    #[track_caller]
    pub(crate) fn accepts(&self, event: impl Into<Event>) -> State {
        let mut after = self.clone();
        if let Err(error) = after.apply(&Record::new(self.seq() + 1, 0, event)) {
            panic!("expected it to be accepted, but {error}");
        }
        assert_eq!(after.seq(), self.seq() + 1);
        after
    }

    /// Checks that `event` is refused for breaking `expected_rule`, and that it changes nothing.
    #[track_caller]
    pub(crate) fn refuses(&self, event: impl Into<Event>, expected_rule: &str) {
        let record = Record::new(self.seq() + 1, 0, event);
        let mut after = self.clone();
        match after.apply(&record) {
            Err(SessionError::Rejected { rule, .. }) => assert_eq!(rule, expected_rule),
            other => panic!("expected {expected_rule:?} for {record:?}, but got {other:?}"),
        }
        assert!(after == *self, "{record:?} was refused, but changed the state");
    }
}

/// A new session. Its last record is 1.
pub(crate) fn idle() -> State {
    State::default().accepts(SessionStart::new(FORMAT, "s", "uid"))
}

/// In the first turn, before any step. Its last record is 2.
pub(crate) fn in_turn() -> State {
    idle().accepts(TurnStart::new())
}

/// After a first turn that ended for `reason`. Its last record is 3.
pub(crate) fn ended(reason: EndReason) -> State {
    in_turn().accepts(TurnEnd::new(reason))
}

/// In a step, before the model's answer. Its last record is 3.
pub(crate) fn in_step() -> State {
    in_turn().accepts(StepStart::new())
}

/// In a step, just after the model's reply. Its last record is 4.
pub(crate) fn replied() -> State {
    in_step().accepts(reply(StopReason::ToolUse))
}

/// In a step with the one call [`CALL`]. Its last record is 5.
pub(crate) fn called() -> State {
    replied().accepts(call_at(5))
}

/// After [`CALL`] has started. Its last record is 6.
pub(crate) fn started(effect: Effect) -> State {
    called().accepts(ToolStart::new(CALL, effect))
}

pub(crate) fn reply(stop_reason: StopReason) -> AssistantMessage {
    AssistantMessage::new("reply", stop_reason, Usage::new(10, 3))
}

pub(crate) fn call_at(seq: u64) -> ToolCalled {
    ToolCalled::new(format!("call_{seq}"), "pay", json!({"amount": 1}))
}
