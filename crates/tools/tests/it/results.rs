//! Every call ends in exactly one result.

use crate::harness::{Args, OpenStep, Runs, echo, hanging, scope_with, use_tool};
use minidsh_llm_api::Usage;
use minidsh_tools::ToolPipeline;
use minidsh_tools::eventbus::EventBus;
use minidsh_tools::message::{Block, ToolCall, ToolSpec};
use minidsh_tools::tools_api::{
    BoxError, Call, CancellationToken, ExecuteTool, FnTool, Intent, Job, Scheduler, Tool,
    ToolOutcome, ToolOutput, ToolsContext, Verdict, async_trait, tool,
};
use serde_json::json;
use std::{sync::Arc, time::Duration};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Amount {
    cents: u32,
}

fn pay() -> FnTool {
    tool("pay", "", async |Amount { cents }| Ok(cents))
}

fn panicking(name: &str) -> FnTool {
    tool(name, "", async |()| -> Result<(), BoxError> { panic!("oh no") })
}

/// A step whose one call has given this output.
async fn logged(output: ToolOutput) -> OpenStep {
    let ctx = scope_with([echo("any")]);
    ctx.around(ExecuteTool, move |_, _| std::future::ready(output.clone()));
    let step = OpenStep::new(&[("any", json!({}))]).await;
    step.advance(&ctx).await;
    step
}

#[tokio::test(start_paused = true)]
async fn whatever_goes_wrong_the_result_says_what() {
    let five_seconds = Duration::from_secs(5);
    let ctx = scope_with([
        pay(),
        tool("fails", "", async |()| Err::<(), _>("no luck".into())),
        panicking("panics"),
        panicking("peeks").read_only(),
        hanging("hangs").with_timeout(five_seconds),
        hanging("stares").read_only().with_timeout(five_seconds),
        panicking("dangerous"),
    ]);
    ctx.add_guard(|call: &Call| match call.name() {
        "dangerous" => Verdict::Deny("too risky".into()),
        _ => Verdict::Allow,
    });
    let cases = [
        (
            "missing",
            ToolOutcome::Error,
            "There is no tool \"missing\". The tools are: pay, fails, ",
        ),
        ("pay", ToolOutcome::Error, "Not run: invalid arguments: `cents` is required"),
        ("fails", ToolOutcome::Error, "no luck"),
        ("panics", ToolOutcome::Unknown, "Outcome unknown: the tool panicked: oh no. Check before"),
        ("peeks", ToolOutcome::Error, "Failed: the tool panicked: oh no."),
        ("hangs", ToolOutcome::Unknown, "Outcome unknown: the call timed out after 5s. Check"),
        ("stares", ToolOutcome::Error, "Failed: the call timed out after 5s."),
        ("dangerous", ToolOutcome::Denied, "Permission denied: too risky"),
    ];
    let step = OpenStep::new(&cases.map(|(name, ..)| (name, json!({})))).await;
    step.advance(&ctx).await;

    for (index, (name, outcome, beginning)) in cases.into_iter().enumerate() {
        let result = step.result(index);
        assert_eq!(result.outcome, outcome, "{name}");
        assert!(result.result.starts_with(beginning), "{name}: {}", result.result);
    }
}

#[tokio::test]
async fn arguments_that_are_no_json_object_do_not_reach_the_tool() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    for raw in ["[]", r#"{"cents": "#] {
        let outputs = ctx.tools().unwrap().call(&ctx, &[ToolCall::parse("c", "pay", raw)]).await;
        assert_eq!(outputs[0].outcome, ToolOutcome::Error, "{raw}");
        assert!(outputs[0].text.contains("not a valid JSON object"), "{raw}: {}", outputs[0].text);
    }
    assert_eq!(runs.count(), 0);
}

#[cfg(feature = "jsonschema")]
#[tokio::test]
async fn a_value_that_breaks_the_schema_is_named() {
    let output = use_tool(&scope_with([pay()]), "pay", json!({"cents": -1})).await;
    assert_eq!(output.outcome, ToolOutcome::Error);
    assert!(output.text.starts_with("Not run: invalid arguments: at `/cents`"), "{}", output.text);
}

#[tokio::test]
async fn a_tool_that_cannot_say_what_it_would_do_does_not_run() {
    struct Lost;

    #[async_trait]
    impl Tool for Lost {
        fn spec(&self) -> Arc<ToolSpec> {
            Arc::new(ToolSpec::new("lost", "", json!({})))
        }

        async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
            Err("no such path".into())
        }

        async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
            Ok(ToolOutput::ok("ran"))
        }
    }
    let ctx = scope_with([]);
    ctx.add_tool(Lost);
    assert_eq!(use_tool(&ctx, "lost", json!({})).await, ToolOutput::error("no such path"));
}

#[tokio::test]
async fn a_long_result_is_cut_to_64_kib_or_to_the_size_that_was_set() {
    let ctx = scope_with([tool("long", "", async |_: Args| Ok("é".repeat(1_000_000)))]);
    let output = use_tool(&ctx, "long", json!({})).await;
    let end = "é".repeat(16 << 10);
    assert_eq!(output.outcome, ToolOutcome::Ok);
    assert!(output.text == format!("{end}\n[… 1934464 bytes left out …]\n{end}"), "by default");

    ctx.mount(ToolPipeline::default().with_max_result_bytes(4)).unwrap();
    assert_eq!(use_tool(&ctx, "long", json!({})).await.text, "é\n[… 1999996 bytes left out …]\né");
}

#[tokio::test]
async fn the_log_keeps_all_of_an_output() {
    let image = Block::image("image/png", "AAAA");
    let mut output = ToolOutput::ok("A chart.").with_attachment(image.clone()).with_meta("rows", 3);
    output.usage = Usage::new(10, 2);

    let result = logged(output).await.result(0);
    assert_eq!(result.result, "A chart.");
    assert_eq!(result.blocks, [Block::text("A chart."), image]);
    assert_eq!(result.meta["rows"], 3);
    assert_eq!(result.usage, Usage::new(10, 2));
}

#[tokio::test]
async fn an_empty_text_makes_no_block() {
    let image = Block::image("image/png", "AAAA");
    let step = logged(ToolOutput::ok("").with_attachment(image.clone())).await;
    assert_eq!(step.result(0).blocks, [image]);
}

#[tokio::test]
async fn a_result_that_the_log_refuses_is_replaced_by_one_that_says_so() {
    let too_deep = (0..150).fold(json!(null), |inner, _| json!([inner]));
    let step = logged(ToolOutput::ok("").with_meta("dump", too_deep)).await;
    let result = step.result(0);
    assert_eq!(result.outcome, ToolOutcome::Ok);
    assert!(result.result.starts_with("The result (ok) cannot be kept: "), "{}", result.result);
}

#[tokio::test]
async fn a_call_that_started_cannot_claim_that_it_did_not_run() {
    assert_eq!(logged(ToolOutput::new(ToolOutcome::NotRun, "")).await.summary(), "error");
}

#[tokio::test]
async fn no_tool_runs_if_its_start_cannot_be_logged() {
    let runs = Runs::default();
    let ctx = scope_with([runs.tool("pay")]);
    let step = OpenStep::new(&[("pay", json!({})), ("pay", json!({}))]).await;
    step.session.close().await;

    let stop = CancellationToken::new();
    let advanced = ctx.tools().unwrap().advance(&ctx, &step.session, stop.clone()).await;
    assert!(advanced.is_err(), "the failure is reported");
    assert_eq!(runs.count(), 0);
    assert!(!stop.is_cancelled(), "the caller's token is left alone");
}

#[tokio::test]
async fn a_call_that_the_scheduler_leaves_out_still_has_an_output() {
    struct Idle;

    #[async_trait]
    impl Scheduler for Idle {
        async fn run(&self, _: &[&dyn Job]) {}
    }
    let ctx = scope_with([echo("pay")]);
    ctx.provide::<dyn Scheduler>(Arc::new(Idle));
    assert_eq!(use_tool(&ctx, "pay", json!({})).await.outcome, ToolOutcome::NotRun);
}

#[test]
fn the_tools_on_offer_are_those_of_the_scope_in_the_order_of_their_coming() {
    let root = scope_with([echo("b"), echo("a")]);
    let child = root.child();
    child.add_tool(echo("c"));

    let specs = root.tools().unwrap().specs(&child);
    let names: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
    assert_eq!(names, ["b", "a", "c"]);
}

#[tokio::test]
async fn arguments_of_too_many_values_are_refused_by_that_name() {
    let ctx = scope_with([echo("work")]);
    let call = ToolCall::parse("c", "work", &format!(r#"{{"a":[{}0]}}"#, "0,".repeat(500_000)));
    let output = ctx.tools().unwrap().call(&ctx, &[call]).await.remove(0);
    assert_eq!(output.text, "Not run: the arguments have more than 500000 values. Send fewer.");
}
