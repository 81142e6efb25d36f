//! Replies written out as each protocol streams them.

use minidsh_llm_api::{ModelResponse, StopReason};
use minidsh_message::{Message, ToolCall};
use serde_json::{Value, json};

/// Server-sent events.
pub fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// One chunk of Chat Completions.
pub fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
}

/// A Chat Completions answer.
pub fn chat_says(text: &str) -> String {
    chat(&Message::assistant(text).into())
}

/// A Chat Completions reply with one call.
pub fn chat_calls(name: &str, arguments: Value) -> String {
    chat(&Message::assistant("").with_call(ToolCall::new("c", name, arguments)).into())
}

fn pieces(text: &str) -> Vec<String> {
    Vec::from_iter(text.chars()).chunks(5).map(String::from_iter).collect()
}

fn arguments(call: &ToolCall) -> String {
    call.raw_arguments.clone().unwrap_or_else(|| call.arguments.to_string())
}

fn stop(reply: &ModelResponse, [end, tools, length]: [&'static str; 3]) -> &'static str {
    match reply.stop_reason {
        StopReason::ToolUse => tools,
        StopReason::MaxTokens => length,
        _ => end,
    }
}

/// As Chat Completions streams it.
pub fn chat(reply: &ModelResponse) -> String {
    let mut events = Vec::from_iter(
        pieces(&reply.message.content)
            .into_iter()
            .map(|text| chunk(json!({"content": text}), None)),
    );
    for (index, call) in reply.message.tool_calls.iter().enumerate() {
        events.push(chunk(json!({"tool_calls": [{"index": index, "id": call.id, "function": {"name": call.name}}]}), None));
        let fragment = |more| {
            chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": more}}]}), None)
        };
        events.extend(pieces(&arguments(call)).into_iter().map(fragment));
    }
    events.push(chunk(json!({}), Some(stop(reply, ["stop", "tool_calls", "length"]))));
    events.push(json!({"choices": [], "usage": {"prompt_tokens": reply.usage.input_tokens, "completion_tokens": reply.usage.output_tokens}}));
    sse(events) + "data: [DONE]\n\n"
}

/// As Anthropic's Messages streams it.
pub fn anthropic(reply: &ModelResponse) -> String {
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": reply.usage.input_tokens, "output_tokens": 1}}}),
    ];
    let text =
        (json!({"type": "text", "text": ""}), "text_delta", "text", reply.message.content.clone());
    let calls = reply.message.tool_calls.iter().map(|call| {
        (
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}),
            "input_json_delta",
            "partial_json",
            arguments(call),
        )
    });
    for (index, (block, kind, field, whole)) in [text].into_iter().chain(calls).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        let delta = |more| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: more}});
        events.extend(pieces(&whole).into_iter().map(delta));
    }
    let delta = json!({"stop_reason": stop(reply, ["end_turn", "tool_use", "max_tokens"])});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": reply.usage.output_tokens}}));
    sse(events.into_iter().chain([json!({"type": "message_stop"})]))
}

/// As Responses streams it.
pub fn responses(reply: &ModelResponse) -> String {
    let delta =
        |more| json!({"type": "response.output_text.delta", "output_index": 0, "delta": more});
    let mut events = Vec::from_iter(pieces(&reply.message.content).into_iter().map(delta));
    let text = json!({"type": "message", "id": "msg", "content": [{"type": "output_text", "text": reply.message.content}]});
    let calls = reply.message.tool_calls.iter().map(|c| json!({"type": "function_call", "call_id": c.id, "name": c.name, "arguments": arguments(c)}));
    let done = |(index, item)| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    events.extend([text].into_iter().chain(calls).enumerate().map(done));
    let status = stop(reply, ["completed", "completed", "incomplete"]);
    events.push(json!({"type": format!("response.{status}"), "response": {"status": status, "output": [], "usage": reply.usage}}));
    sse(events)
}
