//! Chat Completions: reading the reply.

use crate::{chat_calls::Calls, text};
use minidsh_llm_api::{Delta, ErrorKind, ModelError, ModelResponse, StopReason, Usage};
use minidsh_llm_http::{Decoder, assemble};
use minidsh_message::Block;
use serde_json::{Value, json};
use std::mem::take;

#[derive(Default)]
pub(crate) struct ChatDecoder {
    text: String,
    reasoning: String,
    /// The field that the reasoning came in, and goes back in.
    reasoning_field: &'static str,
    /// OpenRouter's form of reasoning, with the upstream provider's signatures.
    details: Vec<Value>,
    calls: Calls,
    refused: bool,
    stop: Option<StopReason>,
    usage: Usage,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        if let Some(usage) =
            [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
        {
            self.usage = read_usage(usage);
        }
        let choices = event["choices"].as_array().into_iter().flatten();
        for choice in choices.filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0) {
            if choice["error"].is_object() {
                return Err(minidsh_llm_http::provider_error(None, choice));
            }
            self.delta(&choice["delta"], deltas)?;
            // Gemini adds its own reason after a colon.
            let reason = text(&choice["finish_reason"]);
            self.stop = match reason.split(':').next().unwrap_or_default() {
                "" => self.stop,
                "length" | "model_length" | "max_tokens" => Some(StopReason::MaxTokens),
                "content_filter" | "refusal" => Some(StopReason::Refusal),
                "error" | "insufficient_system_resource" | "abort" | "function_call_filter" => {
                    return Err(ModelError::new(
                        ErrorKind::Overloaded,
                        format!("the reply ended with {reason:?}"),
                    ));
                }
                _ => self.stop.or(Some(StopReason::EndTurn)),
            };
        }
        // Usage may follow the finish reason, so only the stream's end is the end.
        Ok(false)
    }

    fn finish(&mut self, closed: bool) -> Option<ModelResponse> {
        let said_something = !self.text.is_empty() || !self.calls.is_empty();
        let stop = self.stop.or((closed && said_something).then_some(StopReason::EndTurn))?;
        let mut blocks = Vec::new();
        if !self.reasoning.is_empty() || !self.details.is_empty() {
            let data = match take(&mut self.details) {
                none if none.is_empty() => json!({"field": self.reasoning_field}),
                details => json!({"reasoning_details": details}),
            };
            blocks.push(Block::reasoning(take(&mut self.reasoning), data));
        }
        blocks.push(Block::text(take(&mut self.text)));
        let calls = take(&mut self.calls).finish(&mut blocks);
        Some(assemble(
            blocks,
            calls,
            if self.refused { StopReason::Refusal } else { stop },
            self.usage,
        ))
    }
}

impl ChatDecoder {
    fn delta(&mut self, delta: &Value, deltas: &mut Vec<Delta>) -> Result<(), ModelError> {
        // Some servers send the same reasoning in both fields.
        if let Some(field) = ["reasoning_content", "reasoning"]
            .into_iter()
            .find(|field| !text(&delta[field]).is_empty())
        {
            self.think(field, text(&delta[field]), deltas);
        }
        delta["reasoning_details"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|detail| self.add_detail(detail));
        self.say(text(&delta["content"]), deltas);
        for part in delta["content"].as_array().into_iter().flatten() {
            self.say(part.as_str().unwrap_or(text(&part["text"])), deltas);
            for thought in part["thinking"].as_array().into_iter().flatten() {
                self.think("thinking", text(&thought["text"]), deltas);
            }
        }
        self.refused |= !text(&delta["refusal"]).is_empty();
        self.say(text(&delta["refusal"]), deltas);
        delta["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .try_for_each(|fragment| self.calls.add(fragment, deltas))
    }

    fn say(&mut self, more: &str, deltas: &mut Vec<Delta>) {
        self.text.push_str(more);
        deltas.extend((!more.is_empty()).then(|| Delta::Text(more.into())));
    }

    fn think(&mut self, field: &'static str, more: &str, deltas: &mut Vec<Delta>) {
        self.reasoning_field = field;
        self.reasoning.push_str(more);
        deltas.extend((!more.is_empty()).then(|| Delta::Reasoning(more.into())));
    }

    /// Joins the pieces of one detail: a signature holds only for the whole text.
    fn add_detail(&mut self, piece: &Value) {
        let Value::Object(fields) = piece else { return };
        let goes_on = |last: &&mut Value| {
            let open =
                piece["type"] != "reasoning.encrypted" && text(&last["signature"]).is_empty();
            open && last["type"] == piece["type"] && last["index"] == piece["index"]
        };
        let Some(last) = self.details.last_mut().filter(goes_on) else {
            return self.details.push(piece.clone());
        };
        for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match (&mut last[key], value) {
                (Value::String(so_far), Value::String(more))
                    if key == "text" || key == "summary" =>
                {
                    so_far.push_str(more)
                }
                (field, _) => *field = value.clone(),
            }
        }
    }
}

fn read_usage(usage: &Value) -> Usage {
    let first = |fields: &[&Value]| fields.iter().find_map(|field| field.as_u64()).unwrap_or(0);
    let (input, details) = (first(&[&usage["prompt_tokens"]]), &usage["prompt_tokens_details"]);
    // xAI and Gemini count reasoning in the total alone, as Mistral does audio.
    let rest = first(&[&usage["total_tokens"]])
        .saturating_sub(input)
        .saturating_sub(first(&[&details["audio_tokens"]]));
    let output = first(&[&usage["completion_tokens"]]).max(rest);
    let mut read = Usage::new(input, output);
    read.cache_read_tokens = first(&[
        &details["cached_tokens"],
        &usage["prompt_cache_hit_tokens"],
        &usage["cache_read_input_tokens"],
    ]);
    read.cache_write_tokens =
        first(&[&details["cache_write_tokens"], &usage["cache_creation_input_tokens"]]);
    read
}
