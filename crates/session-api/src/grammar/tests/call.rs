use crate::test_states::{CALL, call_at, called, in_step, in_turn, replied, started};
use crate::{
    ApprovalDecision, ApprovalRequest, CallState, CallStatus, Custom, Effect, EndReason, Event,
    SessionRepair, State, ToolCalled, ToolOutcome, ToolResult, ToolStart, ToolSuspend, TurnCancel,
    USER, Wait,
};
use serde_json::json;

const REPEATABLE: [Effect; 3] = [Effect::Read, Effect::Idempotent, Effect::Resumable];
const NEVER_TWICE: &str = "a `once` call never starts twice";
const NOT_WAITING: &str = "no such approval is waiting";

fn call(state: &State) -> &CallState {
    state.step().unwrap().call(CALL).unwrap()
}

fn waiting_ids(state: &State) -> Vec<String> {
    state.waiting().into_iter().map(|request| request.id).collect()
}

fn ask(id: &str) -> ApprovalRequest {
    ApprovalRequest::new(id, "pay", json!({"amount": 1}))
}

fn approve(id: &str) -> ApprovalDecision {
    ApprovalDecision::new(id, true)
}

fn start(effect: Effect) -> ToolStart {
    ToolStart::new(CALL, effect)
}

fn result(outcome: ToolOutcome) -> ToolResult {
    ToolResult::new(CALL, outcome, "text")
}

fn hold() -> ToolSuspend {
    ToolSuspend::new(CALL, Wait::EarlierCall)
}

fn wait_for_build() -> ToolSuspend {
    ToolSuspend::new(CALL, Wait::External("a build".into()))
}

fn wait_for_approvals(ids: &[&str]) -> ToolSuspend {
    ToolSuspend::new(CALL, Wait::Approvals(ids.iter().copied().map(ask).collect()))
}

#[test]
fn calls_follow_their_reply_directly() {
    in_turn().refuses(call_at(3), "there is no reply");
    in_step().refuses(call_at(4), "there is no reply");
    for state in [replied(), called()] {
        let state = state.accepts(Custom::new("note", 1));
        state.refuses(call_at(state.seq() + 1), "calls follow their reply directly");
    }

    let state = called().accepts(call_at(6)).accepts(call_at(7));
    let step = state.step().unwrap();
    let ids: Vec<&str> = step.open_calls().map(|call| call.called.id.as_str()).collect();
    assert_eq!(ids, ["call_5", "call_6", "call_7"]);
    assert_eq!(call(&state).status(), CallStatus::Ready);
}

#[test]
fn a_call_has_the_id_of_its_seq_and_an_object_as_arguments() {
    replied().accepts(ToolCalled::new("call_5", "pay", json!({})));
    replied().refuses(call_at(6), "a call's id is made from its seq");
    for args in [json!(null), json!([]), json!("{}")] {
        replied().refuses(ToolCalled::new(CALL, "pay", args), "a call's arguments are an object");
    }
}

#[test]
fn a_record_about_a_call_needs_it_to_be_in_the_open_step_and_to_have_no_result() {
    let events: [Event; 5] = [
        ask(CALL).into(),
        approve(CALL).into(),
        start(Effect::Read).into(),
        hold().into(),
        result(ToolOutcome::Error).into(),
    ];
    let finished = called().accepts(result(ToolOutcome::Error));
    for event in events {
        in_turn().refuses(event.clone(), "the open step has no such call");
        replied().refuses(event.clone(), "the open step has no such call");
        finished.refuses(event, "the call has its result");
    }
    called().refuses(ask("call_6"), "the open step has no such call");
}

#[test]
fn a_record_changes_only_the_call_that_it_names() {
    let before = called().accepts(call_at(6));
    let after = before.accepts(ToolStart::new("call_6", Effect::Read));
    assert_eq!(call(&after), call(&before));
    assert!(after.step().unwrap().call("call_6").unwrap().started.is_some());
}

#[test]
fn approval_is_asked_once_and_before_the_start() {
    let asked = called().accepts(ask(CALL));
    assert_eq!(asked.waiting(), [ask(CALL)]);
    assert_eq!(call(&asked).status(), CallStatus::Waiting);

    asked.refuses(ask(CALL), "the call is past asking");
    started(Effect::Read).refuses(ask(CALL), "the call is past asking");
}

#[test]
fn a_decision_needs_a_request_and_the_first_one_stands() {
    called().refuses(approve(CALL), NOT_WAITING);
    let asked = called().accepts(ask(CALL));
    asked.refuses(approve("call_5/call_3"), NOT_WAITING);

    let denial = ApprovalDecision::new(CALL, false);
    let denied = asked.accepts(denial.clone());
    assert_eq!(call(&denied).decision(), Some(&denial));
    assert_eq!(call(&denied).status(), CallStatus::Ready);
    assert_eq!(denied.waiting(), []);
    denied.refuses(approve(CALL), NOT_WAITING);
}

#[test]
fn a_call_that_was_asked_about_starts_only_when_approved() {
    let asked = called().accepts(ask(CALL));
    let denied = asked.accepts(ApprovalDecision::new(CALL, false));
    asked.refuses(start(Effect::Once), "the call is not approved");
    denied.refuses(start(Effect::Once), "the call is not approved");

    let running = asked.accepts(approve(CALL)).accepts(start(Effect::Once));
    assert_eq!(call(&running).started.as_deref(), Some(&start(Effect::Once)));
}

#[test]
fn what_starts_is_what_was_approved() {
    let rule = "these are not the arguments that were approved";
    let rewritten = json!({"amount": 2});
    let approved = called()
        .accepts(ApprovalRequest::new(CALL, "pay", rewritten.clone()))
        .accepts(approve(CALL));

    approved.refuses(start(Effect::Once), rule);
    approved.refuses(start(Effect::Once).args(json!({"amount": 3})), rule);
    approved.accepts(start(Effect::Once).args(rewritten));
}

#[test]
fn nothing_starts_in_a_cancelled_turn() {
    let cancelled = called().accepts(TurnCancel::new(USER, EndReason::Interrupted));
    cancelled.refuses(start(Effect::Read), "the turn is cancelled");
}

#[test]
fn a_call_with_broken_arguments_never_starts() {
    let broken = replied().accepts(call_at(5).raw_args("{oops".to_owned()));
    broken.refuses(start(Effect::Read), "the call's arguments are broken");
    broken.accepts(result(ToolOutcome::Error));
}

#[test]
fn a_call_starts_again_only_if_neither_start_is_once() {
    started(Effect::Once).refuses(start(Effect::Once), NEVER_TWICE);
    for effect in REPEATABLE {
        started(effect).accepts(start(effect));
        started(effect).refuses(start(Effect::Once), NEVER_TWICE);
        started(Effect::Once).refuses(start(effect), NEVER_TWICE);
    }
}

#[test]
fn a_once_call_whose_start_may_have_been_lost_does_not_start() {
    let in_doubt = called().accepts(SessionRepair::new("torn"));
    in_doubt.refuses(start(Effect::Once), NEVER_TWICE);
    for effect in REPEATABLE {
        in_doubt.accepts(start(effect));
    }
}

#[test]
fn any_call_can_be_held_until_it_is_asked_about_or_starts() {
    let held = called().accepts(hold());
    assert_eq!(call(&held).status(), CallStatus::Held);
    assert_eq!(call(&held.accepts(ask(CALL))).waits_for, None);
    assert_eq!(call(&held.accepts(start(Effect::Once))).waits_for, None);
}

#[test]
fn only_a_started_call_that_may_run_again_waits_for_something_else() {
    let rule = "only a started call that may run again can suspend";
    for suspend in [wait_for_build(), wait_for_approvals(&["call_5/call_3"])] {
        called().refuses(suspend.clone(), rule);
        started(Effect::Once).refuses(suspend.clone(), rule);
        for effect in REPEATABLE {
            let state = started(effect).accepts(suspend.clone());
            assert_eq!(call(&state).waits_for.as_ref(), Some(&suspend.waits_for));
            assert_eq!(call(&state).status(), CallStatus::Waiting);
        }
    }
}

#[test]
fn an_inner_approval_has_an_id_inside_its_call() {
    let state = started(Effect::Resumable);
    state.accepts(wait_for_approvals(&["call_5/call_3", "call_5/call_4/call_3"]));
    for outside in ["call_5", "call_3", "call_6/call_3", "call_55/call_3"] {
        state.refuses(
            wait_for_approvals(&["call_5/call_3", outside]),
            "an inner approval's id begins with the call's and a `/`",
        );
    }
}

#[test]
fn one_decision_on_an_inner_approval_lets_the_call_go_on() {
    let suspended =
        started(Effect::Resumable).accepts(wait_for_approvals(&["call_5/a", "call_5/b"]));
    assert_eq!(waiting_ids(&suspended), ["call_5/a", "call_5/b"]);
    suspended.refuses(approve("call_5/c"), NOT_WAITING);

    let decided = suspended.accepts(approve("call_5/b"));
    assert_eq!(waiting_ids(&decided), ["call_5/a"]);
    assert_eq!(call(&decided).status(), CallStatus::Ready);
    assert_eq!(call(&decided).decision(), None, "it is no decision on the call itself");
}

#[test]
fn suspending_again_drops_the_inner_decisions_but_being_held_does_not() {
    let decided = called()
        .accepts(ask(CALL))
        .accepts(approve(CALL))
        .accepts(start(Effect::Resumable))
        .accepts(wait_for_approvals(&["call_5/a"]))
        .accepts(approve("call_5/a"));

    let held = decided.accepts(hold());
    assert_eq!(call(&held).decisions, [approve(CALL), approve("call_5/a")]);

    let suspended = decided.accepts(start(Effect::Resumable)).accepts(wait_for_build());
    assert_eq!(call(&suspended).decisions, [approve(CALL)]);
}

#[test]
fn an_outcome_agrees_with_whether_the_call_started() {
    let running = started(Effect::Once);
    running.accepts(result(ToolOutcome::Ok));
    called().refuses(result(ToolOutcome::Ok), "the call never started");

    called().accepts(result(ToolOutcome::NotRun));
    running.refuses(result(ToolOutcome::NotRun), "the call has started");

    for outcome in [ToolOutcome::Error, ToolOutcome::Denied, ToolOutcome::Unknown] {
        called().accepts(result(outcome));
        running.accepts(result(outcome));
    }
}

#[test]
fn a_result_finishes_the_call_and_withdraws_its_approval() {
    let state = called().accepts(ask(CALL)).accepts(result(ToolOutcome::NotRun));
    assert_eq!(call(&state).result.as_deref(), Some(&result(ToolOutcome::NotRun)));
    assert_eq!(call(&state).status(), CallStatus::Done);
    assert_eq!(state.waiting(), []);
}

#[test]
fn an_abandoned_call_is_unknown_if_it_may_have_started() {
    let not_run = "Not run: the turn was stopped first.";
    let unknown = "Outcome unknown: the call was interrupted, and may or may not have had its effect. Check before you repeat it.";
    for (state, outcome, text) in [
        (called(), ToolOutcome::NotRun, not_run),
        (started(Effect::Read), ToolOutcome::Unknown, unknown),
        (called().accepts(SessionRepair::new("torn")), ToolOutcome::Unknown, unknown),
    ] {
        let abandoned = call(&state).abandoned();
        assert_eq!(abandoned, ToolResult::new(CALL, outcome, text));
        state.accepts(abandoned);
    }
}

#[test]
fn an_edit_comes_before_the_decision_and_is_what_may_run() {
    let less = json!({"amount": 0});
    let edit = crate::ApprovalEdit::new(CALL, less.clone());
    called().refuses(edit.clone(), "no such approval is waiting");

    let asked = called().accepts(ApprovalRequest::new(CALL, "pay", json!({"amount": 1})));
    asked.refuses(crate::ApprovalEdit::new(CALL, json!(0)), "a call's arguments are an object");
    let approved = asked.accepts(edit.clone()).accepts(ApprovalDecision::new(CALL, true));
    approved.refuses(edit, "no such approval is waiting");

    let start = ToolStart::new(CALL, Effect::Once);
    approved.refuses(start.clone(), "these are not the arguments that were approved");
    approved.accepts(start.args(less));
}
