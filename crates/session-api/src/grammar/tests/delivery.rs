use crate::test_states::{CALL, idle, started};
use crate::{
    Awaited, CallStatus, Effect, EndReason, Expected, State, ToolStart, ToolSuspend, TurnCancel,
    USER, Wait, WaitDelivery,
};
use serde_json::{Value, json};

const NOTHING_WAITS: &str = "nothing waits for it";

fn wait_for(key: &str) -> ToolSuspend {
    ToolSuspend::new(CALL, Wait::Any(vec![Awaited::Delivery(Expected::new(key))]))
}

fn to(key: &str, value: u64) -> WaitDelivery {
    WaitDelivery::new(key).value(json!(value))
}

fn status(state: &State) -> CallStatus {
    state.step().unwrap().calls[0].status()
}

fn received(state: &State) -> Vec<Value> {
    let call = &state.step().unwrap().calls[0];
    call.received.iter().map(|delivery| delivery.value.clone()).collect()
}

#[test]
fn only_a_delivery_to_its_key_ends_a_wait() {
    let waiting = started(Effect::Read).accepts(wait_for("order")).accepts(to("other", 1));
    assert!(waiting.is_suspended());
    assert_eq!(waiting.awaited()[0].id(), "order");

    let delivered = waiting.accepts(to("order", 2));
    assert_eq!(status(&delivered), CallStatus::Ready);
    assert_eq!(received(&delivered), [2]);
    assert_eq!(delivered.awaited(), []);
}

#[test]
fn early_deliveries_are_taken_once_each_in_order() {
    let again = ToolStart::new(CALL, Effect::Read);
    let early = started(Effect::Read).accepts(to("order", 1)).accepts(to("order", 2));

    let first = early.accepts(wait_for("order"));
    assert_eq!(received(&first), [1]);
    let second = first.accepts(again.clone()).accepts(wait_for("order"));
    assert_eq!(received(&second), [1, 2]);
    assert_eq!(status(&second), CallStatus::Ready);
    let third = second.accepts(again).accepts(wait_for("order"));
    assert_eq!(status(&third), CallStatus::Waiting);
}

#[test]
fn an_answer_or_a_deadline_needs_a_call_that_waits_for_it() {
    let running = started(Effect::Read);
    running.refuses(to(CALL, 1), NOTHING_WAITS);
    running.refuses(WaitDelivery::new("order").timed_out(true), NOTHING_WAITS);

    let answered = running.accepts(wait_for(CALL)).accepts(to(CALL, 1));
    answered.refuses(to(CALL, 2), NOTHING_WAITS);
}

#[test]
fn a_cancelled_turn_takes_no_delivery() {
    let cancel = TurnCancel::new(USER, EndReason::Interrupted);
    let cancelled = started(Effect::Read).accepts(wait_for("order")).accepts(cancel);
    assert_eq!(cancelled.awaited(), []);
    assert!(received(&cancelled.accepts(to("order", 1))).is_empty());
}

#[test]
fn deliveries_that_no_one_takes_are_bounded() {
    let mut state = idle();
    for value in 0..1000 {
        state = state.accepts(to("order", value));
    }
    state.refuses(to("order", 0), "1,000 deliveries were never taken");
}

#[test]
fn a_delivery_is_small() {
    let large = WaitDelivery::new("order").value(json!("x".repeat(256 << 10)));
    idle().refuses(large, "a delivery is at most 256 KiB of JSON");
}
