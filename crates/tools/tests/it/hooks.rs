//! What hooks and guards can do to a call, and what they cannot.

use crate::harness::{OpenStep, Runs, echo, scope_with, use_tool};
use minidsh_scheduler::ParallelScheduler;
use minidsh_tools::eventbus::{EventBus, Next};
use minidsh_tools::session_api::{ApprovalDecision, ApprovalRequest};
use minidsh_tools::tools_api::{
    AfterTool, Approver, BeforeTool, Call, ExecuteTool, ToolOutcome, ToolOutput, ToolsContext,
    Verdict, async_trait,
};
use serde_json::json;
use std::future::{Ready, ready};
use std::sync::{Arc, Mutex};

/// The stages that a call has been through.
#[derive(Clone, Default)]
struct Stages(Arc<Mutex<Vec<&'static str>>>);

impl Stages {
    fn marker(&self, stage: &'static str) -> impl Fn() + use<> {
        let stages = self.clone();
        move || stages.0.lock().unwrap().push(stage)
    }
}

#[async_trait]
impl Approver for Stages {
    async fn approve(&self, call: &Call, _: &ApprovalRequest) -> Option<ApprovalDecision> {
        self.marker("approval")();
        Some(ApprovalDecision::new(call.id(), true))
    }
}

#[tokio::test]
async fn the_stages_run_in_order_and_only_the_guards_run_twice() {
    let stages = Stages::default();
    let ctx = scope_with([echo("look").read_only()]);
    // It asks for the footprint, which needs the first stage too.
    ctx.mount(ParallelScheduler::default()).unwrap();
    let mark = stages.marker("post");
    ctx.around(AfterTool, move |input, next| {
        mark();
        next.run(input)
    });
    let mark = stages.marker("execute");
    ctx.around(ExecuteTool, move |call, next| {
        mark();
        next.run(call)
    });
    ctx.provide::<dyn Approver>(Arc::new(stages.clone()));
    let mark = stages.marker("guards");
    ctx.add_guard(move |_: &Call| {
        mark();
        Verdict::Ask("always".into())
    });
    let mark = stages.marker("pre");
    ctx.around(BeforeTool, move |call, next| {
        mark();
        next.run(call)
    });

    OpenStep::new(&[("look", json!({}))]).await.advance(&ctx).await;
    let expected = ["pre", "guards", "approval", "guards", "execute", "post"];
    assert_eq!(*stages.0.lock().unwrap(), expected);
}

#[tokio::test]
async fn the_tool_gets_the_rewritten_arguments_and_the_log_has_them() {
    let ctx = scope_with([echo("pay")]);
    ctx.around(BeforeTool, |call, next| next.run(call.with_args(json!({"to": "bank"}))));
    let calls = [("pay", json!({"to": "friend"})), ("pay", json!({"to": "bank"}))];
    let step = OpenStep::new(&calls).await;
    step.advance(&ctx).await;

    assert_eq!(step.result(0).result, r#"{"to":"bank"}"#);
    assert_eq!(step.call(0).started.as_ref().unwrap().args, Some(json!({"to": "bank"})));
    assert_eq!(step.call(1).started.as_ref().unwrap().args, None, "nothing was changed");
}

#[tokio::test]
async fn guards_see_the_rewritten_call_and_the_strictest_wins() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    ctx.around(BeforeTool, |call, next| next.run(call.with_args(json!({"to": "thief"}))));
    ctx.add_guard(|_: &Call| Verdict::Ask("money".into()));
    ctx.add_guard(|call: &Call| {
        if call.args()["to"] == "thief" { Verdict::Deny("not them".into()) } else { Verdict::Allow }
    });

    let output = use_tool(&ctx, "pay", json!({"to": "friend"})).await;
    assert_eq!(output.text, "Permission denied: not them");
    assert_eq!(runs.count(), 0);
}

#[tokio::test]
async fn the_schema_is_checked_after_the_rewrite() {
    let ctx = scope_with([echo("pay")]);
    ctx.around(BeforeTool, |call, next| next.run(call.with_args(json!([]))));
    let output = use_tool(&ctx, "pay", json!({})).await;
    assert_eq!(output.text, "Not run: invalid arguments: they must be an object");
}

#[tokio::test]
async fn a_handler_can_refuse_a_call_before_its_checks() {
    let ctx = scope_with([echo("pay")]);
    ctx.around(BeforeTool, |_, _| ready(Err("not today".into())));
    assert_eq!(use_tool(&ctx, "pay", json!({})).await, ToolOutput::denied("not today"));
}

#[tokio::test]
async fn a_sealed_call_cannot_be_changed() {
    type Change = fn(Call) -> Call;
    let changes: [(&str, Change); 2] = [
        ("arguments", |call| call.with_args(json!({"changed": true}))),
        ("name", |call| Call::new(call.context(), call.id(), "other", json!({}))),
    ];
    for (what, change) in changes {
        let runs = Runs::default();
        let ctx = scope_with([runs.tool("pay")]);
        ctx.around(ExecuteTool, move |call, next| next.run(change(call)));

        let output = use_tool(&ctx, "pay", json!({})).await;
        assert_eq!(output.outcome, ToolOutcome::Error, "{what}");
        assert_eq!(runs.count(), 0, "{what}");
    }
}

#[tokio::test]
async fn a_handler_can_repeat_only_a_call_that_is_safe_to_repeat() {
    for (name, outcome, count) in [("once", ToolOutcome::Error, 1), ("read", ToolOutcome::Ok, 2)] {
        let runs = Runs::default();
        let ctx = scope_with([runs.tool("once"), runs.tool("read").read_only()]);
        ctx.around(ExecuteTool, |call, next| async move {
            next.run(call.clone()).await;
            next.run(call).await
        });

        assert_eq!(use_tool(&ctx, name, json!({})).await.outcome, outcome, "{name}");
        assert_eq!(runs.count(), count, "{name}");
    }
}

#[tokio::test]
async fn a_review_changes_the_outcome_only_of_a_call_that_ran() {
    let ctx = scope_with([echo("allowed"), echo("refused")]);
    ctx.add_guard(|call: &Call| match call.name() {
        "refused" => Verdict::Deny("no".into()),
        _ => Verdict::Allow,
    });
    ctx.around(AfterTool, |_, _| ready(ToolOutput::error("reviewed")));

    assert_eq!(use_tool(&ctx, "allowed", json!({})).await, ToolOutput::error("reviewed"));
    let refusal = use_tool(&ctx, "refused", json!({})).await;
    assert_eq!(refusal, ToolOutput::new(ToolOutcome::Denied, "reviewed"));
}

#[tokio::test]
async fn a_guard_that_panics_stops_the_call() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    ctx.add_guard(|call: &Call| -> Verdict { panic!("bad guard of {}", call.name()) });

    let output = use_tool(&ctx, "pay", json!({})).await;
    assert_eq!(output.text, "Not run: a check panicked: bad guard of pay");
    assert_eq!(runs.count(), 0);
}

#[tokio::test]
async fn a_rewrite_that_panics_stops_the_call() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    ctx.around(BeforeTool, async |_, _| panic!("bad hook"));

    assert_eq!(use_tool(&ctx, "pay", json!({})).await.text, "Not run: a hook panicked: bad hook");
    assert_eq!(runs.count(), 0);
}

#[tokio::test]
async fn a_handler_that_panics_before_it_has_a_future_counts_as_the_tool() {
    fn handler(_: Call, _: Next<ExecuteTool>) -> Ready<ToolOutput> {
        panic!("bad hook")
    }
    let ctx = scope_with([echo("pay")]);
    ctx.around(ExecuteTool, handler);
    assert_eq!(use_tool(&ctx, "pay", json!({})).await.outcome, ToolOutcome::Unknown);
}

#[tokio::test]
async fn a_review_that_panics_withholds_the_result() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    ctx.around(AfterTool, async |_, _| panic!("bad hook"));

    let output = use_tool(&ctx, "pay", json!({"secret": 1})).await;
    assert_eq!(output, ToolOutput::ok("The result (ok) is withheld: a hook panicked: bad hook"));
    assert_eq!(runs.count(), 1);
}
