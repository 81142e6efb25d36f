//! Reading the reply. Deltas are for display; the reply is made of the finished items.

use crate::field::{count, list, text};
use minidsh_llm_api::{Delta, ModelError, ModelResponse, StopReason, Usage};
use minidsh_llm_http::{Decoder, assemble, provider_error};
use minidsh_message::Block;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// By `output_index` and not by id, since Copilot gives an item another id in each event.
    items: BTreeMap<u64, Item>,
    /// The response in the last event.
    response: Option<Value>,
}

#[derive(Default)]
struct Item {
    /// The item as it was added, and then as it was done.
    fields: Value,
    /// Its text or arguments so far, for an item that is cut off and never done.
    streamed: String,
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, mut event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        let kind = event["type"].take();
        let kind = text(&kind).strip_prefix("response.").unwrap_or_default();
        let index = event["output_index"].as_u64().unwrap_or_else(|| self.implied_index(kind));
        let more = text(&event["delta"]);
        match kind {
            "output_item.added" | "output_item.done" => {
                self.set_item(index, event["item"].take(), deltas);
            }
            "output_text.delta" | "refusal.delta" => {
                self.item(index).streamed.push_str(more);
                deltas.push(Delta::Text(more.to_owned()));
            }
            "function_call_arguments.delta" => {
                self.item(index).streamed.push_str(more);
                deltas.push(Delta::arguments(index, more));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                deltas.push(Delta::Reasoning(more.to_owned()));
            }
            "failed" => {
                let body = json!({"error": event["response"]["error"]});
                return Err(provider_error(None, &body));
            }
            "completed" | "incomplete" => self.response = Some(event["response"].take()),
            _ => {}
        }
        Ok(self.response.is_some())
    }

    fn finish(&mut self, _closed: bool) -> Option<ModelResponse> {
        let response = self.response.take()?;
        self.adopt_final_items(list(&response["output"]));
        let items = std::mem::take(&mut self.items);

        // An item's id is sent back only together with the reasoning that led to it.
        let keeps_ids = items.values().any(Item::is_encrypted_reasoning);
        let mut stop = stop_reason(&response);
        let mut blocks = Vec::new();
        let mut calls = Vec::new();
        for Item { fields, streamed } in items.into_values() {
            match text(&fields["type"]) {
                // An item has no type if only its deltas came.
                "message" | "" => {
                    if keeps_ids || fields["phase"].is_string() {
                        blocks.push(about_message(&fields));
                    }
                    let refusal = join(&fields["content"], "refusal", "");
                    if !refusal.is_empty() {
                        stop = StopReason::Refusal;
                    }
                    let finished = join(&fields["content"], "text", "") + &refusal;
                    blocks.push(Block::text(finished_or(finished, streamed)));
                }
                "function_call" => {
                    let attached =
                        if keeps_ids { json!({"id": fields["id"]}) } else { Value::Null };
                    blocks.push(Block::call(attached));
                    let id = text(&fields["call_id"]).to_owned();
                    let name = text(&fields["name"]).to_owned();
                    let finished = text(&fields["arguments"]).to_owned();
                    calls.push((id, name, finished_or(finished, streamed)));
                }
                "reasoning" => blocks.push(reasoning(&fields)),
                // Such as a search that the provider ran itself.
                _ => blocks.push(Block::provider(fields)),
            }
        }
        Some(assemble(blocks, calls, stop, read_usage(&response["usage"])))
    }

    fn events_of(&self, response: Value) -> Vec<Value> {
        let Some(output) = response["output"].as_array() else {
            return Vec::new();
        };
        let mut events = Vec::new();
        // The reply is made of the last event's items. These are only to be shown.
        for (index, item) in output.iter().enumerate() {
            if item["type"] != "message" {
                continue;
            }
            let content = &item["content"];
            let shown = join(content, "text", "") + &join(content, "refusal", "");
            let kind = "response.output_text.delta";
            events.push(json!({"type": kind, "output_index": index, "delta": shown}));
        }
        events.push(json!({"type": "response.completed", "response": response}));
        events
    }
}

impl ResponsesDecoder {
    /// The index for an event that gives none: it adds the next item, or is about the latest.
    fn implied_index(&self, kind: &str) -> u64 {
        match self.items.last_key_value() {
            Some((latest, _)) if kind == "output_item.added" => latest.saturating_add(1),
            Some((latest, _)) => *latest,
            None => 0,
        }
    }

    fn item(&mut self, index: u64) -> &mut Item {
        self.items.entry(index).or_default()
    }

    fn set_item(&mut self, index: u64, fields: Value, deltas: &mut Vec<Delta>) {
        let item = self.item(index);
        let is_new = item.fields.is_null();
        if is_new && fields["type"] == "function_call" {
            deltas.push(Delta::call(index, text(&fields["name"])));
        }
        item.fields = fields;
    }

    /// The last event repeats the items, except from ChatGPT's backend, where it has none.
    fn adopt_final_items(&mut self, output: &[Value]) {
        if output.len() < self.items.len() {
            return;
        }
        for (index, fields) in (0..).zip(output) {
            self.item(index).fields = fields.clone();
        }
    }
}

impl Item {
    fn is_encrypted_reasoning(&self) -> bool {
        !text(&self.fields["encrypted_content"]).is_empty()
    }
}

fn stop_reason(response: &Value) -> StopReason {
    match text(&response["incomplete_details"]["reason"]) {
        "content_filter" => StopReason::Refusal,
        "" if response["status"] != "incomplete" => StopReason::EndTurn,
        _ => StopReason::MaxTokens,
    }
}

/// What must go back with a message's text, for which a text block has no room.
fn about_message(item: &Value) -> Block {
    Block::provider(json!({"type": "message", "id": item["id"], "phase": item["phase"]}))
}

/// The readable reasoning, with the item to send back as its data.
fn reasoning(item: &Value) -> Block {
    let readable = join(&item["summary"], "text", "\n\n") + &join(&item["content"], "text", "");
    let data = json!({
        "type": "reasoning",
        "id": item["id"],
        "summary": list(&item["summary"]),
        "encrypted_content": item["encrypted_content"],
    });
    Block::reasoning(readable, data)
}

fn finished_or(finished: String, streamed: String) -> String {
    if finished.is_empty() { streamed } else { finished }
}

/// Joins the `field` of each of `parts` that has one.
fn join(parts: &Value, field: &str, separator: &str) -> String {
    let texts: Vec<&str> = list(parts).iter().filter_map(|part| part[field].as_str()).collect();
    texts.join(separator)
}

fn read_usage(reported: &Value) -> Usage {
    let details = &reported["input_tokens_details"];
    let mut usage = Usage::new(count(&reported["input_tokens"]), count(&reported["output_tokens"]));
    usage.cache_read_tokens = count(&details["cached_tokens"]);
    usage.cache_write_tokens = count(&details["cache_write_tokens"]);
    usage
}
