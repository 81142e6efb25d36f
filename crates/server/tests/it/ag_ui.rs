//! Runs, as their events. `tests/server` at the workspace's root has the official client.

use crate::service::{Service, events_of};
use minidsh::llm::EchoModel;
use minidsh::llm_api::ErrorKind;
use minidsh_testkit::{ScriptedModel, call, fail, say};
use serde_json::{Value, json};

async fn run(service: &Service, mut input: Value) -> Vec<Value> {
    input["threadId"] = json!("t");
    input["runId"] = json!("r");
    events_of(service.open("north", "POST /ag-ui", input).await).await
}

fn user(id: &str, content: &str) -> Value {
    json!({"id": id, "role": "user", "content": content})
}

fn of_type<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == kind).collect()
}

#[tokio::test]
async fn an_approval_is_an_interrupt_and_its_answer_may_be_repeated() {
    let service =
        Service::start(ScriptedModel::new([call("refund", json!({"euros": 9})), say("Done.")]))
            .await;
    let first = run(&service, json!({"messages": [user("m", "Refund me.")]})).await;
    let id = &first.last().unwrap()["outcome"]["interrupts"][0]["id"];

    let answer = json!({"interruptId": id, "status": "resolved", "payload": {"approved": true}});
    let reply = json!({"id": first[1]["parentMessageId"], "role": "assistant"});
    let resume = json!({"messages": [user("m", "Refund me."), reply], "resume": [answer]});
    let second = run(&service, resume.clone()).await;
    let repeated = run(&service, resume).await;

    assert_eq!(service.refunds(), [9]);
    let lines = [first, second, repeated]
        .map(|run| run.iter().map(|event| format!("{event}\n")).collect::<String>());
    insta::assert_snapshot!(lines.join("\n"));
}

#[tokio::test]
async fn a_client_that_has_lost_the_conversation_gets_it_back() {
    let service = Service::start(EchoModel::new()).await;
    run(&service, json!({"messages": [user("m", "Hello")]})).await;

    let events = run(&service, json!({"messages": []})).await;
    let messages = &of_type(&events, "MESSAGES_SNAPSHOT")[0]["messages"];
    assert_eq!(
        (&messages[0], &messages[1]["content"]),
        (&user("m", "Hello"), &json!("echo: Hello"))
    );
}

#[tokio::test]
async fn looking_at_a_thread_does_not_create_it() {
    let service = Service::start(EchoModel::new()).await;
    let events = run(&service, json!({"messages": []})).await;
    assert_eq!(events.last().unwrap()["outcome"]["type"], "success");
    assert_eq!(service.ask("north", "GET /sessions/t", Value::Null).await.0, 404);
}

#[tokio::test]
async fn a_client_is_told_what_has_no_effect() {
    let service = Service::start(EchoModel::new()).await;
    let events = run(
        &service,
        json!({"messages": [user("m", "Hi")], "tools": [{"name": "confetti"}], "state": {}}),
    )
    .await;
    assert_eq!(
        of_type(&events, "CUSTOM")[0]["value"],
        json!({"items": [{"kind": "tools", "message": "the client's tools"}]})
    );
}

#[tokio::test]
async fn a_thread_shows_what_waits_whatever_became_of_later_inputs() {
    let service = Service::start(ScriptedModel::new([call("refund", json!({"euros": 9}))])).await;
    let reminder = json!({"id": "s", "role": "system", "content": "Be kind."});
    run(&service, json!({"messages": [user("m", "Refund me."), reminder]})).await;
    service.ok("POST /sessions/t/inputs", json!({"id": "later", "content": "Well?"})).await;
    service.ok("POST /sessions/t/inputs/later/cancel", json!({})).await;

    let events = run(&service, json!({"messages": []})).await;
    let id = &events.last().unwrap()["outcome"]["interrupts"][0]["id"];
    assert_eq!(id, "call_8");

    let answer = json!({"interruptId": id, "status": "resolved", "payload": {"approved": true}});
    let twice = json!({"threadId": "t", "runId": "r", "messages": [], "resume": [answer, answer]});
    assert_eq!(service.ask("north", "POST /ag-ui", twice).await.0, 400);
    assert!(service.refunds().is_empty());
}

fn text_of(events: &[Value]) -> String {
    let pieces = of_type(events, "TEXT_MESSAGE_CONTENT");
    pieces.iter().map(|piece| piece["delta"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn an_edit_is_taken_and_a_message_that_came_meanwhile_is_answered_in_the_same_run() {
    let script = [call("refund", json!({"euros": 9})), say("Done."), say("Welcome.")];
    let service = Service::start(ScriptedModel::new(script)).await;
    run(&service, json!({"messages": [user("m", "Refund me.")]})).await;
    let waiting = run(&service, json!({"messages": [user("n", "Thanks.")]})).await;
    let id = &waiting.last().unwrap()["outcome"]["interrupts"][0]["id"];

    let payload = json!({"approved": true, "editedArgs": {"euros": 5}});
    let answer = json!({"interruptId": id, "status": "resolved", "payload": payload});
    let events =
        run(&service, json!({"messages": [user("n", "Thanks.")], "resume": [answer]})).await;

    assert_eq!(service.refunds(), [5]);
    assert_eq!(text_of(&events), "Done.Welcome.");
}

#[tokio::test]
async fn parts_that_cannot_be_used_are_named_and_the_rest_is_answered() {
    let service = Service::start(EchoModel::new()).await;
    let huge_png = format!("iVBORw0KGgoA{}", "AAAA".repeat(100_000));
    let content = json!([
        {"type": "text", "text": "Look"},
        {"type": "audio", "source": {"type": "data", "value": "AAAA"}},
        {"type": "image", "source": {"type": "url", "value": "http://127.0.0.1:1/a.png"}},
        {"type": "image", "source": {"type": "data", "value": huge_png}},
    ]);

    let message = json!({"id": "m", "role": "user", "content": content});
    let events = run(&service, json!({"messages": [message]})).await;

    assert_eq!(of_type(&events, "CUSTOM")[0]["value"]["items"].as_array().unwrap().len(), 3);
    assert_eq!(text_of(&events), "echo: Look");
}

#[tokio::test]
async fn the_same_messages_again_try_a_failed_turn_again() {
    let service =
        Service::start(ScriptedModel::new([fail(ErrorKind::Other, "down"), say("Hi.")])).await;
    let input = json!({"messages": [user("m", "Hello")]});

    assert_eq!(run(&service, input).await.last().unwrap()["type"], "RUN_ERROR");
    let with_steps = json!({"messages": [user("m", "Hello"), {"id": "r", "role": "assistant"}]});
    assert_eq!(text_of(&run(&service, with_steps).await), "Hi.");
}

#[tokio::test]
async fn an_answer_for_a_thread_that_is_gone_does_not_block_the_next_message() {
    let service = Service::start(EchoModel::new()).await;
    let answer = json!({"interruptId": "call_9", "status": "cancelled"});

    let events = run(&service, json!({"messages": [user("m", "Hi")], "resume": [answer]})).await;

    assert_eq!(of_type(&events, "CUSTOM")[0]["value"]["items"][0]["kind"], "answer");
    assert_eq!(text_of(&events), "echo: Hi");
}

#[tokio::test]
async fn a_message_that_was_refused_does_not_block_the_next() {
    let service = Service::start(EchoModel::new()).await;
    let too_long = user("m", &"x".repeat(300_000));
    let alone = json!({"threadId": "t", "runId": "r", "messages": [too_long]});
    assert_eq!(service.ask("north", "POST /ag-ui", alone).await.0, 413);

    let events = run(&service, json!({"messages": [too_long, user("n", "Hi")]})).await;

    assert_eq!(text_of(&events), "echo: Hi");
}
