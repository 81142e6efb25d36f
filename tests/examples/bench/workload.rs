//! An agent that reads a file in every step, on a model that answers at once.

use async_trait::async_trait;
use minidsh::llm_api::{ModelError, ModelResponse};
use minidsh::message::{ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh_testkit::{Map, json};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Calls one tool in each of this many steps, and keeps no copy of its requests.
struct Instantly(usize, AtomicUsize);

#[async_trait]
impl Model for Instantly {
    async fn complete(
        &self,
        _: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let step = if tools.is_empty() { self.0 } else { self.1.fetch_add(1, Relaxed) };
        let call = Message::assistant("Reading.").with_call(ToolCall::new(
            "c",
            "read",
            json!({"file": step}),
        ));
        Ok(if step < self.0 { call } else { Message::assistant("Done.") }.into())
    }
}

pub(crate) fn with_steps(builder: Builder, steps: usize, result_bytes: usize) -> Builder {
    let read =
        tool("read", "Reads a file", move |_: Map| async move { Ok("x".repeat(result_bytes)) })
            .read_only();
    let builder = builder.model(Instantly(steps, AtomicUsize::new(0))).tool(read);
    builder.configure(|config| {
        (config.limits.steps, config.context_window) = (u64::MAX, Some(1 << 40))
    })
}
