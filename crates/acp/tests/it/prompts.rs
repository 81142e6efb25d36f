//! What a prompt brings to the model, and how it ends.

use crate::editor::{Editor, assert_fails, assert_stops};
use crate::script::{Waiting, call, say};
use minidsh_llm::Scripted;
use minidsh_llm_api::{ErrorKind, ModelError, ModelResponse, StopReason, Usage};
use minidsh_message::{Block, Message};
use minidsh_tools_api::ToolsContext;
use serde_json::json;

fn reply_that_ends_with(reason: StopReason) -> Scripted {
    ModelResponse::new(Message::assistant("Well"), reason, Usage::default()).into()
}

#[tokio::test]
async fn attachments_reach_the_model() {
    let mut editor = Editor::start([say("Seen")]).await;
    let prompt = json!([
        {"type": "text", "text": "See "},
        {"type": "resource_link", "name": "a", "uri": "file:///a"},
        {"type": "resource", "resource": {"uri": "file:///b", "text": "bee"}},
        {"type": "resource", "resource": {"uri": "file:///c", "mimeType": "image/gif", "blob": "CCCC"}},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    ]);

    let params = json!({"sessionId": "s", "prompt": prompt});
    assert_stops(&editor.request("session/prompt", params).await, "end_turn");

    let message = &editor.model.calls()[0].messages[0];
    assert_eq!(message.content, "See [a](file:///a)\n\nfile:///b\n```\nbee\n```\n\n");
    let images = [Block::image("image/gif", "CCCC"), Block::image("image/png", "AAAA")];
    assert!(message.blocks.ends_with(&images), "{:?}", message.blocks);
}

#[tokio::test]
async fn a_reply_that_is_cut_off_is_explained() {
    let mut editor = Editor::start([reply_that_ends_with(StopReason::MaxTokens)]).await;

    assert_stops(&editor.prompt("Hi").await, "max_tokens");

    let story = [
        "agent_message_chunk: Well",
        "agent_message_chunk: Stopped: the model's output limit cut off its answer.",
    ];
    assert_eq!(editor.take_story(), story);
}

#[tokio::test]
async fn a_refusal_needs_no_words_of_ours() {
    let mut editor = Editor::start([reply_that_ends_with(StopReason::Refusal)]).await;
    assert_stops(&editor.prompt("Hi").await, "refusal");
    assert_eq!(editor.take_story(), ["agent_message_chunk: Well"]);
}

#[tokio::test]
async fn the_step_limit_is_the_protocols_limit_on_requests() {
    let endless_calls = (0..9).map(|n| call("no_such_tool", json!({"n": n})));
    let mut editor = Editor::start(endless_calls).await;
    assert_stops(&editor.prompt("Hi").await, "max_turn_requests");
}

#[tokio::test]
async fn a_failed_turn_is_an_error_that_gives_the_cause() {
    let mut editor = Editor::start([ModelError::new(ErrorKind::Quota, "pay up").into()]).await;
    let response = editor.prompt("Hi").await;
    assert_fails(&response, "quota is used up: pay up");
    assert_eq!(response["error"]["code"], -32603);
}

#[tokio::test]
async fn a_tool_that_waits_ends_the_prompt_and_not_the_turn() {
    let mut editor = Editor::start([call("custom", json!({}))]).await;
    editor.ctx.add_tool(Waiting);

    let question = editor.prompt("Wait").await;
    assert_stops(&editor.choose(&question, "allow").await, "end_turn");

    assert_eq!(
        editor.take_story().last().unwrap(),
        "agent_message_chunk: A tool waits for something outside. A new prompt interrupts it."
    );
    editor.close().await;
    assert!(editor.open_log().await.state().turn().is_some(), "the turn has ended");
}

#[tokio::test]
async fn a_bad_prompt_is_explained_and_harms_nothing() {
    let mut editor = Editor::start([say("Alive")]).await;
    let audio = json!({"type": "audio", "mimeType": "audio/wav", "data": ""});
    let archive = json!({"type": "resource", "resource": {"uri": "file:///a.zip", "blob": ""}});
    let cases = [
        (json!({"sessionId": "t", "prompt": []}), "is not open"),
        (json!({"sessionId": "s", "prompt": []}), "the input is empty"),
        (json!({"sessionId": "s", "prompt": [audio]}), "audio cannot be sent"),
        (json!({"sessionId": "s", "prompt": [archive]}), "file:///a.zip cannot be sent"),
        (json!({}), "Invalid params"),
    ];
    for (params, expected) in cases {
        let response = editor.request("session/prompt", params).await;
        assert_fails(&response, expected);
        assert_eq!(response["error"]["code"], -32602, "{expected}");
    }
    assert_stops(&editor.prompt("Hi").await, "end_turn");
}
