//! Replies written out as each protocol streams them.

use minidsh_llm_api::{ModelResponse, StopReason};
use minidsh_message::{Message, ToolCall};
use serde_json::{Value, json};

/// How much of a text or of a call's arguments one event has.
const PIECE_CHARS: usize = 5;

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
    let call = ToolCall::new("c", name, arguments);
    chat(&Message::assistant("").with_call(call).into())
}

/// As Chat Completions streams it.
pub fn chat(reply: &ModelResponse) -> String {
    let mut events = Vec::new();
    for piece in pieces(&reply.message.content) {
        events.push(chunk(json!({"content": piece}), None));
    }
    for (index, call) in reply.message.tool_calls.iter().enumerate() {
        let start = json!({"index": index, "id": call.id, "function": {"name": call.name}});
        events.push(chunk(json!({"tool_calls": [start]}), None));
        for piece in pieces(&arguments(call)) {
            let fragment = json!({"index": index, "function": {"arguments": piece}});
            events.push(chunk(json!({"tool_calls": [fragment]}), None));
        }
    }

    let finish = match reply.stop_reason {
        StopReason::ToolUse => "tool_calls",
        StopReason::MaxTokens => "length",
        _ => "stop",
    };
    events.push(chunk(json!({}), Some(finish)));
    let usage = json!({
        "prompt_tokens": reply.usage.input_tokens,
        "completion_tokens": reply.usage.output_tokens,
    });
    events.push(json!({"choices": [], "usage": usage}));
    sse(events) + "data: [DONE]\n\n"
}

/// As Anthropic's Messages streams it.
pub fn anthropic(reply: &ModelResponse) -> String {
    let usage = json!({"input_tokens": reply.usage.input_tokens, "output_tokens": 1});
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    events.push(block_start(0, json!({"type": "text", "text": ""})));
    for piece in pieces(&reply.message.content) {
        events.push(block_delta(0, json!({"type": "text_delta", "text": piece})));
    }
    for (index, call) in (1..).zip(&reply.message.tool_calls) {
        let block = json!({"type": "tool_use", "id": call.id, "name": call.name, "input": {}});
        events.push(block_start(index, block));
        for piece in pieces(&arguments(call)) {
            events.push(block_delta(
                index,
                json!({"type": "input_json_delta", "partial_json": piece}),
            ));
        }
    }

    let stop_reason = match reply.stop_reason {
        StopReason::ToolUse => "tool_use",
        StopReason::MaxTokens => "max_tokens",
        _ => "end_turn",
    };
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason},
        "usage": {"output_tokens": reply.usage.output_tokens},
    }));
    events.push(json!({"type": "message_stop"}));
    sse(events)
}

/// As Gemini streams it.
pub fn google(reply: &ModelResponse) -> String {
    let with_parts = |parts: Value| json!({"candidates": [{"content": {"parts": parts}}]});
    let mut events = Vec::new();
    for piece in pieces(&reply.message.content) {
        events.push(with_parts(json!([{"text": piece}])));
    }
    for call in &reply.message.tool_calls {
        // Arguments that are no object can only come as some other value.
        let args = call.raw_arguments.as_deref().map_or(call.arguments.clone(), Value::from);
        events.push(with_parts(
            json!([{"functionCall": {"id": call.id, "name": call.name, "args": args}}]),
        ));
    }
    let reason = if reply.stop_reason == StopReason::MaxTokens { "MAX_TOKENS" } else { "STOP" };
    events.push(json!({
        "candidates": [{"finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": reply.usage.input_tokens,
            "candidatesTokenCount": reply.usage.output_tokens,
        },
    }));
    sse(events)
}

fn block_start(index: usize, block: Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn block_delta(index: usize, delta: Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

/// As Responses streams it.
pub fn responses(reply: &ModelResponse) -> String {
    let mut events = Vec::new();
    for piece in pieces(&reply.message.content) {
        events
            .push(json!({"type": "response.output_text.delta", "output_index": 0, "delta": piece}));
    }
    let text = json!({"type": "output_text", "text": reply.message.content});
    events.push(item_done(0, json!({"type": "message", "id": "msg", "content": [text]})));
    for (index, call) in (1..).zip(&reply.message.tool_calls) {
        let item = json!({
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": arguments(call),
        });
        events.push(item_done(index, item));
    }

    let status = match reply.stop_reason {
        StopReason::MaxTokens => "incomplete",
        _ => "completed",
    };
    events.push(json!({
        "type": format!("response.{status}"),
        "response": {"status": status, "output": [], "usage": reply.usage},
    }));
    sse(events)
}

fn item_done(index: usize, item: Value) -> Value {
    json!({"type": "response.output_item.done", "output_index": index, "item": item})
}

fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(PIECE_CHARS).map(|piece| piece.iter().collect()).collect()
}

/// The arguments as the model wrote them, even if they are broken.
fn arguments(call: &ToolCall) -> String {
    match &call.raw_arguments {
        Some(raw) => raw.clone(),
        None => call.arguments.to_string(),
    }
}
