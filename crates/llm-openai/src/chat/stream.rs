//! Reading the reply.

use super::calls::Calls;
use super::field::{Field, count, list, text};
use super::reasoning::StreamedReasoning;
use minidsh_llm_api::{Delta, ErrorKind, ModelError, ModelResponse, StopReason, Usage};
use minidsh_llm_http::{Decoder, assemble, parse_event, provider_error};
use minidsh_message::Block;
use serde_json::Value;
use std::mem::take;

#[derive(Default)]
pub(super) struct ChatDecoder {
    text: String,
    reasoning: StreamedReasoning,
    calls: Calls,
    /// Whether any text came as a `refusal`, which holds whatever the finish reason says.
    refused: bool,
    stop: Option<StopReason>,
    usage: Usage,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        self.event_text(&event.to_string(), deltas)
    }

    fn event_text(&mut self, json: &str, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        let event: Field<'_> = parse_event(json)?;
        if let Some(usage) = find_usage(&event) {
            self.usage = read_usage(usage);
        }
        for choice in list(event.get("choices")) {
            // There are further choices only if the user's extra fields ask for them.
            if count(choice.get("index")) != 0 {
                continue;
            }
            if choice.get("error").is_object() {
                return Err(provider_error(None, &choice.into()));
            }
            self.read_delta(choice.get("delta"), deltas)?;
            self.read_finish_reason(text(choice.get("finish_reason")))?;
        }
        // Usage may follow the finish reason, so only the stream's end is the end.
        Ok(false)
    }

    fn finish(&mut self, closed: bool) -> Option<ModelResponse> {
        let has_content = !self.text.is_empty() || !self.calls.is_empty();
        let mut stop = match self.stop {
            Some(stop) => stop,
            // No finish reason came, but `[DONE]` shows that nothing was lost.
            None if closed && has_content => StopReason::EndTurn,
            None => return None,
        };
        if self.refused {
            stop = StopReason::Refusal;
        }

        let mut blocks = Vec::new();
        if let Some(reasoning) = take(&mut self.reasoning).into_block() {
            blocks.push(reasoning);
        }
        blocks.push(Block::text(take(&mut self.text)));
        let mut calls = Vec::new();
        for call in take(&mut self.calls).finish() {
            blocks.push(Block::call(call.attached));
            calls.push((call.id, call.name, call.arguments));
        }
        Some(assemble(blocks, calls, stop, self.usage))
    }

    fn events_of(&self, mut body: Value) -> Vec<Value> {
        let Some(Value::Object(choice)) = body.pointer_mut("/choices/0") else {
            return Vec::new();
        };
        let mut delta = choice.remove("message").unwrap_or_default();
        // Without an index, two calls of one tool might be read as the pieces of one.
        if let Some(Value::Array(calls)) = delta.get_mut("tool_calls") {
            for (index, call) in calls.iter_mut().filter_map(Value::as_object_mut).enumerate() {
                call.insert("index".into(), index.into());
            }
        }
        choice.insert("delta".into(), delta);
        vec![body]
    }
}

impl ChatDecoder {
    fn read_delta(&mut self, delta: &Field<'_>, deltas: &mut Vec<Delta>) -> Result<(), ModelError> {
        self.reasoning.read_fields(delta, deltas);

        let content = delta.get("content");
        self.add_text(text(content), deltas);
        // Mistral's content is a list of parts when the model reasons.
        for part in list(content) {
            self.add_text(part.as_str().unwrap_or(text(part.get("text"))), deltas);
            self.reasoning.read_part(part, deltas);
        }

        let refusal = text(delta.get("refusal"));
        if !refusal.is_empty() {
            self.refused = true;
            self.add_text(refusal, deltas);
        }

        for fragment in list(delta.get("tool_calls")) {
            self.calls.add(fragment, deltas)?;
        }
        Ok(())
    }

    fn add_text(&mut self, more: &str, deltas: &mut Vec<Delta>) {
        if !more.is_empty() {
            self.text.push_str(more);
            deltas.push(Delta::Text(more.to_owned()));
        }
    }

    fn read_finish_reason(&mut self, reason: &str) -> Result<(), ModelError> {
        // Gemini adds its own reason after a colon.
        let word = reason.split(':').next().unwrap_or_default();
        match word {
            "" => {}
            "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => {
                self.stop = Some(StopReason::MaxTokens)
            }
            "content_filter" | "refusal" | "sensitive" => self.stop = Some(StopReason::Refusal),
            // The server gave up. DeepSeek says `insufficient_system_resource`, and Gemini says
            // `function_call_filter` of a malformed call. Another attempt may do better.
            "error"
            | "network_error"
            | "insufficient_system_resource"
            | "abort"
            | "function_call_filter" => {
                let why = format!("the reply ended with {reason:?}");
                return Err(ModelError::new(ErrorKind::Overloaded, why));
            }
            // An ordinary end does not undo an earlier reason.
            _ if self.stop.is_some() => {}
            _ => self.stop = Some(StopReason::EndTurn),
        }
        Ok(())
    }
}

fn find_usage<'a>(event: &'a Field<'a>) -> Option<&'a Field<'a>> {
    // Groq has a field of its own.
    let places = [event.get("usage"), event.get("x_groq").get("usage")];
    places.into_iter().find(|usage| usage.is_object())
}

fn read_usage(reported: &Field<'_>) -> Usage {
    let details = reported.get("prompt_tokens_details");
    let input = count(reported.get("prompt_tokens"));
    // xAI and Gemini count reasoning in the total alone, so what the total has beyond the input is
    // output. Mistral counts audio there too, which is not.
    let beyond_input = count(reported.get("total_tokens"))
        .saturating_sub(input)
        .saturating_sub(count(details.get("audio_tokens")));
    let output = count(reported.get("completion_tokens")).max(beyond_input);

    let mut usage = Usage::new(input, output);
    usage.cache_read_tokens = first_count(&[
        details.get("cached_tokens"),            // OpenAI
        reported.get("prompt_cache_hit_tokens"), // DeepSeek
        reported.get("cache_read_input_tokens"), // Anthropic's name, which some gateways use
    ]);
    usage.cache_write_tokens = first_count(&[
        details.get("cache_write_tokens"),           // OpenRouter
        reported.get("cache_creation_input_tokens"), // Anthropic's name
    ]);
    usage
}

fn first_count(fields: &[&Field<'_>]) -> u64 {
    fields.iter().find_map(|field| field.as_u64()).unwrap_or(0)
}
