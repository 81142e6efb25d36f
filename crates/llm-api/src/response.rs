//! What a model answers: whole, and piece by piece.

use crate::ModelError;
use minidsh_message::Message;
use serde::{Deserialize, Serialize, Serializer};
use std::ops::AddAssign;
use std::time::Duration;

/// Why a reply ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The model has finished.
    EndTurn,
    /// It waits for its tool calls.
    ToolUse,
    /// The output limit cut it off.
    MaxTokens,
    /// The model declined, or a filter stopped it.
    Refusal,
    /// The provider paused a long reply, and goes on when it is sent back.
    Paused,
    /// The turn was cancelled, and this is the text so far.
    Cancelled,
}

/// Tokens, as the provider counted them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: u64,
    /// All output, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that was read from a cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_read_tokens: u64,
    /// The part of the input that was written to a cache.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    /// Usage with no cache figures.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Usage { input_tokens, output_tokens, ..Self::default() }
    }

    /// Input and output together.
    pub fn total(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    // Saturating, because the figures come from outside.
    fn add_assign(&mut self, more: Usage) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
    }
}

/// A whole reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelResponse {
    /// What the model said and called.
    pub message: Message,
    /// Why it ended.
    pub stop_reason: StopReason,
    /// What it cost.
    pub usage: Usage,
}

impl ModelResponse {
    /// Puts a reply together.
    pub fn new(message: Message, stop_reason: StopReason, usage: Usage) -> Self {
        ModelResponse { message, stop_reason, usage }
    }
}

/// A finished reply that cost nothing.
impl From<Message> for ModelResponse {
    fn from(message: Message) -> Self {
        let stop_reason =
            if message.tool_calls.is_empty() { StopReason::EndTurn } else { StopReason::ToolUse };
        Self::new(message, stop_reason, Usage::default())
    }
}

/// News of a reply on its way. Deltas are live events, and are never logged.
///
/// It serializes as the variant's name in `type`, and what the variant holds in `data`:
///
/// ```json
/// {"type": "text", "data": "Hel"}
/// {"type": "reasoning", "data": "Hmm"}
/// {"type": "call", "data": {"index": 0, "name": "look"}}
/// {"type": "arguments", "data": {"index": 0, "text": "{}"}}
/// {"type": "discard"}
/// {"type": "retry", "data": {"attempt": 1, "wait_ms": 1500, "error": {"kind": "overloaded", "message": "busy"}}}
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delta {
    /// More of the answer.
    Text(String),
    /// More of the reasoning.
    Reasoning(String),
    /// The model begins a call.
    #[non_exhaustive]
    Call {
        /// Tells it from the reply's other calls, whose pieces may come in between.
        index: u64,
        /// The tool.
        name: String,
    },
    /// More of a call's arguments.
    #[non_exhaustive]
    Arguments {
        /// The call's `index`.
        index: u64,
        /// The next piece of the JSON.
        text: String,
    },
    /// The attempt failed: forget its deltas.
    Discard,
    /// Another attempt follows.
    #[non_exhaustive]
    Retry {
        /// The number of the attempt that failed, from 1.
        attempt: u32,
        /// The pause before the next.
        #[serde(rename = "wait_ms", serialize_with = "as_millis")]
        wait: Duration,
        /// Why it failed.
        error: Box<ModelError>,
    },
}

fn as_millis<S: Serializer>(wait: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(u64::try_from(wait.as_millis()).unwrap_or(u64::MAX))
}

impl Delta {
    /// A [`Delta::Call`].
    pub fn call(index: u64, name: impl Into<String>) -> Self {
        Delta::Call { index, name: name.into() }
    }

    /// A [`Delta::Arguments`].
    pub fn arguments(index: u64, text: impl Into<String>) -> Self {
        Delta::Arguments { index, text: text.into() }
    }

    /// A [`Delta::Retry`].
    pub fn retry(attempt: u32, wait: Duration, error: ModelError) -> Self {
        Delta::Retry { attempt, wait, error: Box::new(error) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;
    use minidsh_message::ToolCall;
    use serde_json::json;

    #[test]
    fn usage_adds_up_field_by_field() {
        let step = Usage { cache_read_tokens: 3, cache_write_tokens: 4, ..Usage::new(10, 20) };
        let mut sum = step;
        sum += step;
        assert_eq!(
            sum,
            Usage { cache_read_tokens: 6, cache_write_tokens: 8, ..Usage::new(20, 40) }
        );
        assert_eq!(sum.total(), 60, "cached tokens are part of the input");
    }

    #[test]
    fn absurd_figures_do_not_overflow() {
        let mut usage = Usage::new(u64::MAX, 1);
        usage += Usage::new(1, 1);
        assert_eq!(usage, Usage::new(u64::MAX, 2));
        assert_eq!(usage.total(), u64::MAX);
    }

    #[test]
    fn cache_figures_are_logged_only_if_there_are_any() {
        let usage = Usage { cache_read_tokens: 3, ..Usage::new(10, 20) };
        assert_eq!(
            serde_json::to_string(&usage).unwrap(),
            r#"{"input_tokens":10,"output_tokens":20,"cache_read_tokens":3}"#
        );
    }

    #[test]
    fn a_message_with_calls_stops_for_them() {
        let answer = Message::assistant("Hi");
        let call = answer.clone().with_call(ToolCall::parse("c", "look", ""));
        assert_eq!(ModelResponse::from(answer).stop_reason, StopReason::EndTurn);
        assert_eq!(ModelResponse::from(call).stop_reason, StopReason::ToolUse);
    }

    #[test]
    fn a_delta_serializes_as_its_type_and_its_data() {
        let busy = ModelError::new(ErrorKind::Overloaded, "busy");
        let deltas = [
            Delta::Text("Hel".into()),
            Delta::Reasoning("Hmm".into()),
            Delta::call(0, "look"),
            Delta::arguments(0, "{}"),
            Delta::Discard,
            Delta::retry(1, Duration::from_millis(1500), busy),
        ];
        let error = json!({"kind": "overloaded", "message": "busy"});
        let expected = json!([
            {"type": "text", "data": "Hel"},
            {"type": "reasoning", "data": "Hmm"},
            {"type": "call", "data": {"index": 0, "name": "look"}},
            {"type": "arguments", "data": {"index": 0, "text": "{}"}},
            {"type": "discard"},
            {"type": "retry", "data": {"attempt": 1, "wait_ms": 1500, "error": error}},
        ]);
        assert_eq!(json!(deltas), expected);
    }
}
