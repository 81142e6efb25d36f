//! The agent of these tests. Its store outlives it, so a session can be opened afresh as on another
//! worker.
//!
//! | The prompt | What the model does |
//! |---|---|
//! | `refund` | calls the tool `refund`, which needs approval |
//! | `slow` | calls the tool `slow`, which runs until the test releases it |
//! | anything else | answers |

use futures_util::StreamExt;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::Scope;
use minidsh_llm_api::{AsAdapter, LlmContext, Model, ModelError, ModelResponse, async_trait};
use minidsh_message::{Message, Role, ToolCall, ToolSpec};
use minidsh_session::MemoryStore;
use minidsh_session_api::{Event, SessionId, Store};
use minidsh_tools_api::{BoxError, Call, ToolsContext, Verdict, tool, tool_with};
use serde_json::{Map, Value};
use std::sync::Arc;
use tokio::sync::Semaphore;

type Args = Map<String, Value>;

#[derive(Clone)]
pub(crate) struct Shop {
    pub(crate) id: SessionId,
    pub(crate) store: MemoryStore,
    /// The tool `slow` runs until this has a permit.
    pub(crate) gate: Arc<Semaphore>,
}

impl Shop {
    pub(crate) fn new() -> Self {
        // Random, since the tests share one Temporal server.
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
        ctx.add_tool(tool_with(self.gate, "slow", "Waits", slow));
        ctx.add_tool(tool("refund", "Refunds", async |_: Args| Ok("private result")));
        ctx.add_guard(|call: &Call| match call.name() {
            "refund" => Verdict::Ask("it moves money".into()),
            _ => Verdict::Allow,
        });
        Agent::open(ctx, self.id).await
    }

    /// The log in brief: each input after a `>`, each tool's `start` and outcome, and how each turn
    /// ended.
    pub(crate) async fn story(&self) -> Vec<String> {
        let mut story = Vec::new();
        let mut records = minidsh_session::decode(self.store.read(&self.id, 1), 1);
        // Until a worker has made the session, reading fails, and the story is empty.
        while let Some(Ok(record)) = records.next().await {
            match record.event {
                Event::InputQueued(input) => story.push(format!("> {:.20}", input.content)),
                Event::ToolStart(_) => story.push("start".into()),
                Event::ToolResult(result) => story.push(result.outcome.to_string()),
                Event::TurnEnd(end) => story.push(end.reason.to_string()),
                _ => {}
            }
        }
        story
    }
}

async fn slow(gate: Arc<Semaphore>, _: Args, _: Call) -> Result<&'static str, BoxError> {
    let _permit = gate.acquire().await?;
    Ok("private result")
}

struct Clerk;

#[async_trait]
impl Model for Clerk {
    async fn complete(
        &self,
        messages: &[Message],
        _: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let last = messages.last().unwrap();
        let reply = match (last.role, last.content.as_str()) {
            (Role::User, name @ ("slow" | "refund")) => {
                Message::assistant("").with_call(ToolCall::parse("c", name, "{}"))
            }
            _ => Message::assistant("private reply"),
        };
        Ok(reply.into())
    }
}
