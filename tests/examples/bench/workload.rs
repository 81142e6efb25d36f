//! An agent that reads a file in every step, on a model that answers at once.

use async_trait::async_trait;
use minidsh::llm_api::{ModelError, ModelResponse};
use minidsh::message::{ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh_testkit::{Map, json};
use std::sync::atomic::{AtomicUsize, Ordering};

/// A context window that no benchmark fills, so that nothing is compacted.
pub(crate) const ENDLESS_WINDOW: u64 = 1 << 40;

/// What the agent does in its turn.
#[derive(Clone, Copy)]
pub(crate) struct Workload {
    /// How many steps call the tool. One more gives the answer.
    pub(crate) reads: usize,
    /// The size of each call's result.
    pub(crate) result_bytes: usize,
}

impl Workload {
    /// Gives `builder` the model and the tool, and lifts its limits.
    pub(crate) fn add_to(self, builder: Builder) -> Builder {
        let model = InstantModel { reads: self.reads, replies: AtomicUsize::new(0) };
        let read =
            tool(
                "read",
                "Reads a file",
                move |_: Map| async move { Ok("x".repeat(self.result_bytes)) },
            );
        builder.model(model).tool(read.read_only()).configure(|config| {
            config.limits.steps = u64::MAX;
            config.context_window = Some(ENDLESS_WINDOW);
        })
    }
}

/// Unlike a scripted model, this keeps no copy of its requests, which would cost more than a step.
struct InstantModel {
    reads: usize,
    replies: AtomicUsize,
}

#[async_trait]
impl Model for InstantModel {
    async fn complete(
        &self,
        _: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        // A request with no tools is for a summary, and is not counted.
        if !tools.is_empty() {
            let step = self.replies.fetch_add(1, Ordering::Relaxed);
            if step < self.reads {
                let call = ToolCall::new("c", "read", json!({"file": step}));
                return Ok(Message::assistant("Reading.").with_call(call).into());
            }
        }
        Ok(Message::assistant("Done.").into())
    }
}
