//! `BatchedSteps` changes how records are appended, and never which.

use minidsh::agent_loop::BatchedSteps;
use minidsh::prelude::*;
use minidsh::session_api::{Delivery, InputQueued};
use minidsh_testkit::{ScriptedModel, call, calls, json, say};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

fn builder(steps: u64) -> Builder {
    let both = calls(vec![("look", json!({})), ("look", json!({}))]);
    let script = [
        call("look", json!({})),
        both,
        call("steer", json!({})),
        call("absent", json!({})),
        say("Done."),
    ];
    let look = tool("look", "Looks", async |_: Nothing| Ok("seen"));
    let steer = tool("steer", "Steers", async |_: Nothing| Ok("steered"));
    let builder =
        Agent::builder().model(ScriptedModel::new(script)).tool(look.read_only()).tool(steer);
    builder.context().around(minidsh::tools_api::ExecuteTool, |call, next| async move {
        if call.name() == "steer" {
            let steering = InputQueued::new("steering", "Be quick.", Delivery::NextStep);
            call.session().unwrap().append(steering).await.unwrap();
        }
        next.run(call).await
    });
    builder.configure(move |config| config.limits.steps = steps)
}

async fn events_of(builder: Builder) -> Vec<Event> {
    let agent = builder.build().await.unwrap();
    agent.run("go").await.unwrap();
    let records = agent.session().records().await.unwrap();
    // The first has a random id.
    records.into_iter().skip(1).map(|record| record.event).collect()
}

#[tokio::test]
async fn the_log_is_the_same_with_parallel_calls_steering_a_failure_and_any_limit() {
    for steps in 1..=5 {
        let batched = events_of(builder(steps).plugin(BatchedSteps)).await;
        assert_eq!(batched, events_of(builder(steps)).await, "with at most {steps} steps");
    }
}

#[tokio::test]
async fn a_step_is_three_appends() {
    let folder = tempfile::tempdir().unwrap();
    events_of(builder(2).plugin(BatchedSteps).jsonl(folder.path()).session("s")).await;

    let log = std::fs::read_to_string(folder.path().join("s.jsonl")).unwrap();
    let first_step = log.lines().skip_while(|line| !line.contains("assistant/message")).take(6);
    let ends: Vec<bool> = first_step.map(|line| line.contains(r#""end":true"#)).collect();
    // The reply with its call, the start, and the result with the step's end and the next one's start.
    assert_eq!(ends, [false, true, true, false, false, true]);
}
