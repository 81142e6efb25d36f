//! The worker's process: an agent that makes numbered payments, each a line in the ledger.

use crate::journal::{self, LEDGER};
use anyhow::Result;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::Scope;
use minidsh_llm_api::{AsAdapter, LlmContext, Model, ModelError, ModelResponse, async_trait};
use minidsh_message::{Message, Role, ToolCall, ToolSpec};
use minidsh_session_api::SessionId;
use minidsh_session_postgres::PostgresStore;
use minidsh_temporal::{Client, Worker};
use minidsh_tools_api::{Call, ToolsContext, Verdict, tool_with};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::time::sleep;

pub(crate) const PAYMENTS: usize = 7;
/// The prompt whose fourth payment needs approval.
pub(crate) const CAREFULLY: &str = "pay carefully";
pub(crate) const STORE_VARIABLE: &str = "MINIDSH_STORE";

struct Payer;

#[async_trait]
impl Model for Payer {
    /// Never asks for a payment again, whatever became of it.
    async fn complete(
        &self,
        said: &[Message],
        _: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        sleep(Duration::from_millis(200)).await;
        let number = said.iter().filter(|message| message.role == Role::Tool).count();
        if number >= PAYMENTS {
            return Ok(Message::assistant("Paid.").into());
        }
        let large = number == 3 && said.iter().any(|message| message.content == CAREFULLY);
        let call = ToolCall::new("c", "pay", json!({"number": number, "large": large}));
        Ok(Message::assistant("").with_call(call).into())
    }
}

pub(crate) async fn work(temporal: &str, folder: &Path) -> Result<()> {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_ansi(false).init();
    let root = Scope::new();
    root.mount(PostgresStore::connect(&std::env::var(STORE_VARIABLE)?).await?)?;
    root.mount(minidsh_session::SessionLog)?;
    root.mount(minidsh_llm::LlmRouter)?;
    root.mount(minidsh_scheduler::ParallelScheduler::default())?;
    root.mount(minidsh_tools::ToolPipeline::default())?;
    root.mount(minidsh_agent_loop::LogLoop)?;
    root.add_adapter("payer", AsAdapter::new(Payer));
    root.add_guard(|call: &Call| match call.args()["large"].as_bool() {
        Some(true) => Verdict::Ask("it is large".into()),
        _ => Verdict::Allow,
    });
    let pay = |ledger: PathBuf, args: Map<String, Value>, call: Call| async move {
        let session = call.session().ok_or("there is no session")?.id();
        // A fault may strike before the effect, or between it and its result.
        sleep(Duration::from_millis(10)).await;
        journal::append(&ledger, format_args!("{session} {}", args["number"]))?;
        sleep(Duration::from_millis(10)).await;
        Ok("paid")
    };
    root.add_tool(tool_with(folder.join(LEDGER), "pay", "Makes a payment", pay));

    let (ctx, folder) = (root.context().clone(), folder.to_owned());
    let open = move |id| open(ctx.child(), id, folder.clone());
    Ok(Worker::new(&Client::connect(temporal).await?, open).run().await?)
}

async fn open(scope: Scope, id: SessionId, folder: PathBuf) -> Result<Agent, AgentError> {
    let agent = Agent::open(scope, id.clone()).await?;
    journal::note(&folder, &id, true).map_err(|error| AgentError::Plugin(error.into()))?;
    agent.context().defer(move || _ = journal::note(&folder, &id, false));
    Ok(agent)
}
