//! Responses: making a reply of items and their deltas.

use super::RESPONSES;
use minidsh_llm_api::{Delta, ErrorKind, ModelResponse, StopReason};
use minidsh_message::Block;
use minidsh_test_support::streams::sse;
use serde_json::{Value, json};

/// The reply for a stream that has only its last event.
async fn read_response(response: Value) -> ModelResponse {
    RESPONSES.read(sse([completed(response)])).await.unwrap()
}

fn completed(response: Value) -> Value {
    json!({"type": "response.completed", "response": response})
}

fn message(text: &str) -> Value {
    json!({"type": "message", "id": "msg", "content": [{"type": "output_text", "text": text}]})
}

fn done(index: u64, text: &str) -> Value {
    json!({"type": "response.output_item.done", "output_index": index, "item": message(text)})
}

#[tokio::test]
async fn reasoning_text_and_calls_are_shown_as_they_come() {
    let call = json!({"type": "function_call", "call_id": "c", "name": "look"});
    let events = [
        json!({"type": "response.reasoning_summary_text.delta", "delta": "Hmm."}),
        json!({"type": "response.output_text.delta", "output_index": 1, "delta": "Looking."}),
        json!({"type": "response.output_item.added", "output_index": 2, "item": call}),
        json!({"type": "response.function_call_arguments.delta", "delta": "{}"}),
        json!({"type": "response.output_item.done", "output_index": 2, "item": call}),
        completed(json!({})),
    ];
    let expected = [
        Delta::Reasoning("Hmm.".into()),
        Delta::Text("Looking.".into()),
        Delta::call(2, "look"),
        Delta::arguments(2, "{}"),
    ];
    assert_eq!(RESPONSES.deltas(sse(events)).await, expected);
}

#[tokio::test]
async fn items_that_are_never_done_keep_their_deltas_even_without_indices() {
    let call = json!({"type": "function_call", "call_id": "c", "name": "look"});
    let events = [
        json!({"type": "response.output_item.added", "item": message("")}),
        json!({"type": "response.output_text.delta", "delta": "Looking."}),
        json!({"type": "response.output_item.added", "item": call}),
        json!({"type": "response.function_call_arguments.delta", "delta": "{\"at\""}),
        json!({"type": "response.incomplete", "response": {"status": "incomplete"}}),
    ];
    let reply = RESPONSES.read(sse(events)).await.unwrap();

    assert_eq!(reply.message.content, "Looking.");
    assert_eq!(reply.message.tool_calls[0].raw_arguments.as_deref(), Some("{\"at\""));
    assert_eq!(reply.stop_reason, StopReason::MaxTokens);
}

#[tokio::test]
async fn the_last_events_items_count_unless_it_lacks_some() {
    let cases = [(json!([message("A"), message("B")]), "AB"), (json!([message("B")]), "ab")];
    for (output, expected) in cases {
        let events = [done(0, "a"), done(1, "b"), completed(json!({"output": output}))];
        assert_eq!(RESPONSES.read(sse(events)).await.unwrap().message.content, expected);
    }
}

#[tokio::test]
async fn a_refusal_is_a_part_of_a_message_or_the_reason_for_an_early_end() {
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    let declined = read_response(json!({"output": [refusal]})).await;
    assert_eq!(declined.message.content, "No.");
    assert_eq!(declined.stop_reason, StopReason::Refusal);

    let filtered = read_response(json!({"incomplete_details": {"reason": "content_filter"}})).await;
    assert_eq!(filtered.stop_reason, StopReason::Refusal);
}

#[tokio::test]
async fn a_failed_response_is_a_typed_error() {
    let error = json!({"code": "context_length_exceeded", "message": "too long"});
    let failed = json!({"type": "response.failed", "response": {"error": error}});
    assert_eq!(RESPONSES.read(sse([failed])).await.unwrap_err().kind, ErrorKind::ContextOverflow);
}

#[tokio::test]
async fn the_summaries_of_reasoning_are_its_text() {
    let item = json!({
        "type": "reasoning",
        "id": "rs",
        "summary": [{"text": "One."}, {"text": "Two."}],
        "encrypted_content": "SIG",
    });
    let reply = read_response(json!({"output": [item]})).await;
    assert_eq!(reply.message.blocks, [Block::reasoning("One.\n\nTwo.", item)]);
}

#[tokio::test]
async fn an_unknown_item_is_kept_whole_and_a_plain_message_as_its_text() {
    let search = json!({"type": "web_search_call", "id": "ws"});
    let reply = read_response(json!({"output": [search, message("Found.")]})).await;
    assert_eq!(reply.message.blocks, [Block::provider(search), Block::text("Found.")]);
}

#[tokio::test]
async fn cached_tokens_are_counted() {
    let details = json!({"cached_tokens": 4, "cache_write_tokens": 5});
    let usage = read_response(json!({"usage": {"input_tokens_details": details}})).await.usage;
    assert_eq!(usage.cache_read_tokens, 4);
    assert_eq!(usage.cache_write_tokens, 5);
}
