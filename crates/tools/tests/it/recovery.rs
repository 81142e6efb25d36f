//! Calls that were open when the process died.

use crate::harness::{OpenStep, Runs, ask_before, echo, scope_with};
use minidsh_tools::eventbus::EventBus;
use minidsh_tools::session_api::{SessionRepair, ToolStart};
use minidsh_tools::tools_api::{BeforeTool, Effect, tool_with};
use serde_json::json;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[tokio::test(start_paused = true)]
async fn a_call_is_repeated_only_if_its_effect_allows_and_keeps_its_key() {
    for (effect, attempts, summary) in [
        (Effect::Read, 2, "ok"),
        (Effect::Idempotent, 2, "ok"),
        (Effect::Resumable, 2, "ok"),
        (Effect::Once, 1, "unknown"),
    ] {
        let keys = Arc::new(Mutex::new(Vec::new()));
        let work = tool_with(keys.clone(), "work", "", async |keys, (), call| {
            keys.lock().unwrap().push(call.idempotency_key());
            tokio::time::sleep(Duration::from_secs(60)).await;
            Ok("worked")
        });
        let ctx = scope_with([work.with_effect(effect)]);
        let step = OpenStep::new(&[("work", json!({}))]).await;

        // Dropping the work in the middle leaves the log as a crash would.
        let crashed = tokio::time::timeout(Duration::from_secs(1), step.advance(&ctx)).await;
        assert!(crashed.is_err(), "{effect:?}");
        step.advance(&ctx).await;

        assert_eq!(step.summary(), summary, "{effect:?}");
        let keys = keys.lock().unwrap();
        assert_eq!(*keys, vec![keys[0].clone(); attempts], "{effect:?}");
    }
}

#[tokio::test]
async fn a_call_is_not_repeated_if_its_tool_has_changed_or_gone() {
    for (case, effect_then, tool_now) in [
        ("no longer safe", Effect::Read, echo("work")),
        ("safe only since", Effect::Once, echo("work").read_only()),
        ("gone", Effect::Read, echo("other")),
    ] {
        let step = OpenStep::new(&[("work", json!({}))]).await;
        step.append(ToolStart::new(step.id(0), effect_then)).await;
        step.advance(&scope_with([tool_now])).await;
        assert_eq!(step.summary(), "unknown", "{case}");
    }
}

#[tokio::test]
async fn a_repeat_has_the_arguments_of_the_first_attempt_and_asks_no_one() {
    for (rewritten, text) in [(None, r#"{"n":1}"#), (Some(json!({"n": 2})), r#"{"n":2}"#)] {
        let ctx = scope_with([echo("work").read_only()]);
        ask_before(&ctx, "work");
        ctx.around(BeforeTool, |call, next| next.run(call.with_args(json!({"n": 3}))));
        let step = OpenStep::new(&[("work", json!({"n": 1}))]).await;
        step.append(ToolStart::new(step.id(0), Effect::Read).args(rewritten)).await;
        step.advance(&ctx).await;
        assert_eq!(step.result(0).result, text);
    }
}

#[tokio::test]
async fn after_records_were_lost_only_calls_that_are_safe_to_repeat_run() {
    let ctx = scope_with([echo("pay"), echo("look").read_only()]);
    let step = OpenStep::new(&[("pay", json!({})), ("look", json!({}))]).await;
    step.append(SessionRepair::new("a torn tail")).await;
    step.advance(&ctx).await;
    assert_eq!(step.summary(), "unknown ok");
}

#[tokio::test]
async fn after_records_were_lost_a_refused_call_is_known_not_to_have_run() {
    for (approved, summary) in [(true, "unknown"), (false, "denied")] {
        let runs = Runs::default();
        let ctx = scope_with([runs.tool("pay")]);
        ask_before(&ctx, "pay");
        let step = OpenStep::new(&[("pay", json!({}))]).await;
        step.advance(&ctx).await;
        step.decide(0, approved, None).await;
        step.append(SessionRepair::new("a torn tail")).await;
        step.advance(&ctx).await;

        assert_eq!(step.summary(), summary, "approved: {approved}");
        assert_eq!(runs.count(), 0, "approved: {approved}");
    }
}
