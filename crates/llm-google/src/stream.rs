//! Reading the reply. Each event has a few more parts: pieces of text, and calls that are whole.

use minidsh_llm_api::{Delta, ErrorKind, ModelError, ModelResponse, StopReason, Usage};
use minidsh_llm_http::{Decoder, assemble};
use minidsh_message::Block;
use serde_json::{Value, json};
use std::mem::take;

/// The field of a part, and of a block's data, that holds a thought signature.
pub(crate) const SIGNATURE: &str = "thoughtSignature";

#[derive(Default)]
pub(crate) struct CandidateDecoder {
    blocks: Vec<Block>,
    /// Each call's id, name and arguments.
    calls: Vec<(String, String, String)>,
    stop: Option<StopReason>,
    usage: Usage,
}

impl Decoder for CandidateDecoder {
    fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        if event["usageMetadata"]["promptTokenCount"].is_u64() {
            self.usage = read_usage(&event["usageMetadata"]);
        }
        let feedback = &event["promptFeedback"];
        if let Some(reason) = feedback["blockReason"].as_str() {
            self.refuse(reason, &feedback["blockReasonMessage"], deltas);
        }

        let candidates = event["candidates"].as_array().into_iter().flatten();
        // There are further candidates only if the user's extra fields ask for them.
        for candidate in candidates.filter(|candidate| count(&candidate["index"]) == 0) {
            for part in candidate["content"]["parts"].as_array().into_iter().flatten() {
                self.read_part(part, deltas);
            }
            self.read_finish_reason(candidate, deltas)?;
        }
        // The protocol has no last event.
        Ok(false)
    }

    fn finish(&mut self, _closed: bool) -> Option<ModelResponse> {
        let stop = self.stop?;
        Some(assemble(take(&mut self.blocks), take(&mut self.calls), stop, self.usage))
    }

    /// A gateway that drops `alt=sse` gives the events as one list.
    fn events_of(&self, body: Value) -> Vec<Value> {
        match body {
            Value::Array(events) => events,
            event => vec![event],
        }
    }
}

impl CandidateDecoder {
    fn read_part(&mut self, part: &Value, deltas: &mut Vec<Delta>) {
        let signed = match part[SIGNATURE].as_str() {
            Some(signature) => json!({SIGNATURE: signature}),
            None => Value::Null,
        };
        if part["functionCall"].is_object() {
            self.add_call(&part["functionCall"], deltas);
            self.blocks.push(Block::call(signed));
        } else if part["thought"] == true && part["text"].is_string() {
            self.add_thought(text(&part["text"]), signed, deltas);
        } else if let Some(more) = part["text"].as_str() {
            self.add_text(more, deltas);
            // A text block has no room for it.
            if !signed.is_null() {
                self.blocks.push(Block::provider(signed));
            }
        } else if part.as_object().is_some_and(|fields| !fields.is_empty()) {
            // Such as code that Google ran itself. It is kept to be sent back.
            self.blocks.push(Block::provider(part.clone()));
        }
    }

    fn add_call(&mut self, call: &Value, deltas: &mut Vec<Delta>) {
        let index = self.calls.len() as u64;
        let name = text(&call["name"]);
        let arguments = match &call["args"] {
            // A call comes whole, so one without arguments has none, and was not cut off.
            Value::Null => "{}".to_owned(),
            // A gateway passes on as text what another model wrote.
            Value::String(written) => written.clone(),
            object => object.to_string(),
        };
        deltas.push(Delta::call(index, name));
        deltas.push(Delta::arguments(index, &arguments));
        self.calls.push((text(&call["id"]).to_owned(), name.to_owned(), arguments));
    }

    fn add_thought(&mut self, more: &str, signed: Value, deltas: &mut Vec<Delta>) {
        deltas.push(Delta::Reasoning(more.to_owned()));
        match self.blocks.last_mut() {
            Some(Block::Reasoning { text, data, .. }) if data.is_null() => {
                text.push_str(more);
                *data = signed;
            }
            _ => self.blocks.push(Block::reasoning(more, signed)),
        }
    }

    fn add_text(&mut self, more: &str, deltas: &mut Vec<Delta>) {
        if more.is_empty() {
            return;
        }
        deltas.push(Delta::Text(more.to_owned()));
        match self.blocks.last_mut() {
            Some(Block::Text { text, .. }) => text.push_str(more),
            _ => self.blocks.push(Block::text(more)),
        }
    }

    fn read_finish_reason(
        &mut self,
        candidate: &Value,
        deltas: &mut Vec<Delta>,
    ) -> Result<(), ModelError> {
        let reason = text(&candidate["finishReason"]);
        let message = &candidate["finishMessage"];
        let failure = |kind| {
            let why = format!("the reply ended with {reason} {}", text(message));
            Err(ModelError::new(kind, why.trim_end()))
        };
        match reason {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" => self.stop = Some(StopReason::EndTurn),
            "MAX_TOKENS" | "CONTINUATION" => self.stop = Some(StopReason::MaxTokens),
            "SAFETY"
            | "RECITATION"
            | "LANGUAGE"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "IMAGE_RECITATION"
            | "ESCALATION"
            | "PUP_LIMITED_DISABLED"
            | "MODEL_ARMOR" => self.refuse(reason, message, deltas),
            "MISSING_THOUGHT_SIGNATURE" => return failure(ErrorKind::ReasoningRefused),
            // Such as a malformed call. Another attempt may do better.
            _ => return failure(ErrorKind::Overloaded),
        }
        Ok(())
    }

    /// Ends the reply's text with why it was blocked.
    fn refuse(&mut self, reason: &str, message: &Value, deltas: &mut Vec<Delta>) {
        let has_text = self.blocks.iter().any(|block| matches!(block, Block::Text { .. }));
        let gap = if has_text { "\n\n" } else { "" };
        let why = message.as_str().unwrap_or(reason);
        self.add_text(&format!("{gap}[Refused: {why}]"), deltas);
        self.stop = Some(StopReason::Refusal);
    }
}

fn read_usage(reported: &Value) -> Usage {
    let sum = |a: &str, b: &str| count(&reported[a]).saturating_add(count(&reported[b]));
    let input = sum("promptTokenCount", "toolUsePromptTokenCount");
    let output = sum("candidatesTokenCount", "thoughtsTokenCount");
    let mut usage = Usage::new(input, output);
    usage.cache_read_tokens = count(&reported["cachedContentTokenCount"]);
    usage
}

fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

fn count(field: &Value) -> u64 {
    field.as_u64().unwrap_or(0)
}
