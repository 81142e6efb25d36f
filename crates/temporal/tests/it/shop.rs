//! An agent whose model calls the tool that the user names, and whose store outlives it.

use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::Scope;
use minidsh_llm_api::{AsAdapter, LlmContext, Model, ModelError, ModelResponse, async_trait};
use minidsh_message::{Message, Role, ToolCall, ToolSpec};
use minidsh_session::MemoryStore;
use minidsh_session_api::{Event, SessionId, Store};
use minidsh_tools_api::{Call, ToolsContext, Verdict, tool_with};
use serde_json::{Map, Value};
use std::sync::Arc;
use tokio::sync::Semaphore;

#[derive(Clone)]
pub(crate) struct Shop {
    pub(crate) id: SessionId,
    pub(crate) store: MemoryStore,
    /// The tool `slow` runs until this has a permit.
    pub(crate) gate: Arc<Semaphore>,
}

struct Clerk;

#[async_trait]
impl Model for Clerk {
    async fn complete(
        &self,
        said: &[Message],
        _: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let last = said.last().unwrap();
        Ok(match (last.role, last.content.as_str()) {
            (Role::User, name @ ("slow" | "refund")) => {
                Message::assistant("").with_call(ToolCall::parse("c", name, "{}"))
            }
            _ => Message::assistant("private reply"),
        }
        .into())
    }
}

impl Shop {
    pub(crate) fn new() -> Self {
        let id = format!("test-{:x}", getrandom::u64().unwrap()).parse().unwrap();
        Shop { id, store: MemoryStore::new(), gate: Arc::new(Semaphore::new(0)) }
    }

    pub(crate) async fn open(self) -> Result<Agent, AgentError> {
        let ctx = Scope::new();
        ctx.mount(self.store)?;
        ctx.mount(minidsh_session::SessionLog)?;
        ctx.mount(minidsh_llm::LlmRouter)?;
        ctx.mount(minidsh_tools::ToolPipeline::default())?;
        ctx.mount(minidsh_agent_loop::LogLoop)?;
        ctx.add_adapter("clerk", AsAdapter::new(Clerk));
        for (name, gate) in [("slow", self.gate), ("refund", Arc::new(Semaphore::new(1)))] {
            let run = |gate: Arc<Semaphore>, _: Map<String, Value>, _| async move {
                drop(gate.acquire().await?);
                Ok("private result")
            };
            ctx.add_tool(tool_with(gate, name, "A tool", run));
        }
        ctx.add_guard(|call: &Call| match call.name() {
            "refund" => Verdict::Ask("it moves money".into()),
            _ => Verdict::Allow,
        });
        Agent::open(ctx, self.id).await
    }

    /// The inputs, tool runs and ends of turns in the log.
    pub(crate) async fn story(&self) -> Vec<String> {
        use futures_util::StreamExt;
        let records = minidsh_session::decode(self.store.read(&self.id, 1), 1);
        let tell = |event| match event {
            Event::InputQueued(input) => Some(format!("> {:.20}", input.content)),
            Event::ToolStart(_) => Some("start".into()),
            Event::ToolResult(result) => Some(result.outcome.to_string()),
            Event::TurnEnd(end) => Some(end.reason.to_string()),
            _ => None,
        };
        records.filter_map(async |record| tell(record.ok()?.event)).collect().await
    }
}
