use crate::test_states::{CALL, called, ended, idle, in_step, in_turn, replied, reply};
use crate::{
    Delivery, EndReason, Event, InputQueued, RequestError, RequestHeader, State, Step, StepEnd,
    StepStart, ToolOutcome, ToolResult, TurnCancel, USER, UserMessage,
};
use minidsh_llm_api::{ErrorKind, Header, ModelConfig, ModelError, StopReason};
use minidsh_message::ToolSpec;
use serde_json::json;
use std::sync::Arc;

fn failure() -> RequestError {
    RequestError::new(ModelError::new(ErrorKind::Other, "down"))
}

fn header() -> Header {
    let tool = Arc::new(ToolSpec::new("pay", "Pays", json!({})));
    Header::new(ModelConfig::new("provider", "model"), "Be brief.", vec![tool])
}

fn input(id: &str) -> InputQueued {
    InputQueued::new(id, "Hello", Delivery::NextStep)
}

fn claim(id: &str) -> UserMessage {
    UserMessage::new("Hello", USER).input(id.to_owned())
}

fn is_unanswered(state: &State) -> bool {
    state.turn().unwrap().unanswered
}

#[test]
fn steps_come_one_at_a_time_inside_a_turn() {
    idle().refuses(StepStart::new(), "no turn is open");
    ended(EndReason::Done).refuses(StepStart::new(), "no turn is open");
    in_step().refuses(StepStart::new(), "a step is open");

    let second = replied().accepts(StepEnd::new()).accepts(StepStart::new());
    assert_eq!(second.step(), Some(&Step::default()));
    assert_eq!(second.turn().unwrap().spent.steps, 2);
    assert_eq!(second.spent().steps, 2);
}

#[test]
fn a_request_is_made_up_and_answered_only_in_a_step_that_has_no_answer_yet() {
    let events: [Event; 4] = [
        UserMessage::new("Hello", USER).into(),
        RequestHeader::from(header()).into(),
        failure().into(),
        reply(StopReason::EndTurn).into(),
    ];
    for event in events {
        in_step().accepts(event.clone());
        in_turn().refuses(event.clone(), "no step is open");
        replied().refuses(event.clone(), "the step's request is over");
        in_step().accepts(failure()).refuses(event, "the step's request is over");
    }
}

#[test]
fn a_message_and_a_header_make_up_the_request() {
    let state =
        in_step().accepts(UserMessage::new("Hello", USER)).accepts(RequestHeader::from(header()));
    let request = state.request();
    assert_eq!(**request.header(), header());
    assert_eq!(request.messages()[0].content, "Hello");
    assert!(is_unanswered(&state));
    assert!(!state.turn().unwrap().has_input, "the message claimed no input");
}

#[test]
fn a_message_claims_the_input_that_it_names_once() {
    let state = in_step().accepts(input("a")).accepts(input("b")).accepts(claim("b"));
    let queued: Vec<&str> = state.queue().map(|input| input.id.as_str()).collect();
    assert_eq!(queued, ["a"]);
    assert!(state.turn().unwrap().has_input);
    state.refuses(claim("b"), "no such input is queued");
}

#[test]
fn a_turn_has_the_schema_of_its_latest_input_that_gave_one() {
    let schema = |state: &State| state.turn().unwrap().output_schema.as_deref().cloned();
    let first = in_step().accepts(input("a").output_schema(json!("A"))).accepts(claim("a"));
    assert_eq!(schema(&first), Some(json!("A")));

    let steered = first.accepts(input("b")).accepts(claim("b"));
    assert_eq!(schema(&steered), Some(json!("A")));

    let replaced = steered.accepts(input("c").output_schema(json!("C"))).accepts(claim("c"));
    assert_eq!(schema(&replaced), Some(json!("C")));
}

#[test]
fn a_reply_is_kept_in_its_step_and_its_turn() {
    let reply = reply(StopReason::EndTurn);
    let state = in_step().accepts(reply.clone());
    assert_eq!(state.step().unwrap().reply.as_deref(), Some(&reply));
    assert_eq!(state.turn().unwrap().reply.as_deref(), Some(&reply));
}

#[test]
fn an_error_is_kept_in_its_step() {
    let state = in_step().accepts(failure());
    assert_eq!(state.step().unwrap().error.as_deref(), Some(&failure().error));
}

#[test]
fn a_step_ends_after_a_reply_an_error_or_a_cancel() {
    in_turn().refuses(StepEnd::new(), "no step is open");
    in_step().refuses(StepEnd::new(), "the model has not answered");

    let cancel = TurnCancel::new(USER, EndReason::Interrupted);
    for state in [replied(), in_step().accepts(failure()), in_step().accepts(cancel)] {
        assert_eq!(state.accepts(StepEnd::new()).step(), None);
    }
}

#[test]
fn a_step_ends_only_when_every_call_has_a_result_even_if_cancelled() {
    called().refuses(StepEnd::new(), "a call has no result");
    let cancelled = called().accepts(TurnCancel::new(USER, EndReason::Interrupted));
    cancelled.refuses(StepEnd::new(), "a call has no result");
    cancelled.accepts(ToolResult::new(CALL, ToolOutcome::NotRun, "")).accepts(StepEnd::new());
}

#[test]
fn a_reply_answers_the_turn_unless_it_is_partial() {
    let asked = in_step().accepts(UserMessage::new("Hello", USER));
    for (stop_reason, expected) in [
        (StopReason::EndTurn, false),
        (StopReason::Refusal, false),
        (StopReason::MaxTokens, false),
        (StopReason::ToolUse, false),
        (StopReason::Paused, true),
        (StopReason::Cancelled, true),
    ] {
        let state = asked.accepts(reply(stop_reason)).accepts(StepEnd::new());
        assert_eq!(is_unanswered(&state), expected, "{stop_reason:?}");
    }
}

#[test]
fn results_and_a_failed_request_leave_the_turn_unanswered() {
    let with_result = called().accepts(ToolResult::new(CALL, ToolOutcome::Error, ""));
    assert!(is_unanswered(&with_result.accepts(StepEnd::new())));

    let failed = in_step().accepts(UserMessage::new("Hello", USER)).accepts(failure());
    assert!(is_unanswered(&failed.accepts(StepEnd::new())));
}
