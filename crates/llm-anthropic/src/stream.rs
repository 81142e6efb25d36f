//! Reading the reply.

use crate::text;
use minidsh_llm_api::{Delta, ModelError, ModelResponse, StopReason, Usage};
use minidsh_llm_http::{Decoder, assemble};
use minidsh_message::Block;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

#[derive(Default)]
struct Partial {
    start: Value,
    /// Its text, thinking or arguments.
    streamed: String,
    signature: String,
}

#[derive(Default)]
pub(crate) struct MessagesDecoder {
    blocks: BTreeMap<u64, Partial>,
    stop: Option<StopReason>,
    /// Later events give running totals, and leave out what has not changed.
    usage: Map<String, Value>,
}

impl Decoder for MessagesDecoder {
    fn event(&mut self, mut event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        let (kind, index) = (event["type"].take(), event["index"].as_u64().unwrap_or(0));
        let usage = [&event["message"]["usage"], &event["usage"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten();
        self.usage.extend(
            usage
                .filter(|(_, count)| count.is_u64())
                .map(|(key, count)| (key.clone(), count.clone())),
        );
        match text(&kind) {
            "content_block_start" => {
                let start = event["content_block"].take();
                let streamed = [text(&start["text"]), text(&start["thinking"])].concat();
                match text(&start["type"]) {
                    "tool_use" => deltas.push(Delta::call(index, text(&start["name"]))),
                    "text" if !streamed.is_empty() => deltas.push(Delta::Text(streamed.clone())),
                    _ => {}
                }
                self.blocks.insert(
                    index,
                    Partial { signature: text(&start["signature"]).into(), start, streamed },
                );
            }
            "content_block_delta" => {
                let (block, delta) = (self.blocks.entry(index).or_default(), &event["delta"]);
                let (more, kind): (_, &dyn Fn(String) -> Delta) = match text(&delta["type"]) {
                    "text_delta" => (text(&delta["text"]), &Delta::Text),
                    "thinking_delta" => (text(&delta["thinking"]), &Delta::Reasoning),
                    _ => (text(&delta["partial_json"]), &|more| Delta::arguments(index, more)),
                };
                block.signature.push_str(text(&delta["signature"]));
                block.streamed.push_str(more);
                deltas.extend((!more.is_empty()).then(|| kind(more.into())));
            }
            "message_delta" => {
                self.stop = match text(&event["delta"]["stop_reason"]) {
                    "" => self.stop,
                    "max_tokens" | "model_context_window_exceeded" => Some(StopReason::MaxTokens),
                    "refusal" => Some(StopReason::Refusal),
                    "pause_turn" => Some(StopReason::Paused),
                    _ => Some(StopReason::EndTurn),
                }
            }
            _ => {}
        }
        Ok(kind == "message_stop")
    }

    fn finish(&mut self, _: bool) -> Option<ModelResponse> {
        let (stop, mut blocks, mut calls) = (self.stop?, Vec::new(), Vec::new());
        for Partial { mut start, streamed, signature } in
            std::mem::take(&mut self.blocks).into_values()
        {
            blocks.push(match text(&start["type"]) {
                "text" | "" => Block::text(streamed),
                "thinking" => Block::reasoning(streamed, json!({"signature": signature})),
                "redacted_thinking" => Block::reasoning(String::new(), start),
                "tool_use" => {
                    let whole = start["input"]
                        .as_object()
                        .filter(|input| streamed.is_empty() && !input.is_empty());
                    let arguments = whole.map_or(streamed, |input| json!(input).to_string());
                    calls.push((text(&start["id"]).into(), text(&start["name"]).into(), arguments));
                    Block::call(Value::Null)
                }
                _ => {
                    if let Ok(input) = serde_json::from_str(&streamed) {
                        start["input"] = input;
                    }
                    Block::provider(start)
                }
            });
        }
        let count = |key: &str| self.usage.get(key).and_then(Value::as_u64).unwrap_or(0);
        let (read, written) =
            (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
        // Here `input_tokens` is only what no cache had a part in.
        let input = count("input_tokens").saturating_add(read).saturating_add(written);
        let mut usage = Usage::new(input, count("output_tokens"));
        (usage.cache_read_tokens, usage.cache_write_tokens) = (read, written);
        Some(assemble(blocks, calls, stop, usage))
    }
}
