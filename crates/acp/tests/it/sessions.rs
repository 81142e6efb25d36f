//! Connecting, and opening, loading and closing sessions.

use crate::editor::{Editor, assert_fails, assert_stops, session_id};
use crate::script::{say, write};
use minidsh_message::{Block, Message};
use minidsh_session_api::{SessionRewind, Store};
use serde_json::{Value, json};

#[tokio::test]
async fn the_server_says_what_it_can_do() {
    let mut editor = Editor::start([]).await;

    let response = editor.request("initialize", json!({"protocolVersion": 1})).await;

    assert_eq!(response["result"]["agentInfo"]["name"], "minidsh");
    let capabilities = &response["result"]["agentCapabilities"];
    let offered = [
        ("/loadSession", json!(true)),
        ("/promptCapabilities/image", json!(true)),
        ("/promptCapabilities/embeddedContext", json!(true)),
        ("/mcpCapabilities/http", json!(true)),
        ("/sessionCapabilities/close", json!({})),
    ];
    for (pointer, expected) in offered {
        assert_eq!(capabilities.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[tokio::test]
async fn loading_shows_the_conversation_again() {
    let mut reply = Message::assistant("A cat");
    reply.blocks = vec![Block::reasoning("Whiskers".to_owned(), Value::Null), Block::text("A cat")];
    let mut editor = Editor::start([reply.into(), say("Welcome")]).await;
    let prompt = json!([
        {"type": "text", "text": "What is this?"},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    ]);
    editor.request("session/prompt", json!({"sessionId": "s", "prompt": prompt})).await;
    editor.prompt("Thanks").await;
    editor.updates.clear();

    assert_eq!(editor.load().await["result"], json!({}));

    assert_eq!(editor.updates[0]["content"], prompt[1]);
    let story = [
        "user_message_chunk: ",
        "user_message_chunk: What is this?",
        "agent_thought_chunk: Whiskers",
        "agent_message_chunk: A cat",
        "user_message_chunk: Thanks",
        "agent_message_chunk: Welcome",
    ];
    assert_eq!(editor.take_story(), story);
}

#[tokio::test]
async fn loading_leaves_out_what_was_rewound() {
    let mut editor = Editor::start([write("f", "x"), say("One"), say("Two")]).await;
    let question = editor.prompt("First").await;
    editor.choose(&question, "allow").await;
    let first_turn = editor.updates.clone();
    let store = editor.ctx.get::<dyn Store>().unwrap();
    let end_of_first_turn = minidsh_session::load(&*store, &session_id()).await.unwrap().seq();
    editor.prompt("Second").await;
    editor.close().await;
    editor.open_log().await.append(SessionRewind::new(end_of_first_turn)).await.unwrap();
    editor.updates.clear();

    editor.load().await;

    // Only the user's own prompt was not sent while the turn ran.
    assert_eq!(editor.updates[0]["content"]["text"], "First");
    assert_eq!(editor.updates[1..], first_turn);
}

#[tokio::test]
async fn a_closed_session_takes_no_prompt() {
    let mut editor = Editor::start([]).await;
    editor.close().await;
    assert_fails(&editor.prompt("Closed").await, "is not open");
}

#[tokio::test]
async fn a_session_that_cannot_be_opened_is_explained_and_harms_nothing() {
    let mut editor = Editor::start([say("Alive")]).await;
    let cwd = json!(editor.folder.path());
    let local = json!({"name": "m", "command": "m", "args": [], "env": []});
    let sse = json!({"type": "sse", "name": "m", "url": "http://127.0.0.1:1", "headers": []});

    let new_sessions = [
        (json!({"cwd": "here", "mcpServers": []}), "must be an absolute path"),
        (json!({"cwd": cwd, "mcpServers": [local, local]}), "two MCP servers are named"),
        (json!({"cwd": cwd, "mcpServers": [sse]}), "stdio or streamable HTTP"),
    ];
    for (params, expected) in new_sessions {
        assert_fails(&editor.request("session/new", params).await, expected);
    }
    for (id, expected) in [("../s", "is not a session id"), ("t", "there is no session t")] {
        let params = json!({"sessionId": id, "cwd": cwd, "mcpServers": []});
        assert_fails(&editor.request("session/load", params).await, expected);
    }

    assert_stops(&editor.prompt("Hi").await, "end_turn");
}

#[tokio::test]
async fn a_message_that_is_not_understood_harms_nothing() {
    let mut editor = Editor::start([say("Alive")]).await;

    let set_mode = json!({"sessionId": "s", "modeId": "m"});
    assert_fails(&editor.request("session/set_mode", set_mode).await, "Method not found");
    assert_fails(&editor.request("no/such", json!({})).await, "Method not found");
    editor.send_line("{not json").await;
    assert_fails(&editor.receive().await, "Parse error");
    editor.send(json!({"method": "session/cancel", "params": {"sessionId": "t"}})).await;

    assert_stops(&editor.prompt("Hi").await, "end_turn");
}

#[tokio::test]
async fn a_message_without_end_is_refused_by_its_size() {
    let endless = tokio::io::repeat(b'x');
    let open = async |_| Err("never asked".into());

    let served = minidsh_acp::serve_on(endless, tokio::io::sink(), open).await;

    let error = served.unwrap_err().to_string();
    assert!(error.contains("larger than 64 MiB"), "{error}");
}
