//! Chat Completions: what is sent, and what each preset changes in it.

use super::{CHAT, MISTRAL, endpoint_with_key_and_header, own_reply, with_preset, with_tool};
use crate::ChatCompletions;
use crate::field::{list, text};
use minidsh_llm_api::ToolChoice;
use minidsh_message::{Block, Message, ToolCall};
use minidsh_test_support::provider::{Protocol, request_after_a_call};
use minidsh_test_support::streams::{chunk, sse};
use serde_json::{Value, json};

type Chat = Protocol<ChatCompletions>;

const DEEPSEEK: Chat = Protocol { adapter: |url| with_preset(url, "deepseek"), ..CHAT };
const GEMINI: Chat = Protocol { adapter: |url| with_preset(url, "gemini"), ..CHAT };
const GROQ: Chat = Protocol { adapter: |url| with_preset(url, "groq"), ..CHAT };

/// `reply` as `service` gets it back.
async fn sent_back(service: Chat, reply: Message) -> Value {
    let mut body = service.body(service.header(), [Message::user("go"), reply]).await;
    body["messages"][1].take()
}

fn roles(body: &Value) -> Vec<&str> {
    list(&body["messages"]).iter().map(|message| text(&message["role"])).collect()
}

fn with_two_calls(reply: Message) -> Message {
    reply.with_call(ToolCall::parse("a", "look", "")).with_call(ToolCall::parse("b", "look", ""))
}

fn reasoned_in(field: &str) -> Message {
    own_reply("chat", vec![Block::reasoning("hm", json!({"field": field})), Block::text("yes")])
}

#[tokio::test]
async fn settings_images_and_signed_reasoning() {
    let detail = |piece: Value| {
        chunk(json!({"reasoning": piece["text"], "reasoning_details": [piece]}), None)
    };
    let call = json!({"id": "c1", "function": {"name": "look", "arguments": "{}"}});
    let answer = sse([
        detail(json!({"type": "reasoning.text", "index": 0, "text": "Let me "})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "see.", "signature": "SIG"})),
        chunk(json!({"tool_calls": [call]}), Some("tool_calls")),
    ]);
    let adapter = |url: &str| ChatCompletions::new(endpoint_with_key_and_header(url));
    let request = request_after_a_call(answer, adapter).await;
    insta::assert_snapshot!("request", request);
}

#[tokio::test]
async fn a_tool_choice_is_sent_only_with_tools() {
    let mut header = CHAT.header();
    header.model.tool_choice = Some(ToolChoice::Tool("look".into()));

    let with_tools = CHAT.body(with_tool(header.clone()), []).await;
    assert_eq!(
        with_tools["tool_choice"],
        json!({"type": "function", "function": {"name": "look"}})
    );
    let without = CHAT.body(header, []).await;
    assert_eq!(without.get("tool_choice"), None);
    assert_eq!(without.get("tools"), None);
}

#[tokio::test]
async fn the_prompt_asks_for_a_schema_that_the_service_cannot_enforce() {
    let mut header = CHAT.header();
    header.model.output_schema = Some(json!({"type": "object"}));
    let cases = [
        ("groq", GROQ, header.clone(), "json_schema", false),
        ("groq with tools", GROQ, with_tool(header.clone()), "", true),
        ("deepseek", DEEPSEEK, header, "json_object", true),
    ];
    for (name, service, header, format, in_prompt) in cases {
        let body = service.body(header, []).await;
        assert_eq!(text(&body["response_format"]["type"]), format, "{name}");
        let first = text(&body["messages"][0]["content"]);
        assert_eq!(first.ends_with(r#"this schema: {"type":"object"}"#), in_prompt, "{name}");
    }
}

#[tokio::test]
async fn mistral_gets_only_the_fields_that_it_knows() {
    let mut header = MISTRAL.header();
    header.model.max_output_tokens = Some(99);
    let body = MISTRAL.body(header, []).await;
    let fields: Vec<&String> = body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["model", "stream", "max_tokens", "messages"]);
}

#[tokio::test]
async fn the_roles_alternate_for_mistral_even_behind_a_router() {
    let messages = [Message::user("one"), Message::assistant(" "), Message::user("two")];
    let mut header = CHAT.header();
    assert_eq!(roles(&CHAT.body(header.clone(), messages.clone()).await), ["user", "user"]);

    header.model.name = "mistralai/small".into();
    let body = CHAT.body(header, messages).await;
    assert_eq!(roles(&body), ["user", "assistant", "user"]);
    assert_eq!(body["messages"][1]["content"], "Noted.");
}

#[tokio::test]
async fn the_image_of_a_result_waits_for_the_last_result() {
    let messages = [
        Message::user("go"),
        with_two_calls(Message::assistant("")),
        Message::tool("a", vec![Block::image("image/png", "AAAA")]),
        Message::tool("b", "Nothing."),
    ];
    let body = CHAT.body(CHAT.header(), messages).await;
    assert_eq!(roles(&body), ["user", "assistant", "tool", "tool", "user"]);
    assert_eq!(body["messages"][4]["content"][0]["text"], "From the tool call a:");
}

#[tokio::test]
async fn reasoning_goes_back_in_the_form_that_it_came_in() {
    for field in ["reasoning", "reasoning_content"] {
        assert_eq!(sent_back(CHAT, reasoned_in(field)).await[field], "hm", "{field}");
    }
    let parts = json!([
        {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]},
        {"type": "text", "text": "yes"},
    ]);
    assert_eq!(sent_back(MISTRAL, reasoned_in("thinking")).await["content"], parts);
}

#[tokio::test]
async fn groq_gets_no_reasoning_back() {
    let sent = sent_back(GROQ, reasoned_in("reasoning")).await;
    assert_eq!(sent, json!({"role": "assistant", "content": "yes"}));
}

#[tokio::test]
async fn deepseek_gets_the_field_for_reasoning_in_every_reply() {
    let own = sent_back(DEEPSEEK, reasoned_in("reasoning_content")).await;
    assert_eq!(own["reasoning_content"], "hm");
    let foreign = sent_back(DEEPSEEK, Message::assistant("yes")).await;
    assert_eq!(foreign["reasoning_content"], "");
}

#[tokio::test]
async fn gemini_gets_its_signature_or_a_stand_in_on_the_first_call() {
    let signed = Block::call(json!({"extra_content": {"google": {"thought_signature": "SIG"}}}));
    let cases = [
        (own_reply("chat", vec![signed.clone()]), "SIG"),
        (own_reply("another", vec![signed]), "skip_thought_signature_validator"),
    ];
    for (reply, signature) in cases {
        let sent = sent_back(GEMINI, with_two_calls(reply)).await;
        let calls = &sent["tool_calls"];
        assert_eq!(calls[0]["extra_content"]["google"]["thought_signature"], signature);
        assert_eq!(calls[1].get("extra_content"), None, "after {signature}");
    }
}
