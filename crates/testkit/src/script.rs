//! The lines of a [`ScriptedModel`](crate::ScriptedModel)'s script.

use minidsh::llm::Scripted;
use minidsh::llm_api::{ErrorKind, ModelError};
use minidsh::message::{Message, ToolCall};
use serde_json::Value;

/// A line in which the model answers with `text`.
///
/// Add [`after`](Scripted::after) to this or any other line to have the model pause first.
pub fn say(text: impl Into<String>) -> Scripted {
    Message::assistant(text.into()).into()
}

/// A line in which the model calls the tool `name`.
pub fn call(name: &str, arguments: Value) -> Scripted {
    calls([(name, arguments)])
}

/// A line in which the model calls several tools in one reply. Each item is a tool's name and its
/// arguments.
pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Scripted {
    let mut reply = Message::assistant("");
    for (name, arguments) in calls {
        // The id is left empty, since the session gives each call one of its own.
        reply = reply.with_call(ToolCall::new("", name, arguments));
    }
    reply.into()
}

/// A line in which the request fails.
///
/// If the agent retries a failure of this `kind`, the retry takes the next line of the script.
pub fn fail(kind: ErrorKind, message: &str) -> Scripted {
    ModelError::new(kind, message).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ScriptedModel, json};
    use minidsh::llm_api::{Model, ModelResponse};

    async fn play(line: Scripted) -> Result<ModelResponse, ModelError> {
        ScriptedModel::new([line]).complete(&[], &[]).await
    }

    #[tokio::test]
    async fn say_is_an_answer() {
        let reply = play(say("Hello")).await.unwrap();
        assert_eq!(reply.message, Message::assistant("Hello"));
    }

    #[tokio::test]
    async fn call_is_one_call() {
        let reply = play(call("look", json!({"at": 1}))).await.unwrap();
        assert_eq!(reply.message.tool_calls, [ToolCall::new("", "look", json!({"at": 1}))]);
    }

    #[tokio::test]
    async fn calls_keep_their_order() {
        let reply = play(calls([("look", json!({})), ("pay", json!({}))])).await.unwrap();
        let names: Vec<_> = reply.message.tool_calls.iter().map(|call| &call.name).collect();
        assert_eq!(names, ["look", "pay"]);
    }

    #[tokio::test]
    async fn fail_is_an_error() {
        let error = play(fail(ErrorKind::Overloaded, "busy")).await.unwrap_err();
        assert_eq!(error, ModelError::new(ErrorKind::Overloaded, "busy"));
    }
}
