//! Inputs, decisions, deliveries and cancels.

use crate::service::{Service, events_of};
use minidsh::llm::EchoModel;
use minidsh::llm_api::ErrorKind;
use minidsh_testkit::{ScriptedModel, call, fail, say};
use serde_json::{Value, json};
use std::time::Duration;

const INPUTS: &str = "POST /sessions/s/inputs";

#[tokio::test]
async fn a_repeated_id_gets_its_own_answer_again() {
    let service = Service::start(EchoModel::new()).await;
    let first = service.ok(INPUTS, json!({"id": "a", "content": "one"})).await;
    assert_eq!(first, json!({"id": "a", "status": "done", "text": "echo: one", "waiting": []}));

    service.ok(INPUTS, json!({"content": "two"})).await;
    assert_eq!(service.ok(INPUTS, json!({"id": "a", "content": "one"})).await, first);
    assert_eq!(service.ok("GET /sessions/s/inputs/a", Value::Null).await, first);
}

#[tokio::test]
async fn a_session_without_prices_does_not_pass_for_free() {
    let service = Service::start(EchoModel::new()).await;
    service.ok(INPUTS, json!({"content": "Hello"})).await;
    let session = service.ok("GET /sessions/s", Value::Null).await;
    assert_eq!(session.get("cost"), Some(&Value::Null));
}

#[tokio::test]
async fn an_edited_approval_runs_once_and_names_its_maker() {
    let service =
        Service::start(ScriptedModel::new([call("refund", json!({"euros": 90})), say("Done.")]))
            .await;
    let suspended = service.ok(INPUTS, json!({"content": "Refund me."})).await;
    let route =
        format!("POST /sessions/s/approvals/{}", suspended["waiting"][0]["id"].as_str().unwrap());

    let unfit =
        service.ask("north", &route, json!({"approved": true, "args": {"euros": "all"}})).await;
    assert_eq!((unfit.0, &unfit.1["code"]), (422, &json!("refused")));
    let edit = json!({"id": "d", "approved": true, "args": {"euros": 50}, "reason": "half"});
    for _ in 0..2 {
        assert_eq!(service.ok(&route, edit.clone()).await["text"], "Done.");
    }

    assert_eq!(service.refunds(), [50]);
    let log =
        events_of(service.open("north", "GET /sessions/s/events?follow=false", Value::Null).await)
            .await;
    let decision = log.iter().find(|record| record["type"] == "approval/decision").unwrap();
    assert_eq!(
        (&decision["by"], &decision["reason"]),
        (&json!("someone of north"), &json!("half"))
    );
}

#[tokio::test]
async fn an_input_behind_a_question_is_suspended_until_that_is_answered() {
    let question = call("ask_user", json!({"question": "Which?", "choices": ["red", "blue"]}));
    let service =
        Service::start(ScriptedModel::new([question, say("Blue it is."), say("Welcome.")])).await;
    service.ok(INPUTS, json!({"content": "Pick."})).await;

    let behind = service.ok(INPUTS, json!({"id": "thanks", "content": "Thanks."})).await;
    assert_eq!((&behind["status"], &behind["reason"]), (&json!("suspended"), &json!("queued")));
    let route =
        format!("POST /sessions/s/deliveries/{}", behind["waiting"][0]["id"].as_str().unwrap());
    assert_eq!(service.ask("north", &route, json!({"value": "green"})).await.0, 422);
    assert_eq!(service.ok(&route, json!({"value": "blue"})).await["text"], "Blue it is.");
    assert_eq!(service.ok("GET /sessions/s/inputs/thanks", Value::Null).await["text"], "Welcome.");
}

#[tokio::test(start_paused = true)]
async fn hanging_up_cancels_nothing() {
    let service =
        Service::start(ScriptedModel::new([say("Late.").after(Duration::from_secs(60))])).await;
    let asking = service.ok(INPUTS, json!({"id": "a", "content": "Hello"}));
    assert!(tokio::time::timeout(Duration::from_secs(1), asking).await.is_err());

    let (code, running) =
        service.ask("north", "GET /sessions/s/inputs/a?wait=false", Value::Null).await;
    assert_eq!((code, &running["status"]), (202, &json!("running")));
    assert_eq!(service.ok("GET /sessions/s/inputs/a", Value::Null).await["text"], "Late.");
}

#[tokio::test(start_paused = true)]
async fn a_turn_can_be_cancelled_and_resumed() {
    let slow = say("Never.").after(Duration::from_secs(3600));
    let service = Service::start(ScriptedModel::new([slow, say("At last.")])).await;
    service.ask("north", "POST /sessions/s/inputs?wait=false", json!({"content": "Hello"})).await;
    tokio::time::sleep(Duration::from_secs(1)).await;

    let cancelled = service.ok("POST /sessions/s/cancel", json!({})).await;
    assert_eq!(
        (&cancelled["status"], &cancelled["reason"]),
        (&json!("stopped"), &json!("interrupted"))
    );
    assert_eq!(service.ok("POST /sessions/s/resume", json!({})).await["text"], "At last.");
}

#[tokio::test]
async fn a_models_failure_stops_the_input_and_is_named() {
    let service = Service::start(ScriptedModel::new([fail(ErrorKind::Other, "no credit")])).await;
    let outcome = service.ok(INPUTS, json!({"content": "Hello"})).await;
    assert_eq!(outcome["status"], "stopped");
    assert_eq!(outcome["error"], json!({"kind": "other", "message": "no credit"}));
}

#[tokio::test]
async fn sessions_are_listed_in_pages_searched_and_deleted() {
    let service = Service::start(EchoModel::new()).await;
    for (id, content) in [("a", "Where is my Parcel?"), ("b", "Hello"), ("c", "Hello")] {
        service.ok(&format!("POST /sessions/{id}/inputs"), json!({"content": content})).await;
    }
    let first = service.ok("GET /sessions?status=done&limit=2", Value::Null).await;
    let rest = service
        .ok(&format!("GET /sessions?after={}", first["next"].as_str().unwrap()), Value::Null)
        .await;
    assert_eq!((&rest["sessions"][0]["id"], &rest["next"]), (&json!("a"), &Value::Null));
    assert_eq!(service.ok("GET /sessions?search=parcel", Value::Null).await, rest);

    assert_eq!(service.ask("north", "DELETE /sessions/a", Value::Null).await.0, 204);
    assert_eq!(service.ask("north", "GET /sessions/a", Value::Null).await.0, 404);
}

#[tokio::test]
async fn a_pdf_is_logged_under_its_name() {
    let service = Service::start(EchoModel::new()).await;
    let file = json!({"data": "JVBERi0xLjcK", "name": "invoice.pdf"});
    service.ok(INPUTS, json!({"content": "Read it.", "files": [file]})).await;

    let events = service.open("north", "GET /sessions/s/events?follow=false", Value::Null).await;
    let log = events_of(events).await;
    let input = log.iter().find(|record| record["type"] == "input/queued").unwrap();
    assert!(input["blocks"].to_string().contains("invoice.pdf"), "{input}");
}
