//! Chat Completions: the many ways in which servers stream a reply.

use super::CHAT;
use minidsh_llm_api::{Delta, ErrorKind, ModelResponse, StopReason, Usage};
use minidsh_message::Block;
use minidsh_test_support::streams::{chunk, sse};
use serde_json::{Value, json};

/// The reply for these deltas, followed by the finish reason `stop`.
async fn read(deltas: impl IntoIterator<Item = Value>) -> ModelResponse {
    let mut events: Vec<Value> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
    events.push(chunk(json!({}), Some("stop")));
    CHAT.read(sse(events)).await.unwrap()
}

fn fragment(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    json!({"tool_calls": [{"index": index, "id": id, "function": function}]})
}

async fn check_calls<const N: usize>(fragments: [Value; N], expected: &[&str]) {
    let reply = read(fragments).await;
    let calls = reply.message.tool_calls.iter();
    let calls: Vec<String> =
        calls.map(|call| format!("{}:{} {}", call.id, call.name, call.arguments)).collect();
    assert_eq!(calls, expected);
    assert_eq!(reply.stop_reason, StopReason::ToolUse);
}

#[tokio::test]
async fn reasoning_text_and_calls_are_shown_as_they_come() {
    let events = [
        chunk(json!({"reasoning": "Hmm.", "content": ""}), None),
        chunk(json!({"content": "Looking."}), None),
        chunk(fragment(Some(7), "c", "look", ""), None),
        chunk(fragment(Some(7), "c", "look", "{}"), Some("tool_calls")),
    ];
    let expected = [
        Delta::Reasoning("Hmm.".into()),
        Delta::Text("Looking.".into()),
        Delta::call(0, "look"),
        Delta::arguments(0, "{}"),
    ];
    assert_eq!(CHAT.deltas(sse(events)).await, expected);
}

#[tokio::test]
async fn calls_with_neither_index_nor_id_are_told_apart_by_their_names() {
    let fragments = [
        fragment(None, "", "a", r#"{"n":1}"#),
        fragment(None, "", "b", r#"{"n":"#),
        fragment(None, "", "", "2}"),
    ];
    check_calls(fragments, &[r#":a {"n":1}"#, r#":b {"n":2}"#]).await;
}

#[tokio::test]
async fn a_server_may_repeat_one_index_and_one_id_and_each_name() {
    let fragments = [
        fragment(Some(0), "x", "a", r#"{"n":1}"#),
        fragment(Some(0), "x", "b", r#"{"n":"#),
        fragment(Some(0), "x", "b", "2}"),
        fragment(Some(0), "x", "b", ""),
    ];
    check_calls(fragments, &[r#"x:a {"n":1}"#, r#"x:b {"n":2}"#]).await;
}

#[tokio::test]
async fn mixed_calls_at_one_index_are_told_apart_by_their_ids() {
    let fragments = [
        fragment(Some(0), "x", "a", r#"{"n":"#),
        fragment(Some(0), "y", "b", r#"{"n":"#),
        fragment(Some(0), "x", "", "1}"),
        fragment(Some(0), "y", "", "2}"),
    ];
    check_calls(fragments, &[r#"x:a {"n":1}"#, r#"y:b {"n":2}"#]).await;
}

#[tokio::test]
async fn mixed_calls_whose_ids_keep_changing_are_told_apart_by_their_indices() {
    let fragments = [
        fragment(Some(3), "x", "a", r#"{"n":"#),
        fragment(Some(9), "y", "b", r#"{"n":"#),
        fragment(Some(3), "p", "", "1}"),
        fragment(Some(9), "q", "", "2}"),
    ];
    check_calls(fragments, &[r#"x:a {"n":1}"#, r#"y:b {"n":2}"#]).await;
}

#[tokio::test]
async fn a_nested_object_begins_no_new_call() {
    let fragments = [fragment(None, "", "a", r#"{"n":"#), fragment(None, "", "a", r#"{"m":1}}"#)];
    check_calls(fragments, &[r#":a {"n":{"m":1}}"#]).await;
}

#[tokio::test]
async fn a_name_may_come_in_pieces_and_an_empty_call_is_none() {
    let fragments = [
        fragment(Some(0), "x", "lo", ""),
        fragment(Some(0), "", "ok", "{}"),
        fragment(Some(1), "y", "", ""),
    ];
    check_calls(fragments, &["x:look {}"]).await;
}

#[tokio::test]
async fn arguments_may_come_as_an_object_and_with_a_signature() {
    let signature = json!({"google": {"thought_signature": "SIG"}});
    let function = json!({"name": "a", "arguments": {"n": 1}});
    let reply =
        read([json!({"tool_calls": [{"function": function, "extra_content": signature}]})]).await;

    assert_eq!(reply.message.tool_calls[0].arguments, json!({"n": 1}));
    assert_eq!(reply.message.blocks, [Block::call(json!({"extra_content": signature}))]);
}

#[tokio::test]
async fn endless_calls_are_an_error() {
    let events = (0..=2048).map(|index| chunk(fragment(Some(index), "", "a", ""), None));
    let error = CHAT.read(sse(events)).await.unwrap_err();
    assert_eq!(error.message, "the reply has more than 2048 tool calls");
}

#[tokio::test]
async fn a_call_that_the_output_limit_cut_off_is_broken() {
    let events = [chunk(fragment(Some(0), "c", "wipe", ""), Some("length"))];
    let reply = CHAT.read(sse(events)).await.unwrap();
    assert!(reply.message.tool_calls[0].raw_arguments.is_some());
}

#[tokio::test]
async fn a_call_that_a_filter_stopped_is_dropped() {
    let finish = "content_filter: PROHIBITED_CONTENT";
    let events = [chunk(fragment(Some(0), "c", "wipe", ""), Some(finish))];
    let reply = CHAT.read(sse(events)).await.unwrap();
    assert_eq!(reply.stop_reason, StopReason::Refusal);
    assert_eq!(reply.message.tool_calls, []);
}

#[tokio::test]
async fn a_refusal_holds_whatever_the_finish_reason() {
    let reply = read([json!({"refusal": "No."})]).await;
    assert_eq!(reply.message.content, "No.");
    assert_eq!(reply.stop_reason, StopReason::Refusal);
}

#[tokio::test]
async fn finish_reasons() {
    let cases: [(&[&str], _); 5] = [
        (&["eos"], Ok(StopReason::EndTurn)),
        (&["model_length"], Ok(StopReason::MaxTokens)),
        (&["length", "stop"], Ok(StopReason::MaxTokens)),
        (&["insufficient_system_resource"], Err(ErrorKind::Overloaded)),
        (&["function_call_filter: MALFORMED_FUNCTION_CALL"], Err(ErrorKind::Overloaded)),
    ];
    for (reasons, expected) in cases {
        let events = reasons.iter().map(|reason| chunk(json!({}), Some(reason)));
        let ending = match CHAT.read(sse(events)).await {
            Ok(reply) => Ok(reply.stop_reason),
            Err(error) => Err(error.kind),
        };
        assert_eq!(ending, expected, "{reasons:?}");
    }
}

#[tokio::test]
async fn done_stands_in_for_a_finish_reason_only_if_something_was_said() {
    let done = "data: [DONE]\n\n".to_owned();
    let reply = CHAT.read(sse([chunk(json!({"content": "Hi"}), None)]) + &done).await;
    assert_eq!(reply.unwrap().stop_reason, StopReason::EndTurn);
    assert_eq!(CHAT.read(done).await.unwrap_err().kind, ErrorKind::Transport);
}

#[tokio::test]
async fn only_the_first_choice_is_read_and_it_may_hold_an_error() {
    let second = json!({"choices": [{"index": 1, "delta": {"content": "other"}}]});
    let reply = CHAT.read(sse([second, chunk(json!({"content": "Hi"}), Some("stop"))])).await;
    assert_eq!(reply.unwrap().message.content, "Hi");

    let failed = json!({"choices": [{"error": {"code": 429, "message": "no"}}]});
    assert_eq!(CHAT.read(sse([failed])).await.unwrap_err().kind, ErrorKind::RateLimit);
}

#[tokio::test]
async fn reasoning_is_kept_with_the_field_that_it_came_in() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]});
    let cases = [
        ("reasoning", json!({"reasoning": "hm", "content": "yes"})),
        (
            "reasoning_content",
            json!({"reasoning_content": "hm", "reasoning": "hm", "content": "yes"}),
        ),
        ("thinking", json!({"content": [thinking, {"type": "text", "text": "yes"}]})),
    ];
    for (field, delta) in cases {
        let expected = [Block::reasoning("hm", json!({"field": field})), Block::text("yes")];
        assert_eq!(read([delta]).await.message.blocks, expected);
    }
}

#[tokio::test]
async fn signed_and_encrypted_details_are_not_joined_to_the_next() {
    let details = json!([
        {"type": "reasoning.text", "text": "a", "signature": "A"},
        {"type": "reasoning.text", "text": "b"},
        {"type": "reasoning.text", "text": "c", "index": 1},
        {"type": "reasoning.encrypted", "data": "D"},
        {"type": "reasoning.encrypted", "data": "E"},
    ]);
    let delta = json!({"reasoning_details": details});
    assert_eq!(read([delta.clone()]).await.message.blocks, [Block::reasoning("", delta)]);
}

#[tokio::test]
async fn usage_is_read_in_each_services_form() {
    let usage = |output, cache_read, cache_write| {
        let mut usage = Usage::new(10, output);
        usage.cache_read_tokens = cache_read;
        usage.cache_write_tokens = cache_write;
        usage
    };
    let cases = [
        (
            json!({"total_tokens": 19, "prompt_tokens_details": {"cached_tokens": 4}}),
            usage(9, 4, 0),
        ),
        (json!({"total_tokens": 19, "prompt_tokens_details": {"audio_tokens": 7}}), usage(2, 0, 0)),
        (json!({"prompt_cache_hit_tokens": 4}), usage(2, 4, 0)),
        (json!({"prompt_tokens_details": {"cache_write_tokens": 5}}), usage(2, 0, 5)),
        (json!({"cache_read_input_tokens": 4, "cache_creation_input_tokens": 5}), usage(2, 4, 5)),
    ];
    for (mut reported, expected) in cases {
        reported["prompt_tokens"] = 10.into();
        reported["completion_tokens"] = 2.into();
        for event in [json!({"usage": reported}), json!({"x_groq": {"usage": reported}})] {
            let reply = CHAT.read(sse([chunk(json!({}), Some("stop")), event.clone()])).await;
            assert_eq!(reply.unwrap().usage, expected, "{event}");
        }
    }
}
