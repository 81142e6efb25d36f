//! The worker's process: an agent that makes numbered payments, each a line in the ledger.

use crate::journal;
use anyhow::Result;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::Scope;
use minidsh_llm_api::{AsAdapter, LlmContext, Model, ModelError, ModelResponse, async_trait};
use minidsh_message::{Message, Role, ToolCall, ToolSpec};
use minidsh_session_api::SessionId;
use minidsh_session_postgres::PostgresStore;
use minidsh_temporal::{Client, Worker};
use minidsh_tools_api::{BoxError, Call, Effect, ToolsContext, Verdict, tool_with};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::time::sleep;

/// How many payments a session makes. They are numbered from 0.
pub(crate) const PAYMENTS: usize = 7;
/// With this prompt, the payment numbered [`LARGE_PAYMENT`] needs approval.
pub(crate) const CAREFUL_PROMPT: &str = "pay carefully";
const LARGE_PAYMENT: usize = 3;
/// With these, the session waits before that payment: for a timer, or for a delivery to [`EVENT_KEY`].
pub(crate) const TIMER_PROMPT: &str = "pay after a while";
pub(crate) const EVENT_PROMPT: &str = "pay when told";
pub(crate) const EVENT_KEY: &str = "go-ahead";
pub(crate) const WAIT_TOOL: &str = "wait";
const WAIT_RESULT: &str = "waited";
const TIMER: Duration = Duration::from_secs(2);

/// Holds the URL of PostgreSQL, whose password should not be on a command line.
pub(crate) const STORE_VARIABLE: &str = "MINIDSH_STORE";

const MODEL_DELAY: Duration = Duration::from_millis(200);
const PAYMENT_DELAY: Duration = Duration::from_millis(10);

/// Works until SIGTERM.
pub(crate) async fn work(temporal_address: &str, folder: &Path) -> Result<()> {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_ansi(false).init();
    let store_url = std::env::var(STORE_VARIABLE)?;
    let store = PostgresStore::connect(&store_url).await?;

    // All the sessions share these. Each gets a child scope, which ends when its agent is closed.
    let root = Scope::new();
    root.mount(store)?;
    root.mount(minidsh_session::SessionLog)?;
    root.mount(minidsh_llm::LlmRouter)?;
    root.mount(minidsh_scheduler::ParallelScheduler::default())?;
    root.mount(minidsh_tools::ToolPipeline::default())?;
    root.mount(minidsh_agent_loop::LogLoop)?;
    root.add_adapter("payer", AsAdapter::new(Payer));
    root.add_guard(ask_if_large);
    root.add_tool(tool_with(folder.to_owned(), "pay", "Makes a payment", pay));
    root.add_tool(tool_with((), WAIT_TOOL, "Waits", wait).with_effect(Effect::Resumable));

    let client = Client::connect(temporal_address).await?;
    let ctx = root.context().clone();
    let folder = folder.to_owned();
    let worker = Worker::new(&client, move |id| open_agent(ctx.child(), id, folder.clone()));
    worker.run().await?;
    Ok(())
}

/// Opens the session, and notes in the holds file for how long this worker has it.
async fn open_agent(scope: Scope, id: SessionId, folder: PathBuf) -> Result<Agent, AgentError> {
    let agent = Agent::open(scope, id.clone()).await?;
    journal::record_opened(&folder, &id).map_err(|error| AgentError::Plugin(error.into()))?;
    agent.context().defer(move || {
        _ = journal::record_closed(&folder, &id);
    });
    Ok(agent)
}

/// A tool of the default effect class, `once`: running it twice would pay twice.
async fn pay(
    folder: PathBuf,
    args: Map<String, Value>,
    call: Call,
) -> Result<&'static str, BoxError> {
    let session = call.session().ok_or("there is no session")?;
    let payment = journal::payment(session.id(), &args["number"]);

    // The waits let a fault strike before the effect, or between the effect and its result.
    sleep(PAYMENT_DELAY).await;
    journal::record_payment(&folder, &payment)?;
    sleep(PAYMENT_DELAY).await;
    Ok("paid")
}

async fn wait(_: (), args: Map<String, Value>, call: Call) -> Result<&'static str, BoxError> {
    if args["for"] == TIMER_PROMPT {
        call.sleep(TIMER)?;
    } else {
        call.wait_for::<bool>(EVENT_KEY)?;
    }
    Ok(WAIT_RESULT)
}

fn ask_if_large(call: &Call) -> Verdict {
    if call.args()["large"] == true { Verdict::Ask("it is large".into()) } else { Verdict::Allow }
}

/// A model that asks for each payment in turn. It never asks for one again, whatever became of it,
/// so a payment that is made twice is the fault of the harness.
struct Payer;

#[async_trait]
impl Model for Payer {
    async fn complete(
        &self,
        messages: &[Message],
        _: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        sleep(MODEL_DELAY).await;
        let has_said = |text| messages.iter().any(|message| message.content == text);
        let results = messages.iter().filter(|message| message.role == Role::Tool);
        let number = results.filter(|result| result.content != WAIT_RESULT).count();
        if number >= PAYMENTS {
            return Ok(Message::assistant("Paid.").into());
        }
        if number == LARGE_PAYMENT
            && !has_said(WAIT_RESULT)
            && let Some(prompt) =
                [TIMER_PROMPT, EVENT_PROMPT].into_iter().find(|one| has_said(*one))
        {
            let call = ToolCall::new("c", WAIT_TOOL, json!({"for": prompt}));
            return Ok(Message::assistant("").with_call(call).into());
        }
        let large = has_said(CAREFUL_PROMPT) && number == LARGE_PAYMENT;
        let call = ToolCall::new("c", "pay", json!({"number": number, "large": large}));
        Ok(Message::assistant("").with_call(call).into())
    }
}
