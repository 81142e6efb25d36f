//! Calls that wait for a person.

use crate::harness::{OpenStep, Runs, ask_before, echo, scope_with, use_tool};
use minidsh_scheduler::ParallelScheduler;
use minidsh_tools::context::Context;
use minidsh_tools::eventbus::EventBus;
use minidsh_tools::message::ToolSpec;
use minidsh_tools::session_api::{ApprovalDecision, ApprovalRequest};
use minidsh_tools::tools_api::{
    Approver, BeforeTool, BoxError, Call, Footprint, Tool, ToolOutput, ToolsContext, Verdict,
    async_trait,
};
use serde_json::json;
use std::sync::Arc;

/// Always gives this answer, or none.
struct Answers(Option<bool>);

#[async_trait]
impl Approver for Answers {
    async fn approve(&self, _: &Call, _: &ApprovalRequest) -> Option<ApprovalDecision> {
        self.0.map(|approved| ApprovalDecision::new("some other id", approved))
    }
}

fn add_fee(ctx: &Context, fee: u32) {
    ctx.around(BeforeTool, move |call, next| {
        let mut args = call.args().clone();
        args["fee"] = fee.into();
        next.run(call.with_args(args))
    });
}

fn writes_account(call: &Call) -> Footprint {
    Footprint::new().writes(call.args()["account"].to_string())
}

#[tokio::test]
async fn a_request_has_the_reason_and_the_preview_and_is_logged_once() {
    struct Previews;

    #[async_trait]
    impl Tool for Previews {
        fn spec(&self) -> Arc<ToolSpec> {
            Arc::new(ToolSpec::new("pay", "", json!({})))
        }

        async fn preview(&self, call: &Call) -> Option<String> {
            Some(format!("{} cents", call.args()["cents"]))
        }

        async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
            Ok(ToolOutput::ok("Paid."))
        }
    }
    let ctx = scope_with([]);
    ctx.add_tool(Previews);
    ask_before(&ctx, "pay");
    let step = OpenStep::new(&[("pay", json!({"cents": 5}))]).await;
    step.advance(&ctx).await;
    step.advance(&ctx).await;

    let expected = ApprovalRequest::new(step.id(0), "pay", json!({"cents": 5}))
        .reason("it moves money")
        .preview("5 cents".to_owned());
    assert_eq!(step.session.state().waiting(), [expected]);
}

#[tokio::test]
async fn the_model_is_told_the_decision_and_what_the_person_said() {
    for (approved, reason, text) in [
        (true, None, "{}"),
        (true, Some("be quick"), "{}\n\nThe user approved this, and said: be quick"),
        (false, None, "Permission denied: the user refused"),
        (false, Some("too dear"), "Permission denied: the user refused, and said: too dear"),
    ] {
        let runs = Runs::default();
        let ctx = scope_with([runs.tool("pay")]);
        ask_before(&ctx, "pay");
        let step = OpenStep::new(&[("pay", json!({}))]).await;
        step.advance(&ctx).await;
        step.decide(0, approved, reason).await;
        step.advance(&ctx).await;

        assert_eq!(step.result(0).result, text);
        assert_eq!(runs.count(), usize::from(approved), "{text}");
    }
}

#[tokio::test]
async fn what_runs_is_what_was_shown_whatever_the_hook_says_later() {
    let first = scope_with([echo("pay")]);
    ask_before(&first, "pay");
    add_fee(&first, 5);
    let step = OpenStep::new(&[("pay", json!({"account": 1}))]).await;
    step.advance(&first).await;
    assert_eq!(step.session.state().waiting()[0].args, json!({"account": 1, "fee": 5}));

    let second = scope_with([echo("pay")]);
    add_fee(&second, 99);
    step.advance(&second).await;
    assert_eq!(step.summary(), "waiting", "the request stands, though its guard is gone");

    step.decide(0, true, None).await;
    step.advance(&second).await;
    assert_eq!(step.result(0).result, r#"{"account":1,"fee":5}"#);
}

#[tokio::test]
async fn only_the_calls_that_conflict_with_a_waiting_one_are_held_behind_it() {
    let ctx = scope_with(["pay", "note"].map(|name| echo(name).with_footprint(writes_account)));
    ctx.mount(ParallelScheduler::default()).unwrap();
    ask_before(&ctx, "pay");
    let step = OpenStep::new(&[
        ("pay", json!({"account": 1})),
        ("note", json!({"account": 1})),
        ("note", json!({"account": 2})),
        ("missing", json!({})),
        ("pay", json!({"account": 3})),
    ])
    .await;

    step.advance(&ctx).await;
    assert_eq!(step.summary(), "waiting held ok error waiting");
    step.decide(0, true, None).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "ok ok ok error waiting");
    step.decide(4, false, None).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "ok ok ok error denied");
}

#[tokio::test]
async fn a_call_whose_footprint_panics_conflicts_with_everything() {
    let ctx = scope_with([
        echo("pay").with_footprint(writes_account),
        echo("note").with_footprint(|_| panic!("bad footprint")),
    ]);
    ctx.mount(ParallelScheduler::default()).unwrap();
    ask_before(&ctx, "pay");
    let step = OpenStep::new(&[("pay", json!({"account": 1})), ("note", json!({}))]).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "waiting held");
}

#[tokio::test]
async fn without_a_scheduler_every_later_call_is_held_and_that_is_logged_once() {
    let ctx = scope_with([echo("pay"), echo("look").read_only()]);
    ask_before(&ctx, "pay");
    let step = OpenStep::new(&[("look", json!({})), ("pay", json!({})), ("look", json!({}))]).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "ok waiting held");

    let length = step.session.state().seq();
    step.advance(&ctx).await;
    assert_eq!(step.session.state().seq(), length);
}

#[tokio::test]
async fn a_deny_beats_an_approval() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    ask_before(&ctx, "pay");
    let step = OpenStep::new(&[("pay", json!({}))]).await;
    step.advance(&ctx).await;

    ctx.add_guard(|_: &Call| Verdict::Deny("frozen".into()));
    step.decide(0, true, None).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "denied");
    assert_eq!(runs.count(), 0);
}

#[tokio::test]
async fn a_deny_that_comes_while_the_approver_is_asked_beats_it_too() {
    struct Freezes;

    #[async_trait]
    impl Approver for Freezes {
        async fn approve(&self, call: &Call, _: &ApprovalRequest) -> Option<ApprovalDecision> {
            call.context().add_guard(|_: &Call| Verdict::Deny("frozen".into()));
            Some(ApprovalDecision::new(call.id(), true))
        }
    }
    let ctx = scope_with([echo("pay")]);
    ask_before(&ctx, "pay");
    ctx.provide::<dyn Approver>(Arc::new(Freezes));
    assert_eq!(use_tool(&ctx, "pay", json!({})).await, ToolOutput::denied("frozen"));
}

#[tokio::test]
async fn an_approvers_answer_is_logged_for_the_call_that_asked() {
    for (answer, summary) in [(Some(true), "ok"), (Some(false), "denied"), (None, "waiting")] {
        let ctx = scope_with([echo("pay")]);
        ask_before(&ctx, "pay");
        ctx.provide::<dyn Approver>(Arc::new(Answers(answer)));
        let step = OpenStep::new(&[("pay", json!({}))]).await;
        step.advance(&ctx).await;

        assert_eq!(step.summary(), summary, "{answer:?}");
        assert_eq!(step.call(0).decision().map(|decision| decision.approved), answer);
    }
}

#[tokio::test]
async fn a_decision_that_reaches_the_log_first_beats_the_approvers() {
    struct Overtaken;

    #[async_trait]
    impl Approver for Overtaken {
        async fn approve(&self, call: &Call, _: &ApprovalRequest) -> Option<ApprovalDecision> {
            let from_elsewhere = ApprovalDecision::new(call.id(), false);
            call.session().unwrap().append(from_elsewhere).await.unwrap();
            Some(ApprovalDecision::new(call.id(), true))
        }
    }
    let ctx = scope_with([echo("pay")]);
    ask_before(&ctx, "pay");
    ctx.provide::<dyn Approver>(Arc::new(Overtaken));
    let step = OpenStep::new(&[("pay", json!({}))]).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "denied");
}

#[tokio::test]
async fn outside_a_session_only_an_approver_can_let_a_call_run() {
    let no_one = "Permission denied: it needs an approval, and there is no one to ask";
    let ctx = scope_with([echo("pay")]);
    ask_before(&ctx, "pay");
    assert_eq!(use_tool(&ctx, "pay", json!({})).await.text, no_one);

    for (answer, text) in
        [(Some(true), "{}"), (Some(false), "Permission denied: the user refused"), (None, no_one)]
    {
        ctx.provide::<dyn Approver>(Arc::new(Answers(answer)));
        assert_eq!(use_tool(&ctx, "pay", json!({})).await.text, text, "{answer:?}");
    }
}
