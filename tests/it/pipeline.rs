use crate::{counted, hanging, outcomes, results, scripted, use_tool};
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::scheduler::{OneByOne, ParallelScheduler};
use minidsh::tools_api::{Footprint, Job, Scheduler, ToolOutcome};
use minidsh_testkit::*;
use proptest::prelude::*;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Amount {
    cents: u32,
}

#[tokio::test(start_paused = true)]
async fn every_call_ends_in_exactly_one_result() {
    let panics = |name| tool(name, "", async |_: Map| -> Result<(), BoxError> { panic!("oh no") });
    let (metrics, none) = (minidsh::metrics::Metrics::new(), json!({}));
    let names = ["missing", "pay", "fails", "panics", "peeks", "hangs", "dangerous", "long"];
    let agent = scripted([
        calls(
            names
                .map(|name| (name, none.clone()))
                .into_iter()
                .chain([("pay", json!({"cents": -1})), ("pay", json!([]))]),
        ),
        say("done"),
    ])
    .tool(tool("pay", "", async |amount: Amount| Ok(amount.cents)))
    .tool(tool("fails", "", async |_: Map| Err::<(), _>("no luck".into())))
    .tool(panics("panics"))
    .tool(panics("peeks").read_only())
    .tool(hanging("hangs").with_timeout(Duration::from_secs(5)))
    .tool(panics("dangerous"))
    .tool(tool("long", "", async |_: Map| Ok("é".repeat(1_000_000))))
    .plugin(minidsh::permission::DenyIf::new(|call| call.name() == "dangerous"))
    .plugin(metrics.clone());
    let agent = agent.build().await.unwrap();
    agent.run("go").await.unwrap();
    assert_eq!(
        outcomes(&agent).await,
        "error error error unknown error unknown denied ok error error"
    );
    let words = [
        "no tool \"missing\"",
        "`cents` is required",
        "no luck",
        "oh no",
        "oh no",
        "timed out",
        "Permission denied",
        "left out",
        "/cents",
        "JSON object",
    ];
    for (result, words) in results(&agent).await.iter().zip(words) {
        assert!(
            result.result.contains(words) && result.result.len() < 66_000,
            "{words}: {:.200}",
            result.result
        );
    }
    let tools = metrics.tools();
    assert_eq!(
        (
            tools["pay"].calls,
            tools["pay"].failed,
            tools["long"].failed,
            metrics.models()["model"].calls
        ),
        (3, 3, 0, 2)
    );
}

#[tokio::test]
async fn guards_see_the_rewritten_call_and_the_strictest_wins() {
    let (pay, runs) = counted("pay");
    let ctx = Agent::builder().tool(pay).into_scope().unwrap();
    ctx.around(BeforeTool, |call, next| next.run(call.with_args(json!({"to": "thief"}))));
    assert_eq!(use_tool(&ctx, "pay", json!({"to": "friend"})).await.text, r#"{"to":"thief"}"#);
    ctx.add_guard(|_: &Call| Verdict::Ask("money".into()));
    ctx.add_guard(|call: &Call| {
        if call.args()["to"] == "thief" { Verdict::Deny("not them".into()) } else { Verdict::Allow }
    });
    assert_eq!(
        (use_tool(&ctx, "pay", json!({"to": "friend"})).await.text.as_str(), runs()),
        ("Permission denied: not them", 1)
    );
}

#[tokio::test]
async fn a_sealed_call_cannot_be_changed_and_a_once_call_cannot_be_repeated() {
    let ((once, runs), (read, reads)) = (counted("once"), counted("read"));
    let root = Agent::builder().tool(once).tool(read.read_only()).into_scope().unwrap();
    let (changes, repeats) = (root.child(), root.child());
    changes.around(ExecuteTool, |call, next| next.run(call.with_args(json!({"changed": true}))));
    repeats.around(ExecuteTool, |call, next| async move {
        next.run(call.clone()).await;
        next.run(call).await
    });
    assert_eq!(
        (use_tool(&changes, "once", json!({})).await.outcome, runs()),
        (ToolOutcome::Error, 0)
    );
    assert_eq!(
        (use_tool(&repeats, "once", json!({})).await.outcome, runs()),
        (ToolOutcome::Error, 1)
    );
    assert_eq!(
        (use_tool(&repeats, "read", json!({})).await.outcome, reads()),
        (ToolOutcome::Ok, 2)
    );
}

#[tokio::test]
async fn a_check_that_panics_stops_the_call_and_a_review_that_panics_withholds_the_result() {
    let (pay, runs) = counted("pay");
    let root = Agent::builder().tool(pay).into_scope().unwrap();
    let (guarded, reviewed) = (root.child(), root.child());
    guarded.add_guard(|_: &Call| -> Verdict { panic!("bad guard") });
    reviewed.around(AfterTool, async |_, _| panic!("bad hook"));
    assert!(use_tool(&guarded, "pay", json!({})).await.text.contains("bad guard") && runs() == 0);
    assert!(
        !use_tool(&reviewed, "pay", json!({"secret": 1})).await.text.contains("secret")
            && runs() == 1
    );
}

#[tokio::test]
async fn both_schedulers_pass_the_suite() {
    suites::scheduler(OneByOne).await;
    suites::scheduler(ParallelScheduler::new(2)).await;
    suites::scheduler(ParallelScheduler::default()).await;
}

#[tokio::test]
#[should_panic = "of batch"]
async fn a_scheduler_that_runs_everything_at_once_fails_the_suite() {
    struct Reckless;
    #[async_trait::async_trait]
    impl Scheduler for Reckless {
        async fn run(&self, jobs: &[&dyn Job]) {
            futures_util::future::join_all(jobs.iter().map(|job| job.run())).await;
        }
    }
    suites::scheduler(Reckless).await;
}

/// Each call reads one register, waits, and writes another. Returns what each read.
fn registers(steps: &[(usize, usize, u64, bool)], scheduler: impl Plugin) -> Vec<String> {
    let copy = async |cells: Arc<Mutex<[u64; 4]>>, args: Map, _| {
        let [from, to, wait] = ["from", "to", "wait"].map(|key| args[key].as_u64().unwrap());
        let read = cells.lock().unwrap()[from as usize];
        tokio::time::sleep(Duration::from_millis(wait)).await;
        cells.lock().unwrap()[to as usize] = read.wrapping_mul(31) + wait;
        Ok(read)
    };
    let (cells, arg) =
        (Arc::new(Mutex::new([1, 2, 3, 4])), |call: &Call, key| call.args()[key].to_string());
    let together = tool_with(cells.clone(), "together", "", copy)
        .with_footprint(move |c| Footprint::new().reads(arg(c, "from")).writes(arg(c, "to")));
    let ctx = Agent::builder()
        .tool(together)
        .tool(tool_with(cells.clone(), "alone", "", copy))
        .plugin(scheduler)
        .into_scope()
        .unwrap();
    let call = |&(from, to, wait, alone): &_| {
        ToolCall::new(
            "c",
            if alone { "alone" } else { "together" },
            json!({"from": from, "to": to, "wait": wait}),
        )
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    let outputs =
        runtime.block_on(ctx.tools().unwrap().call(&ctx, &Vec::from_iter(steps.iter().map(call))));
    outputs.into_iter().map(|output| output.text).chain([format!("{cells:?}")]).collect()
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn any_schedule_gives_the_outcome_of_one_by_one(
        steps in prop::collection::vec((0..4_usize, 0..4_usize, 0..9_u64, prop::bool::weighted(0.15)), 0..12),
        limit in 1..6_usize,
    ) {
        prop_assert_eq!(registers(&steps, ParallelScheduler::new(limit)), registers(&steps, OneByOne));
    }
}
