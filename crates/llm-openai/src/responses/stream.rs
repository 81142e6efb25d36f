//! Responses: reading the reply. Deltas are for display; the reply is made of the finished items.

use crate::text;
use minidsh_llm_api::{Delta, ModelError, ModelResponse, StopReason, Usage};
use minidsh_llm_http::{Decoder, assemble, provider_error};
use minidsh_message::Block;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Default)]
struct Item {
    /// As it was added, and then as it was done.
    fields: Value,
    /// Its text or arguments so far, for an item that is cut off and never done.
    streamed: String,
}

#[derive(Default)]
pub(crate) struct ResponsesDecoder {
    /// By `output_index`: Copilot gives an item another id in each event.
    items: BTreeMap<u64, Item>,
    /// The response in the last event.
    response: Option<Value>,
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, mut event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        let (kind, more) = (event["type"].take(), text(&event["delta"]).to_owned());
        let last = self.items.last_key_value().map_or(0, |(index, _)| *index);
        let adds = kind == "response.output_item.added" && !self.items.is_empty();
        let index = event["output_index"].as_u64().unwrap_or(last.saturating_add(adds.into()));
        match text(&kind).strip_prefix("response.").unwrap_or_default() {
            "output_item.added" | "output_item.done" => {
                let item = self.items.entry(index).or_default();
                if item.fields.is_null() && event["item"]["type"] == "function_call" {
                    deltas.push(Delta::call(index, text(&event["item"]["name"])));
                }
                item.fields = event["item"].take();
            }
            "output_text.delta" | "refusal.delta" => {
                self.items.entry(index).or_default().streamed.push_str(&more);
                deltas.push(Delta::Text(more));
            }
            "function_call_arguments.delta" => {
                self.items.entry(index).or_default().streamed.push_str(&more);
                deltas.push(Delta::arguments(index, more));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                deltas.push(Delta::Reasoning(more))
            }
            "failed" => {
                return Err(provider_error(None, &json!({"error": event["response"]["error"]})));
            }
            "completed" | "incomplete" => self.response = Some(event["response"].take()),
            _ => {}
        }
        Ok(self.response.is_some())
    }

    fn finish(&mut self, _: bool) -> Option<ModelResponse> {
        let response = self.response.take()?;
        let mut stop = match text(&response["incomplete_details"]["reason"]) {
            "content_filter" => StopReason::Refusal,
            "" if response["status"] != "incomplete" => StopReason::EndTurn,
            _ => StopReason::MaxTokens,
        };
        // The last event repeats the items, except from ChatGPT's backend, where it has none.
        let repeated =
            response["output"].as_array().filter(|output| output.len() >= self.items.len());
        for (index, fields) in (0..).zip(repeated.into_iter().flatten()) {
            self.items.entry(index).or_default().fields = fields.clone();
        }
        let reasoned =
            self.items.values().any(|item| !text(&item.fields["encrypted_content"]).is_empty());
        let (mut blocks, mut calls) = (Vec::new(), Vec::new());
        for Item { fields, streamed } in std::mem::take(&mut self.items).into_values() {
            let or_streamed = |done: String| if done.is_empty() { streamed } else { done };
            match text(&fields["type"]) {
                "message" | "" => {
                    if reasoned || fields["phase"].is_string() {
                        let data = json!({"type": "message", "id": fields["id"], "phase": fields["phase"]});
                        blocks.push(Block::provider(data));
                    }
                    let refusal = joined(&fields["content"], "refusal", "");
                    stop = if refusal.is_empty() { stop } else { StopReason::Refusal };
                    blocks.push(Block::text(or_streamed(
                        joined(&fields["content"], "text", "") + &refusal,
                    )));
                }
                "function_call" => {
                    blocks.push(Block::call(if reasoned {
                        json!({"id": fields["id"]})
                    } else {
                        Value::Null
                    }));
                    let arguments = or_streamed(text(&fields["arguments"]).into());
                    calls.push((
                        text(&fields["call_id"]).into(),
                        text(&fields["name"]).into(),
                        arguments,
                    ));
                }
                "reasoning" => {
                    let text = joined(&fields["summary"], "text", "\n\n")
                        + &joined(&fields["content"], "text", "");
                    let summary = fields["summary"].as_array().cloned().unwrap_or_default();
                    let (id, encrypted) = (&fields["id"], &fields["encrypted_content"]);
                    let data = json!({"type": "reasoning", "id": id, "summary": summary, "encrypted_content": encrypted});
                    blocks.push(Block::reasoning(text, data));
                }
                _ => blocks.push(Block::provider(fields)),
            }
        }
        let (usage, count) = (&response["usage"], |field: &Value| field.as_u64().unwrap_or(0));
        let mut read = Usage::new(count(&usage["input_tokens"]), count(&usage["output_tokens"]));
        read.cache_read_tokens = count(&usage["input_tokens_details"]["cached_tokens"]);
        read.cache_write_tokens = count(&usage["input_tokens_details"]["cache_write_tokens"]);
        Some(assemble(blocks, calls, stop, read))
    }
}

fn joined(parts: &Value, field: &str, between: &str) -> String {
    let parts = parts.as_array().into_iter().flatten();
    parts.filter_map(|part| part[field].as_str()).collect::<Vec<_>>().join(between)
}
