//! Calls that are cancelled or run out of time.

use crate::harness::{OpenStep, Runs, echo, hanging, scope_with};
use minidsh_scheduler::ParallelScheduler;
use minidsh_tools::context::Context;
use minidsh_tools::eventbus::EventBus;
use minidsh_tools::session_api::{EndReason, TurnCancel, USER, Wait};
use minidsh_tools::tools_api::{
    AfterTool, BeforeTool, CancellationToken, ExecuteTool, ToolOutput, tool_with,
};
use serde_json::json;
use std::time::Duration;
use tokio::time::{Instant, sleep};

const INTERRUPTED: &str = "Outcome unknown: the call was interrupted. Check before you repeat it.";

/// Advances the step, and stops it after a second. Returns how long it went on after that.
async fn interrupt(step: &OpenStep, ctx: &Context) -> Duration {
    let stop = CancellationToken::new();
    let cancel = async {
        sleep(Duration::from_secs(1)).await;
        stop.cancel();
        Instant::now()
    };
    let ((), cancelled_at) = tokio::join!(step.advance_until(ctx, stop.clone()), cancel);
    cancelled_at.elapsed()
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_ignores_a_cancel_is_dropped_after_300_ms_and_no_later_call_starts() {
    let ctx = scope_with([hanging("hang")]);
    let step =
        OpenStep::new(&[("hang", json!({})), ("hang", json!({})), ("hang", json!({}))]).await;

    assert_eq!(interrupt(&step, &ctx).await, Duration::from_millis(300));
    assert_eq!(step.summary(), "unknown ready ready");
    assert_eq!(step.result(0).result, INTERRUPTED);
}

#[tokio::test(start_paused = true)]
async fn what_a_tool_returns_when_told_to_stop_is_kept_but_a_failure_is_not_trusted() {
    let suspension = ToolOutput::suspended(Wait::External("a build".into()));
    let suspension_text = format!("{INTERRUPTED}\n{}", suspension.text);
    for (late, summary, text) in [
        (ToolOutput::ok("just in time"), "ok", "just in time".to_owned()),
        (ToolOutput::error("aborted"), "unknown", format!("{INTERRUPTED}\naborted")),
        (suspension, "unknown", suspension_text),
    ] {
        let ctx = scope_with([echo("work").read_only()]);
        ctx.around(ExecuteTool, move |call, _| {
            let late = late.clone();
            async move {
                call.cancelled().await;
                late
            }
        });
        let step = OpenStep::new(&[("work", json!({}))]).await;
        interrupt(&step, &ctx).await;

        assert_eq!(step.summary(), summary, "{text}");
        assert_eq!(step.result(0).result, text);
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_tells_the_tool_to_stop_and_leaves_the_other_calls_alone() {
    let slow = tool_with((), "slow", "", async |(), (), call| {
        call.cancelled().await;
        Ok("half of it")
    });
    let ctx = scope_with([slow.with_timeout(Duration::from_secs(5)), echo("next")]);
    let step = OpenStep::new(&[("slow", json!({})), ("next", json!({}))]).await;
    step.advance(&ctx).await;

    assert_eq!(step.summary(), "ok ok");
    assert_eq!(step.result(0).result, "half of it");
}

#[tokio::test(start_paused = true)]
async fn a_check_that_hangs_is_dropped_at_once() {
    let ctx = scope_with([echo("look").read_only()]);
    ctx.mount(ParallelScheduler::default()).unwrap();
    ctx.around(BeforeTool, |_, _| std::future::pending());
    let step = OpenStep::new(&[("look", json!({}))]).await;

    assert_eq!(interrupt(&step, &ctx).await, Duration::ZERO);
    assert_eq!(step.summary(), "ready");
}

#[tokio::test(start_paused = true)]
async fn a_review_that_hangs_withholds_the_result() {
    let ctx = scope_with([echo("pay")]);
    ctx.around(AfterTool, |_, _| std::future::pending());
    let step = OpenStep::new(&[("pay", json!({"secret": 1}))]).await;

    assert_eq!(interrupt(&step, &ctx).await, Duration::from_millis(300));
    assert_eq!(step.result(0).result, "The result (ok) is withheld: the turn was stopped");
}

#[tokio::test]
async fn a_cancel_in_the_log_keeps_a_call_from_starting() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    let step = OpenStep::new(&[("pay", json!({}))]).await;
    step.append(TurnCancel::new(USER, EndReason::Interrupted)).await;
    step.advance(&ctx).await;

    assert_eq!(step.summary(), "ready");
    assert_eq!(runs.count(), 0);
}
