//! Reading the reply, which comes as numbered blocks: the start of each, and then its deltas.

use crate::field::text;
use minidsh_llm_api::{Delta, ErrorKind, ModelError, ModelResponse, StopReason, Usage};
use minidsh_llm_http::{Decoder, assemble};
use minidsh_message::Block;
use minidsh_message::json_size;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct MessagesDecoder {
    /// By their `index`.
    blocks: BTreeMap<u64, StreamedBlock>,
    stop: Option<StopReason>,
    /// Why the model refused, which ends the reply's text.
    explanation: String,
    /// The token counts, by Anthropic's names.
    counts: Map<String, Value>,
}

#[derive(Default)]
struct StreamedBlock {
    /// The block as its first event gave it. It is null if only deltas came.
    start: Value,
    /// Its text, thinking or arguments so far.
    streamed: String,
    signature: String,
}

impl Decoder for MessagesDecoder {
    fn event(&mut self, mut event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        self.read_counts(&event["message"]["usage"]);
        self.read_counts(&event["usage"]);

        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "content_block_start" => self.start_block(index, event["content_block"].take(), deltas),
            "content_block_delta" => self.extend_block(index, &event["delta"], deltas),
            "message_delta" => self.read_stop(&event["delta"], deltas)?,
            "message_stop" => return Ok(true),
            _ => {}
        }
        Ok(false)
    }

    fn finish(&mut self, _closed: bool) -> Option<ModelResponse> {
        // The stop reason follows the last block, so with it the reply is complete.
        let stop = self.stop?;
        let mut blocks = Vec::new();
        let mut calls = Vec::new();
        for block in std::mem::take(&mut self.blocks).into_values() {
            if block.start["type"] == "tool_use" {
                let id = text(&block.start["id"]).to_owned();
                let name = text(&block.start["name"]).to_owned();
                calls.push((id, name, block.into_arguments()));
                blocks.push(Block::call(Value::Null));
            } else {
                blocks.push(block.into_block());
            }
        }
        blocks.push(Block::text(std::mem::take(&mut self.explanation)));
        Some(assemble(blocks, calls, stop, self.usage()))
    }

    fn events_of(&self, message: Value) -> Vec<Value> {
        let Some(content) = message["content"].as_array() else {
            return Vec::new();
        };
        let mut events = Vec::new();
        for (index, block) in content.iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
        }
        events.push(json!({"type": "message_delta", "usage": message["usage"], "delta": message}));
        events
    }
}

impl MessagesDecoder {
    fn start_block(&mut self, index: u64, start: Value, deltas: &mut Vec<Delta>) {
        let streamed = [text(&start["text"]), text(&start["thinking"])].concat();
        let signature = text(&start["signature"]).to_owned();
        match text(&start["type"]) {
            "tool_use" => deltas.push(Delta::call(index, text(&start["name"]))),
            "text" if !streamed.is_empty() => deltas.push(Delta::Text(streamed.clone())),
            "thinking" if !streamed.is_empty() => deltas.push(Delta::Reasoning(streamed.clone())),
            _ => {}
        }
        self.blocks.insert(index, StreamedBlock { start, streamed, signature });
    }

    fn extend_block(&mut self, index: u64, delta: &Value, deltas: &mut Vec<Delta>) {
        let block = self.blocks.entry(index).or_default();
        block.signature.push_str(text(&delta["signature"]));

        let kind = text(&delta["type"]);
        let more = match kind {
            "text_delta" => text(&delta["text"]),
            "thinking_delta" => text(&delta["thinking"]),
            _ => text(&delta["partial_json"]),
        };
        if more.is_empty() {
            return;
        }
        block.streamed.push_str(more);
        deltas.push(match kind {
            "text_delta" => Delta::Text(more.to_owned()),
            "thinking_delta" => Delta::Reasoning(more.to_owned()),
            _ => Delta::arguments(index, more),
        });
    }

    fn read_stop(&mut self, delta: &Value, deltas: &mut Vec<Delta>) -> Result<(), ModelError> {
        let stop = match text(&delta["stop_reason"]) {
            "" => return Ok(()),
            "max_tokens" | "model_context_window_exceeded" => StopReason::MaxTokens,
            "refusal" => {
                self.explain_refusal(&delta["stop_details"], deltas);
                StopReason::Refusal
            }
            "pause_turn" => StopReason::Paused,
            // The reply must be discarded, and its calls must not run. Another attempt may do better.
            "schema_enforcement_failed" => {
                let why = "the reply did not follow its schema";
                return Err(ModelError::new(ErrorKind::Overloaded, why));
            }
            // Also for `tool_use`, since `assemble` goes by whether there are calls.
            _ => StopReason::EndTurn,
        };
        self.stop = Some(stop);
        Ok(())
    }

    fn explain_refusal(&mut self, details: &Value, deltas: &mut Vec<Delta>) {
        let Some(why) = details["explanation"].as_str().or(details["category"].as_str()) else {
            return;
        };
        let has_text = self.blocks.values().any(|block| block.start["type"] == "text");
        let gap = if has_text { "\n\n" } else { "" };
        self.explanation = format!("{gap}[Refused: {why}]");
        deltas.push(Delta::Text(self.explanation.clone()));
    }

    /// Later events give running totals, and leave out what has not changed.
    fn read_counts(&mut self, usage: &Value) {
        let Value::Object(fields) = usage else {
            return;
        };
        for (name, count) in fields {
            if count.is_u64() {
                self.counts.insert(name.clone(), count.clone());
            }
        }
    }

    fn usage(&self) -> Usage {
        let count = |name: &str| self.counts.get(name).and_then(Value::as_u64).unwrap_or(0);
        let cache_read = count("cache_read_input_tokens");
        let cache_write = count("cache_creation_input_tokens");
        // Anthropic's `input_tokens` is only what no cache had a part in. Ours is all the input.
        let input = count("input_tokens").saturating_add(cache_read).saturating_add(cache_write);

        let mut usage = Usage::new(input, count("output_tokens"));
        usage.cache_read_tokens = cache_read;
        usage.cache_write_tokens = cache_write;
        usage
    }
}

impl StreamedBlock {
    /// A call's arguments as JSON text: what was streamed, or else what its start had.
    fn into_arguments(self) -> String {
        let input = &self.start["input"];
        // The start always has `{}`, which must not hide that the arguments never came.
        let start_has_them = input.as_object().is_some_and(|input| !input.is_empty());
        if self.streamed.is_empty() && start_has_them {
            return input.to_string();
        }
        self.streamed
    }

    /// Any block but a call of one of our tools.
    fn into_block(self) -> Block {
        let StreamedBlock { mut start, streamed, signature } = self;
        match text(&start["type"]) {
            "text" | "" => Block::text(streamed),
            "thinking" => Block::reasoning(streamed, json!({"signature": signature})),
            "redacted_thinking" => Block::reasoning(String::new(), start),
            // Such as a call of Anthropic's own tools, or its result. It is kept to be sent back.
            _ => {
                if json_size::fits(&streamed)
                    && let Ok(input) = serde_json::from_str(&streamed)
                {
                    start["input"] = input;
                }
                Block::provider(start)
            }
        }
    }
}
