//! The lines of a script. Add `.after(duration)` to any of them for a pause.

use minidsh::llm::Scripted;
use minidsh::llm_api::{ErrorKind, ModelError};
use minidsh::message::{Message, ToolCall};
use serde_json::Value;

/// The model answers.
pub fn say(text: impl Into<String>) -> Scripted {
    Message::assistant(text.into()).into()
}

/// The model calls one tool.
pub fn call(name: &str, arguments: Value) -> Scripted {
    calls([(name, arguments)])
}

/// The model calls several tools in one reply.
pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Scripted {
    let calls = calls.into_iter().map(|(name, arguments)| ToolCall::new("", name, arguments));
    calls.fold(Message::assistant(""), Message::with_call).into()
}

/// The request fails. A transient failure is retried, and the retry takes the next line.
pub fn fail(kind: ErrorKind, message: &str) -> Scripted {
    ModelError::new(kind, message).into()
}
