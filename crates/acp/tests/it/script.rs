//! Lines for the scripted model, and a tool for it to call.

use minidsh_llm::Scripted;
use minidsh_message::{Message, ToolCall, ToolSpec};
use minidsh_session_api::Wait;
use minidsh_tools_api::{BoxError, Call, CallDescription, Effect, Tool, ToolOutput, async_trait};
use serde_json::{Value, json};
use std::sync::Arc;

pub(crate) fn say(text: &str) -> Scripted {
    Message::assistant(text).into()
}

pub(crate) fn call(name: &str, args: Value) -> Scripted {
    Message::assistant("").with_call(ToolCall::new("c", name, args)).into()
}

pub(crate) fn write(path: &str, content: &str) -> Scripted {
    call("write_file", json!({"path": path, "content": content}))
}

/// The spec of a tool named `custom`, which takes any arguments.
pub(crate) fn custom_spec() -> Arc<ToolSpec> {
    Arc::new(ToolSpec::new("custom", "A test's own tool.", json!({"type": "object"})))
}

/// A `custom` tool that does nothing, and describes its calls with the given function.
pub(crate) struct Described(pub(crate) fn(&Value) -> CallDescription);

#[async_trait]
impl Tool for Described {
    fn spec(&self) -> Arc<ToolSpec> {
        custom_spec()
    }

    fn describe(&self, args: &Value) -> CallDescription {
        self.0(args)
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::ok("done"))
    }
}

/// A `custom` tool that suspends the turn, to wait for something outside.
pub(crate) struct Waiting;

#[async_trait]
impl Tool for Waiting {
    fn spec(&self) -> Arc<ToolSpec> {
        custom_spec()
    }

    fn effect(&self) -> Effect {
        Effect::Resumable
    }

    async fn call(&self, _: Call) -> Result<ToolOutput, BoxError> {
        Ok(ToolOutput::suspended(Wait::External("a parcel".into())))
    }
}
