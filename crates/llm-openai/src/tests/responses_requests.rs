//! Responses: what is sent.

use super::{RESPONSES, endpoint_with_key_and_header, own_reply, with_tool};
use crate::Responses;
use crate::field::{list, text};
use minidsh_llm_api::ToolChoice;
use minidsh_message::{Block, Message};
use minidsh_test_support::provider::request_after_a_call;
use minidsh_test_support::streams::sse;
use serde_json::json;

fn reasoning(id: &str, encrypted: &str) -> Block {
    Block::reasoning("", json!({"type": "reasoning", "id": id, "encrypted_content": encrypted}))
}

fn about_message(id: &str) -> Block {
    Block::provider(json!({"type": "message", "id": id}))
}

/// Sends a reply of `blocks` back, and compares each item's type and id.
async fn check_items(blocks: Vec<Block>, expected: &[&str]) {
    let messages = [Message::user("go"), own_reply("responses", blocks)];
    let body = RESPONSES.body(RESPONSES.header(), messages).await;
    let items = list(&body["input"])[1..].iter();
    let items: Vec<String> =
        items.map(|item| format!("{}#{}", text(&item["type"]), text(&item["id"]))).collect();
    assert_eq!(items, expected);
}

#[tokio::test]
async fn settings_images_and_signed_reasoning() {
    let content = json!([{"type": "output_text", "text": "Looking."}]);
    let output = json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SIG"},
        {"type": "message", "id": "msg_1", "phase": "commentary", "content": content},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "look", "arguments": "{}"},
    ]);
    let answer = sse([json!({"type": "response.completed", "response": {"output": output}})]);
    let adapter = |url: &str| Responses::new(endpoint_with_key_and_header(url));
    let request = request_after_a_call(answer, adapter).await;
    insta::assert_snapshot!("request", request);
}

#[tokio::test]
async fn only_a_model_that_reasons_is_asked_for_its_reasoning() {
    for (model, asked) in [("gpt-5", true), ("gpt-4o", false), ("ft:gpt-4.1:team", false)] {
        let mut header = RESPONSES.header();
        header.model.name = model.into();
        assert_eq!(RESPONSES.body(header, []).await.get("include").is_some(), asked, "{model}");
    }
}

#[tokio::test]
async fn a_tool_choice_is_sent_only_with_tools() {
    let mut header = RESPONSES.header();
    header.model.tool_choice = Some(ToolChoice::Tool("look".into()));

    let with_tools = RESPONSES.body(with_tool(header.clone()), []).await;
    assert_eq!(with_tools["tool_choice"], json!({"type": "function", "name": "look"}));
    assert_eq!(RESPONSES.body(header, []).await.get("tool_choice"), None);
}

#[tokio::test]
async fn reasoning_that_led_to_nothing_is_left_out() {
    let blocks = vec![about_message("msg"), Block::text("Hi"), reasoning("rs", "SIG")];
    check_items(blocks, &["message#"]).await;
}

#[tokio::test]
async fn a_message_loses_its_id_with_its_reasoning() {
    let blocks = vec![reasoning("rs", ""), about_message("msg"), Block::text("Hi")];
    check_items(blocks, &["message#"]).await;
}

#[tokio::test]
async fn no_id_is_sent_twice() {
    let blocks = vec![reasoning("same", "SIG"), about_message("same"), Block::text("Hi")];
    check_items(blocks, &["reasoning#same", "message#"]).await;
}

#[tokio::test]
async fn the_providers_own_item_keeps_its_id() {
    let search = Block::provider(json!({"type": "web_search_call", "id": "ws"}));
    check_items(vec![search, Block::text("Hi")], &["web_search_call#ws", "message#"]).await;
}
