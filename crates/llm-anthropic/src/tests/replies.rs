//! Making a reply of blocks and their deltas.

use super::{ANTHROPIC, delta, start, stop};
use minidsh_llm_api::{Delta, ModelResponse, StopReason};
use minidsh_message::Block;
use minidsh_test_support::provider::Answer;
use minidsh_test_support::streams::sse;
use serde_json::{Value, json};

async fn read(events: impl IntoIterator<Item = Value>) -> ModelResponse {
    ANTHROPIC.read(sse(events)).await.unwrap()
}

fn call(input: Value) -> Value {
    json!({"type": "tool_use", "id": "c", "name": "look", "input": input})
}

#[tokio::test]
async fn all_but_the_signature_is_shown_as_it_comes() {
    let events = [
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Hmm."})),
        delta(0, json!({"type": "signature_delta", "signature": "SIG"})),
        start(1, json!({"type": "text", "text": "Look"})),
        delta(1, json!({"type": "text_delta", "text": "ing."})),
        start(2, call(json!({}))),
        delta(2, json!({"type": "input_json_delta", "partial_json": "{}"})),
        stop("tool_use"),
        json!({"type": "message_stop"}),
        delta(1, json!({"type": "text_delta", "text": "This comes after the end."})),
    ];
    let expected = [
        Delta::Reasoning("Hmm.".into()),
        Delta::Text("Look".into()),
        Delta::Text("ing.".into()),
        Delta::call(2, "look"),
        Delta::arguments(2, "{}"),
    ];
    assert_eq!(ANTHROPIC.deltas(sse(events)).await, expected);
}

#[tokio::test]
async fn stop_reasons() {
    let cases = [
        ("stop_sequence", StopReason::EndTurn),
        ("model_context_window_exceeded", StopReason::MaxTokens),
        ("refusal", StopReason::Refusal),
        ("pause_turn", StopReason::Paused),
    ];
    for (reason, expected) in cases {
        assert_eq!(read([stop(reason), stop("")]).await.stop_reason, expected, "{reason}");
    }
}

#[tokio::test]
async fn arguments_may_come_whole_with_the_start_of_a_call() {
    let reply = read([start(0, call(json!({"n": 1}))), stop("tool_use")]).await;
    assert_eq!(reply.message.tool_calls[0].arguments, json!({"n": 1}));
}

#[tokio::test]
async fn a_call_that_was_cut_off_before_its_arguments_is_broken() {
    let reply = read([start(0, call(json!({}))), stop("max_tokens")]).await;
    assert!(reply.message.tool_calls[0].raw_arguments.is_some());
}

#[tokio::test]
async fn a_server_call_is_kept_with_its_input_and_is_not_ours_to_run() {
    let reply = read([
        start(0, json!({"type": "server_tool_use", "id": "s", "input": {}})),
        delta(0, json!({"type": "input_json_delta", "partial_json": r#"{"q":1}"#})),
        stop("pause_turn"),
    ])
    .await;
    let kept = json!({"type": "server_tool_use", "id": "s", "input": {"q": 1}});
    assert_eq!(reply.message.blocks, [Block::provider(kept)]);
    assert_eq!(reply.message.tool_calls, []);
}

#[tokio::test]
async fn the_input_includes_what_was_cached_and_later_counts_replace_earlier_ones() {
    let first = json!({
        "input_tokens": 1,
        "cache_read_input_tokens": 20,
        "cache_creation_input_tokens": 300,
        "output_tokens": 1,
    });
    let mut last = stop("end_turn");
    last["usage"] = json!({"input_tokens": null, "output_tokens": 7});
    let usage =
        read([json!({"type": "message_start", "message": {"usage": first}}), last]).await.usage;

    assert_eq!(usage.input_tokens, 321);
    assert_eq!(usage.cache_read_tokens, 20);
    assert_eq!(usage.cache_write_tokens, 300);
    assert_eq!(usage.output_tokens, 7);
}

#[tokio::test]
async fn a_refusal_says_why() {
    let details =
        json!({"type": "refusal", "category": "cyber", "explanation": "It looks like malware."});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}});
    let reply = ANTHROPIC.read(sse([end])).await.unwrap();
    assert_eq!(reply.message.content, "[Refused: It looks like malware.]");
    assert_eq!(reply.stop_reason, StopReason::Refusal);
}

#[tokio::test]
async fn a_reply_that_broke_its_schema_is_no_reply() {
    let call = start(0, json!({"type": "tool_use", "id": "c", "name": "pay", "input": {}}));
    let error = ANTHROPIC.read(sse([call, stop("schema_enforcement_failed")])).await.unwrap_err();
    assert!(error.kind.is_transient(), "{error}");
}

#[tokio::test]
async fn a_reply_may_come_as_one_document() {
    let message = json!({
        "type": "message",
        "content": [
            {"type": "text", "text": "Looking."},
            {"type": "tool_use", "id": "c", "name": "look", "input": {"at": 1}},
        ],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 7, "output_tokens": 2},
    });
    let reply = ANTHROPIC.read(Answer::error(200, message)).await.unwrap();
    assert_eq!(reply.message.content, "Looking.");
    assert_eq!(reply.message.tool_calls[0].arguments, json!({"at": 1}));
    assert_eq!(reply.usage.total(), 9);
}
