//! Following a session.

use crate::service::{Service, events_of, text_of};
use minidsh::llm::EchoModel;
use serde_json::{Value, json};
use std::time::Duration;

const FOLLOW: &str = "GET /sessions/s/events";
const READ: &str = "GET /sessions/s/events?follow=false";

async fn after_two_turns() -> Service {
    let service = Service::start(EchoModel::new()).await;
    for content in ["one", "two\r\n\r\nid: 99"] {
        service.ok("POST /sessions/s/inputs", json!({"content": content})).await;
    }
    service
}

#[tokio::test]
async fn a_stream_goes_on_after_its_last_event_with_no_gap() {
    let service = after_two_turns().await;
    let last = service.ok("GET /sessions/s", Value::Null).await["seq"].as_u64().unwrap();
    let mut request = Service::request("north", READ, "");
    request.headers_mut().insert("last-event-id", 3.into());

    let text = text_of(service.send(request).await).await;
    let ids: Vec<u64> =
        text.lines().filter_map(|line| line.strip_prefix("id: ")?.parse().ok()).collect();
    assert_eq!(ids, Vec::from_iter(4..=last));
}

#[tokio::test]
async fn only_those_who_may_and_ask_get_the_internals() {
    let service = after_two_turns().await;
    let with_internals = format!("{READ}&internals=true");
    let read = async |user, route| text_of(service.open(user, route, Value::Null).await).await;

    assert!(!read("root", READ).await.contains("HOUSE RULES"));
    assert!(read("root", &with_internals).await.contains("HOUSE RULES"));
    for route in [&with_internals, "GET /console/sessions/s", "GET /metrics"] {
        assert_eq!(service.ask("north", route, Value::Null).await.0, 403, "{route}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_holds_up_no_agent_and_gives_up_its_place() {
    let mut service = after_two_turns().await;
    service.server = service.server.with_max_streams(1);
    let _unread = service.open("north", FOLLOW, Value::Null).await;
    assert_eq!(service.ask("north", READ, Value::Null).await.0, 429);
    assert_eq!(
        service.ok("POST /sessions/s/inputs", json!({"content": "three"})).await["status"],
        "done"
    );

    tokio::time::sleep(Duration::from_secs(31)).await;
    assert_eq!(service.ask("north", READ, Value::Null).await.0, 200);
    let metrics = text_of(service.open("root", "GET /metrics", Value::Null).await).await;
    assert!(metrics.contains("minidsh_dropped_readers_total 1"), "{metrics}");
}

#[tokio::test]
async fn closing_the_server_ends_a_stream_with_the_reason() {
    let service = after_two_turns().await;
    let stream = service.open("north", FOLLOW, Value::Null).await;
    service.server.close();
    assert_eq!(events_of(stream).await.last().unwrap()["code"], "shutting_down");
    assert_eq!(service.ask("north", "GET /health", Value::Null).await.0, 503);
}
