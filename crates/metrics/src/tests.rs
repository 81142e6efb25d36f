//! The plugin in a whole agent.

use crate::{Metrics, Tally};
use minidsh::llm::Retry;
use minidsh::prelude::{Agent, BoxError, Builder, Call, Verdict, tool};
use minidsh_llm_api::ErrorKind;
use minidsh_testkit::{Map, Scripted, ScriptedModel, call, calls, fail, json, say};
use std::time::Duration;

fn builder(script: impl IntoIterator<Item = Scripted>) -> Builder {
    Agent::builder().without_defaults().model(ScriptedModel::new(script))
}

fn counts(tally: Tally) -> String {
    format!("{} failed of {}", tally.failed, tally.calls)
}

#[tokio::test]
async fn every_tool_call_is_counted_however_it_ends() {
    let metrics = Metrics::new();
    let step = calls([
        ("works", json!({})),
        ("works", json!({})),
        ("works", json!([])),
        ("fails", json!({})),
        ("panics", json!({})),
        ("denied", json!({})),
        ("missing", json!({})),
    ]);
    let guard = |call: &Call| match call.name() {
        "denied" => Verdict::Deny("no".into()),
        _ => Verdict::Allow,
    };
    let agent = builder([step, say("done")])
        .plugin(metrics.clone())
        .tool(tool("works", "", async |_: Map| Ok(())))
        .tool(tool("fails", "", async |_: Map| Err::<(), _>("no luck".into())))
        .tool(tool("panics", "", async |_: Map| -> Result<(), BoxError> { panic!("oh no") }))
        .tool(tool("denied", "", async |_: Map| Ok(())))
        .guard(guard);
    agent.build().await.unwrap().run("go").await.unwrap();

    let tools = metrics.tools();
    assert_eq!(counts(tools["works"]), "1 failed of 3", "one had broken arguments");
    for name in ["fails", "panics", "denied", "missing"] {
        assert_eq!(counts(tools[name]), "1 failed of 1", "{name}");
    }
    assert_eq!(tools["denied"].time, Duration::ZERO, "it never ran");
    assert_eq!(counts(metrics.models()["model"]), "0 failed of 2");
}

#[tokio::test]
async fn the_time_of_calls_adds_up() {
    const NAP: Duration = Duration::from_millis(2);
    let metrics = Metrics::new();
    // A thread sleeps for at least as long as it asks, so a busy machine cannot fail this.
    let nap = tool("nap", "", async |_: Map| {
        std::thread::sleep(NAP);
        Ok(())
    });
    let agent = builder([call("nap", json!({})), call("nap", json!({})), say("done")]);
    let agent = agent.plugin(metrics.clone()).tool(nap).build().await.unwrap();
    agent.run("go").await.unwrap();

    let tally = metrics.tools()["nap"];
    assert!(tally.time >= 2 * NAP, "{tally:?}");
}

#[tokio::test(start_paused = true)]
async fn requests_are_counted_before_retries_and_attempts_after() {
    let requests = Metrics::new();
    let attempts = Metrics::new();
    let agent = builder([fail(ErrorKind::Overloaded, "busy"), say("done")])
        .plugin(requests.clone())
        .plugin(Retry::default())
        .plugin(attempts.clone());
    agent.build().await.unwrap().run("go").await.unwrap();

    assert_eq!(counts(requests.models()["model"]), "0 failed of 1");
    assert_eq!(counts(attempts.models()["model"]), "1 failed of 2");
}

#[tokio::test(start_paused = true)]
async fn a_model_call_that_is_abandoned_has_failed() {
    let metrics = Metrics::new();
    let agent = builder([say("late").after(Duration::from_secs(60))]).plugin(metrics.clone());
    let agent = agent.build().await.unwrap();
    tokio::time::timeout(Duration::from_secs(1), agent.run("go")).await.unwrap_err();

    assert_eq!(counts(metrics.models()["model"]), "1 failed of 1");
}

#[tokio::test]
async fn agents_below_one_scope_share_its_figures() {
    let metrics = Metrics::new();
    let shared = Agent::builder().plugin(metrics.clone()).into_scope().unwrap();
    for _ in 0..2 {
        let agent = Agent::builder_in(&shared).model(ScriptedModel::new([say("done")]));
        agent.build().await.unwrap().run("go").await.unwrap();
    }

    assert_eq!(counts(metrics.models()["model"]), "0 failed of 2");
}
