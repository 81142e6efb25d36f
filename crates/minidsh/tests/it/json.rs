//! Events and outcomes as JSON, which a service sends to its clients.

use crate::{answering, scripted};
use futures_util::StreamExt;
use minidsh::prelude::*;
use minidsh_testkit::{Map, call, json, say};
use serde_json::Value;

#[tokio::test]
async fn an_event_is_its_type_and_its_data() {
    let build = tool_with((), "build", "Builds", async |(), _: Map, call| {
        call.progress("Compiling");
        Ok("Built.")
    });
    let agent = scripted([call("build", json!({})), say("Hi")]).tool(build).build().await.unwrap();
    let events = agent.events();
    agent.run("go").await.unwrap();
    let log = agent.session().records().await.unwrap();
    agent.close().await;

    let events: Vec<Value> = events.map(|event| json!(event.unwrap())).collect().await;
    let called = events.iter().find(|event| event["data"]["type"] == "tool/call").unwrap();
    let logged: Value = serde_json::from_slice(&log.last().unwrap().encode().unwrap()).unwrap();
    for expected in [
        json!({"type": "progress", "data": {"id": called["data"]["id"], "text": "Compiling"}}),
        json!({"type": "delta", "data": {"type": "text", "data": "Hi"}}),
        json!({"type": "record", "data": logged}),
    ] {
        assert!(events.contains(&expected), "{expected} is not in {events:#?}");
    }
}

#[tokio::test]
async fn an_outcome_is_its_type_and_its_data() {
    let agent = scripted([call("pay", json!({"cents": 5})), say("Paid.")])
        .tool(answering("pay", "ok"))
        .ask_before("pay")
        .configure(|config| config.limits.steps = 1)
        .build()
        .await
        .unwrap();
    assert_eq!(json!(agent.advance().await.unwrap()), json!({"type": "idle"}));

    let suspended = json!(agent.run("go").await.unwrap());
    assert_eq!(suspended, json!({"type": "suspended", "data": agent.waiting()}));
    assert_eq!(suspended["data"][0]["args"], json!({"cents": 5}));

    assert_eq!(
        json!(agent.approve_all().await.unwrap()),
        json!({"type": "stopped", "data": {"reason": "step_limit", "text": ""}})
    );
    assert_eq!(json!(agent.resume().await.unwrap()), json!({"type": "done", "data": "Paid."}));
}
