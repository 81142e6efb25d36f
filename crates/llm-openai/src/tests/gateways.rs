//! What routers and gateways need, refuse, or do differently.

use super::{CHAT, RESPONSES, with_preset};
use crate::ChatCompletions;
use crate::field::list;
use minidsh_message::{Message, ToolCall};
use minidsh_test_support::provider::{Answer, Protocol};
use serde_json::json;

const OPENROUTER: Protocol<ChatCompletions> =
    Protocol { adapter: |url| with_preset(url, "openrouter"), ..CHAT };

#[tokio::test]
async fn claude_alone_gets_cache_marks_through_openrouter() {
    let messages = [
        Message::user("One"),
        Message::assistant("Yes"),
        Message::user("Two"),
        Message::assistant("").with_call(ToolCall::parse("c", "look", "")),
        Message::tool("c", "Seen"),
    ];
    for (model, expected) in [("anthropic/claude-sonnet-5.6", "x..x.x"), ("acme/large", "......")] {
        let mut header = OPENROUTER.header();
        header.system = "Be brief.".into();
        header.model.name = model.into();

        let body = OPENROUTER.body(header, messages.clone()).await;

        let mut marks = String::new();
        for message in list(&body["messages"]) {
            marks.push(if message["content"][0]["cache_control"].is_object() { 'x' } else { '.' });
        }
        assert_eq!(marks, expected, "{model}");
    }
}

#[tokio::test]
async fn a_refused_field_is_named_and_can_be_left_out() {
    let refusal = json!({"error": {"message": "Unsupported parameter: 'max_completion_tokens'"}});
    let error = CHAT.read(Answer::error(400, refusal)).await.unwrap_err();

    let mut header = CHAT.header();
    header.model.max_output_tokens = Some(9);
    header.model.left_out.push(error.refused_field.unwrap().into());
    let body = CHAT.body(header, [Message::user("Hi")]).await;

    assert_eq!(body["max_tokens"], 9);
    assert_eq!(body.get("max_completion_tokens"), None);
}

#[tokio::test]
async fn responses_asks_for_a_summary_unless_reasoning_is_off() {
    for (effort, expected) in
        [(None, json!({"summary": "auto"})), (Some("none"), json!({"effort": "none"}))]
    {
        let mut header = RESPONSES.header();
        header.model.show_reasoning = true;
        header.model.cache_key = Some("key".into());
        header.model.reasoning_effort = effort.map(String::from);

        let body = RESPONSES.body(header, [Message::user("Hi")]).await;

        assert_eq!(body["reasoning"], expected);
        assert_eq!(body["prompt_cache_key"], "key");
    }
}

#[tokio::test]
async fn a_reply_may_come_as_one_document() {
    let call = json!({"function": {"name": "look", "arguments": "{}"}});
    let message = json!({"content": "Looking.", "tool_calls": [call, call]});
    let completion = json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]});
    let reply = CHAT.read(Answer::error(200, completion)).await.unwrap();
    assert_eq!(reply.message.content, "Looking.");
    assert_eq!(reply.message.tool_calls.len(), 2);

    let item = json!({"type": "message", "content": [{"type": "output_text", "text": "Seven."}]});
    let response = json!({"status": "completed", "error": null, "output": [item]});
    let reply = RESPONSES.read(Answer::error(200, response)).await.unwrap();
    assert_eq!(reply.message.content, "Seven.");
}
