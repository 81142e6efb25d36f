use crate::test_states::{CALL, called, ended, idle, in_step, in_turn, replied, reply, started};
use crate::{
    Delivery, Effect, EndReason, InputQueued, ModelCall, Prices, Record, SessionConfig, Spent,
    State, StepEnd, ToolOutcome, ToolResult, Turn, TurnCancel, TurnEnd, TurnStart, USER,
    UserMessage,
};
use minidsh_llm_api::{StopReason, Usage};

const NOT_RESUMABLE: &str = "only the last turn can be resumed, if unfinished";

fn input(id: &str) -> InputQueued {
    InputQueued::new(id, "Hello", Delivery::NextTurn)
}

fn interrupt() -> TurnCancel {
    TurnCancel::new(USER, EndReason::Interrupted)
}

fn summary(usage: Usage) -> ModelCall {
    ModelCall::new("summary", "Summarise.", Vec::new()).usage(usage)
}

#[test]
fn input_is_queued_at_any_point_and_in_order() {
    for state in [idle(), in_turn(), called()] {
        let state = state.accepts(input("a")).accepts(input("b"));
        let ids: Vec<&str> = state.queue().map(|input| input.id.as_str()).collect();
        assert_eq!(ids, ["a", "b"]);
    }
}

#[test]
fn ten_thousand_inputs_may_wait_and_no_more() {
    let mut state = idle();
    for _ in 0..10_000 {
        state.apply(&Record::new(state.seq() + 1, 0, input("more"))).unwrap();
    }
    state.refuses(input("more"), "10,000 inputs are waiting already");
}

#[test]
fn turns_are_numbered_and_come_one_at_a_time() {
    assert_eq!(in_turn().turn(), Some(&Turn { number: 1, began: 2, ..Turn::default() }));
    in_turn().refuses(TurnStart::new(), "a turn is open");
    in_turn().refuses(TurnStart::new().resumes(1), "a turn is open");

    let first = replied().accepts(StepEnd::new()).accepts(TurnEnd::new(EndReason::StepLimit));
    let second = first.accepts(TurnStart::new());
    assert_eq!(second.turn(), Some(&Turn { number: 2, began: 7, ..Turn::default() }));
}

#[test]
fn a_turn_ends_once_and_only_between_steps() {
    let end = TurnEnd::new(EndReason::Done);
    idle().refuses(end.clone(), "no turn is open");
    in_step().refuses(end.clone(), "a step is open");

    let state = in_turn().accepts(end.clone());
    assert_eq!(state.turn(), None);
    assert_eq!(state.last_turn().unwrap().end.as_deref(), Some(&end));
    state.refuses(end, "no turn is open");
}

#[test]
fn only_the_last_turn_can_be_resumed_and_only_if_work_was_left() {
    let resume = |number: u64| TurnStart::new().resumes(number);
    idle().refuses(resume(0), NOT_RESUMABLE);
    ended(EndReason::Done).refuses(resume(1), NOT_RESUMABLE);
    ended(EndReason::Refused).refuses(resume(1), NOT_RESUMABLE);
    ended(EndReason::Error).refuses(resume(2), NOT_RESUMABLE);
    ended(EndReason::Error).accepts(resume(1));
}

#[test]
fn a_resumed_turn_keeps_its_work_and_forgets_its_cancel_and_its_spending() {
    let stopped = in_step()
        .accepts(input("a"))
        .accepts(UserMessage::new("Hello", USER).input("a".to_owned()))
        .accepts(reply(StopReason::Cancelled))
        .accepts(interrupt())
        .accepts(StepEnd::new())
        .accepts(TurnEnd::new(EndReason::Interrupted));
    let resumed = stopped.accepts(TurnStart::new().resumes(1));

    let expected = Turn {
        number: 1,
        began: 2,
        has_input: true,
        inputs: vec!["a".to_owned()].into(),
        unanswered: true,
        reply: Some(reply(StopReason::Cancelled).into()),
        ..Turn::default()
    };
    assert_eq!(resumed.turn(), Some(&expected));
    assert_eq!(resumed.spent(), stopped.spent());
}

#[test]
fn a_reply_that_was_cut_off_is_unanswered_when_its_turn_is_resumed() {
    for (stop_reason, expected) in [(StopReason::MaxTokens, true), (StopReason::EndTurn, false)] {
        let resumed = in_step()
            .accepts(reply(stop_reason))
            .accepts(StepEnd::new())
            .accepts(TurnEnd::new(EndReason::OutputLimit))
            .accepts(TurnStart::new().resumes(1));
        assert_eq!(resumed.turn().unwrap().unanswered, expected, "{stop_reason:?}");
    }
}

#[test]
fn only_an_open_turn_is_cancelled_and_the_first_cancel_stands() {
    idle().refuses(interrupt(), "no turn is open");
    ended(EndReason::Done).refuses(interrupt(), "no turn is open");

    let first = TurnCancel::new("limits", EndReason::TimeLimit);
    let state = in_turn().accepts(first.clone()).accepts(interrupt());
    assert_eq!(state.cancel(), Some(&first));
    assert_eq!(state.accepts(TurnEnd::new(EndReason::TimeLimit)).cancel(), None);
}

#[test]
fn an_interrupt_holds_the_queue_until_new_input_or_a_new_turn() {
    let timeout = TurnCancel::new("limits", EndReason::TimeLimit);
    assert!(!in_turn().accepts(timeout.clone()).queue_held());

    let held = in_turn()
        .accepts(interrupt())
        .accepts(timeout)
        .accepts(TurnEnd::new(EndReason::Interrupted));
    assert!(held.queue_held());
    assert!(!held.accepts(input("a")).queue_held());
    assert!(!held.accepts(TurnStart::new().resumes(1)).queue_held());
}

#[test]
fn replies_tools_and_other_model_calls_count_against_the_turn_and_the_session() {
    let result = ToolResult::new(CALL, ToolOutcome::Ok, "").usage(Usage::new(200, 20));
    let state = started(Effect::Read).accepts(result).accepts(summary(Usage::new(3000, 100)));

    let expected = Spent { steps: 1, usage: Usage::new(3210, 123), cost: 0.0 };
    assert_eq!(state.spent(), expected);
    assert_eq!(state.turn().unwrap().spent, expected);
}

#[test]
fn a_model_call_between_turns_counts_only_against_the_session() {
    let state = ended(EndReason::Done).accepts(summary(Usage::new(7, 1)));
    assert_eq!(state.spent().usage, Usage::new(7, 1));
    assert_eq!(state.last_turn().unwrap().spent, Spent::default());
}

#[test]
fn tokens_are_priced_when_they_are_spent() {
    let spend_a_million_at = |state: State, price| {
        let config = SessionConfig::new().prices(Prices::new(price, 0.0));
        state.accepts(config).accepts(summary(Usage::new(1_000_000, 0)))
    };
    let state = spend_a_million_at(in_turn(), 2.0);
    let state = spend_a_million_at(state, 5.0);
    assert_eq!(state.spent().cost, 7.0);
    assert_eq!(state.turn().unwrap().spent.cost, 7.0);
}
