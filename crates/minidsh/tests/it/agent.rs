//! The handle, and its stream of events.

use crate::scripted;
use minidsh::agent_api;
use minidsh::eventbus::Subscription;
use minidsh::prelude::*;
use minidsh::session_api::SessionSpec;
use minidsh_testkit::{EchoModel, Map, call, json, say};

/// Reads the events of an agent that has been closed.
async fn drain(mut subscription: Subscription<AgentEvent>) -> Vec<AgentEvent> {
    let mut events = Vec::new();
    while let Some(event) = subscription.recv().await {
        events.push(event.unwrap());
    }
    events
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn handles_cross_threads_and_callers_take_turns() {
    let agent = Agent::builder().model(EchoModel::new()).build().await.unwrap();
    let subscription = agent.events();

    let mut callers = Vec::new();
    for number in 0..20 {
        let agent = agent.clone();
        callers.push(tokio::spawn(async move { agent.run(number.to_string()).await }));
    }

    for (number, caller) in callers.into_iter().enumerate() {
        let outcome = caller.await.unwrap().unwrap();
        assert_eq!(outcome.text(), format!("echo: {number}"));
    }
    agent.close().await;
    let events = drain(subscription).await;
    let deltas = events.iter().filter(|event| matches!(event, AgentEvent::Delta(Delta::Text(_))));
    assert_eq!(deltas.count(), 20);
}

#[tokio::test]
async fn a_closed_agent_refuses_to_run() {
    let agent = scripted([]).build().await.unwrap();
    agent.close().await;

    let error = agent.run("more").await.unwrap_err();

    assert!(matches!(error, AgentError::Closed), "{error}");
}

#[tokio::test]
async fn records_progress_and_deltas_come_in_one_stream_in_order() {
    let work = tool_with((), "work", "Works", async |(), _: Map, call| {
        call.progress("half way");
        Ok("Worked.")
    });
    let agent = scripted([call("work", json!({})), say("done")]).tool(work).build().await.unwrap();
    let subscription = agent.events();

    agent.run("go").await.unwrap();
    agent.close().await;

    let mut seen = Vec::new();
    for event in drain(subscription).await {
        match event {
            AgentEvent::Record(record) if record.event.kind().starts_with("tool/") => {
                seen.push(record.event.kind().to_owned());
            }
            AgentEvent::Progress(progress) => seen.push(progress.text),
            AgentEvent::Delta(Delta::Text(text)) => seen.push(text),
            _ => {}
        }
    }
    assert_eq!(seen, ["tool/call", "tool/start", "half way", "tool/result", "done"]);
}

#[tokio::test]
async fn the_events_of_an_agent_in_a_child_scope_are_left_out() {
    let parent = scripted([say("from the child")]).build().await.unwrap();
    let subscription = parent.events();

    let child = agent_api::Agent::open(parent.context().child(), SessionSpec::default());
    let outcome = child.await.unwrap().run("go").await.unwrap();
    parent.close().await;

    assert_eq!(outcome.text(), "from the child");
    assert_eq!(drain(subscription).await, []);
}

#[tokio::test]
async fn a_reader_who_is_64_mib_behind_misses_the_oldest_events() {
    let agent = scripted([]).build().await.unwrap();
    let mut events = agent.events();
    let large = Delta::Text("x".repeat(10 << 20));
    for _ in 0..8 {
        agent.context().emit(&large);
    }
    agent.close().await;

    assert_eq!(events.recv().await.unwrap().err().map(|lagged| lagged.missed), Some(2));
    assert_eq!(drain(events).await.len(), 6);
}
