//! Tools that wait for something, and are called again.

use crate::harness::{OpenStep, Runs, echo, scope_with};
use minidsh_tools::context::Scope;
use minidsh_tools::eventbus::EventBus;
use minidsh_tools::session_api::{ApprovalDecision, ApprovalRequest, ToolStart, Wait};
use minidsh_tools::tools_api::{AfterTool, Effect, ExecuteTool, ToolOutput};
use serde_json::json;

/// A scope whose tool `job` suspends in its first run, and ends in its second.
fn suspending_once(effect: Effect, wait: Wait, runs: &Runs) -> Scope {
    let ctx = scope_with([echo("job").with_effect(effect)]);
    let runs = runs.clone();
    ctx.around(ExecuteTool, move |_, _| {
        runs.add();
        std::future::ready(match runs.count() {
            1 => ToolOutput::suspended(wait.clone()),
            _ => ToolOutput::ok("done"),
        })
    });
    ctx
}

fn build() -> Wait {
    Wait::External("a build".into())
}

#[tokio::test]
async fn a_tool_that_waits_for_something_outside_is_left_alone_until_it_is_woken() {
    let runs = Runs::default();
    let ctx = suspending_once(Effect::Resumable, build(), &runs);
    let step = OpenStep::new(&[("job", json!({}))]).await;
    step.advance(&ctx).await;
    step.advance(&ctx).await;
    assert_eq!(step.call(0).waits_for, Some(build()));
    assert_eq!(runs.count(), 1);

    // A new start is what makes the call ready again.
    step.append(ToolStart::new(step.id(0), Effect::Resumable)).await;
    step.advance(&ctx).await;
    assert_eq!(step.result(0).result, "done");
}

#[tokio::test]
async fn a_tool_that_waits_for_approvals_inside_it_goes_on_after_a_decision() {
    let step = OpenStep::new(&[("job", json!({}))]).await;
    let inner = ApprovalRequest::new(format!("{}/call_1", step.id(0)), "pay", json!({}));
    let wait = Wait::Approvals(vec![inner.clone()]);
    let ctx = suspending_once(Effect::Resumable, wait, &Runs::default());
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "waiting");

    step.append(ApprovalDecision::new(inner.id, true)).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "ok");
}

#[tokio::test]
async fn a_suspension_is_not_reviewed() {
    let ctx = suspending_once(Effect::Resumable, build(), &Runs::default());
    let reviews = Runs::default();
    let counter = reviews.clone();
    ctx.around(AfterTool, move |input, next| {
        counter.add();
        next.run(input)
    });
    OpenStep::new(&[("job", json!({}))]).await.advance(&ctx).await;
    assert_eq!(reviews.count(), 0);
}

#[tokio::test]
async fn a_wait_that_could_never_end_is_an_error() {
    for (case, effect, wait) in [
        ("the tool may not run again", Effect::Once, build()),
        ("no earlier call waits", Effect::Read, Wait::EarlierCall),
        ("no approval is asked for", Effect::Read, Wait::Approvals(Vec::new())),
    ] {
        let step = OpenStep::new(&[("job", json!({}))]).await;
        step.advance(&suspending_once(effect, wait, &Runs::default())).await;
        assert_eq!(step.summary(), "error", "{case}");
        assert_eq!(
            step.result(0).result,
            "The tool has to wait, which it cannot do here.",
            "{case}"
        );
    }
}
