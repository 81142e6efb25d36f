//! What is sent, and what is made of the answer.

use super::GOOGLE;
use crate::{Endpoint, Google};
use minidsh_llm_api::{AsModel, LlmAdapter, Model, ModelConfig, StopReason, ToolChoice};
use minidsh_message::{Block, Content, Message, ToolCall, ToolSpec};
use minidsh_test_support::provider::{Answer, Provider};
use minidsh_test_support::streams::{self, sse};
use serde_json::{Value, json};

fn event(parts: Value, finish_reason: Option<&str>) -> Value {
    json!({"candidates": [{"content": {"parts": parts}, "finishReason": finish_reason}]})
}

#[tokio::test]
async fn a_reply_goes_back_with_each_signature_in_its_place() {
    let look = json!({"name": "look", "args": {"at": 1}});
    let stream = sse([
        event(json!([{"text": "Hmm.", "thought": true}, {"text": "Look"}]), None),
        event(json!([{"text": "ing."}, {"text": "", "thoughtSignature": "dGV4dA=="}]), None),
        event(
            json!([{"functionCall": look, "thoughtSignature": "Y2FsbA=="}, {"functionCall": look}]),
            Some("STOP"),
        ),
    ]);
    let mut reply = GOOGLE.read(stream).await.unwrap().message;
    reply.tool_calls[0].id = "a".into();
    reply.tool_calls[1].id = "b".into();
    let question = Content::from("What is in it?").with(Block::pdf("a.pdf", "JVBE"));
    let seen = Message::tool("a", Content::from("A cat.").with(Block::image("image/png", "AAAA")));
    let mut failed = Message::tool("b", "Too dark.");
    failed.is_error = true;

    let mut header = GOOGLE.header();
    header.system = "Be brief.".into();
    header.tools.push(ToolSpec::new("look", "Looks", json!({"type": "object"})).into());
    header.model.show_reasoning = true;
    header.model.reasoning_effort = Some("low".into());
    header.model.tool_choice = Some(ToolChoice::Tool("look".into()));
    header.model.output_schema = Some(json!({"type": "object"}));
    let body = GOOGLE.body(header, [Message::user(question), reply, seen, failed]).await;

    insta::assert_snapshot!(format!("{body:#}"));
}

#[tokio::test]
async fn the_key_is_in_a_header_and_the_model_in_the_route() {
    let provider = Provider::answering([streams::google(&Message::assistant("Hi").into())]);
    let adapter = Google::new(Endpoint::new(&provider.url).unwrap().with_key("secret"));
    let model = AsModel::new(adapter, ModelConfig::new("google", "models/gemini-x"));
    model.complete(&[Message::user("Hi")], &[]).await.unwrap();

    let seen = &provider.seen()[0];
    assert_eq!(seen.path, "/v1/models/gemini-x:streamGenerateContent?alt=sse");
    assert_eq!(seen.headers["x-goog-api-key"], "secret");
}

#[tokio::test]
async fn a_blocked_prompt_or_reply_is_a_refusal_that_says_why() {
    let cases = [
        (json!({"promptFeedback": {"blockReason": "JAILBREAK"}}), "[Refused: JAILBREAK]"),
        (event(json!([{"text": "Once"}]), Some("RECITATION")), "Once\n\n[Refused: RECITATION]"),
    ];
    for (event, expected) in cases {
        let reply = GOOGLE.read(sse([event])).await.unwrap();
        assert_eq!(reply.stop_reason, StopReason::Refusal);
        assert_eq!(reply.message.content, expected);
    }
}

#[tokio::test]
async fn a_malformed_call_is_worth_another_attempt() {
    let error =
        GOOGLE.read(sse([event(json!([]), Some("MALFORMED_FUNCTION_CALL"))])).await.unwrap_err();
    assert!(error.kind.is_transient(), "{error}");
}

#[tokio::test]
async fn thoughts_count_as_output_also_in_a_reply_that_is_one_document() {
    let mut whole = event(json!([{"text": "Seven."}]), Some("STOP"));
    whole["usageMetadata"] = json!({
        "promptTokenCount": 10, "cachedContentTokenCount": 4, "candidatesTokenCount": 2, "thoughtsTokenCount": 30,
    });
    let usage = GOOGLE.read(Answer::error(200, json!([whole]))).await.unwrap().usage;
    assert_eq!([usage.input_tokens, usage.cache_read_tokens, usage.output_tokens], [10, 4, 32]);
}

#[tokio::test]
async fn only_models_that_converse_are_listed() {
    let models = json!({"models": [
        {"name": "models/talks", "supportedGenerationMethods": ["generateContent"]},
        {"name": "models/embeds", "supportedGenerationMethods": ["embedContent"]},
    ]});
    let provider = Provider::answering([Answer::error(200, models)]);
    let offered = (GOOGLE.adapter)(&provider.url).offered_models().await.unwrap();
    assert_eq!(offered.unwrap(), ["talks"]);
}

#[tokio::test]
async fn before_gemini_3_the_media_of_results_follow_them_all() {
    let reply = ["a", "b"]
        .into_iter()
        .fold(Message::assistant(""), |reply, id| reply.with_call(ToolCall::parse(id, "look", "")));
    let seen =
        |id| Message::tool(id, Content::from("A cat.").with(Block::image("image/png", "AAAA")));
    let mut header = GOOGLE.header();
    header.model.name = "gemini-2.5-flash-lite".into();

    let body = GOOGLE.body(header, [Message::user("Look."), reply, seen("a"), seen("b")]).await;

    for (content, kind) in [(2, "functionResponse"), (3, "inlineData")] {
        let parts = body["contents"][content]["parts"].as_array().unwrap();
        assert!(parts.len() == 2 && parts.iter().all(|part| part[kind].is_object()), "{body}");
    }
}
