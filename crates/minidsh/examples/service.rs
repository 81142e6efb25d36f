//! A web service that streams an agent's events and takes approvals. It has no login, so it listens
//! on this machine only.
//!
//! ```sh
//! curl -N localhost:3000/s1/events &
//! curl localhost:3000/s1/prompt -H 'content-type: application/json' -d '"Refund order 7."'
//! curl localhost:3000/s1/approvals/call_9 -H 'content-type: application/json' -d true
//! ```

use axum::extract::{Json, Path, State};
use axum::response::sse::{self, Sse};
use axum::{Router, http::StatusCode, response::IntoResponse, routing};
use futures_util::StreamExt;
use minidsh::prelude::*;
use minidsh_testkit::{Map, ScriptedModel, call, json, say};
use std::{collections::HashMap, sync::Arc};
use tokio::sync::Mutex;

type Reply<T> = Result<T, (StatusCode, String)>;

struct Service {
    /// The tools, guards and store that all agents share.
    shared: Scope,
    agents: Mutex<HashMap<String, Agent>>,
}

impl Service {
    async fn agent(&self, id: String) -> Reply<Agent> {
        let mut agents = self.agents.lock().await;
        if let Some(agent) = agents.get(&id) {
            return Ok(agent.clone());
        }
        let model =
            ScriptedModel::new([call("refund", json!({"order": 7})), say("That is settled.")]);
        let agent = Agent::builder_in(&self.shared)
            .model(model)
            .session(&id)
            .build()
            .await
            .map_err(failed)?;
        Ok(agents.entry(id).or_insert(agent).clone())
    }
}

fn failed(error: AgentError) -> (StatusCode, String) {
    match error {
        AgentError::NotWaiting(_) => (StatusCode::CONFLICT, error.to_string()),
        _ => (StatusCode::BAD_REQUEST, error.to_string()),
    }
}

/// In a task of its own, so that the turn goes on if the client hangs up.
async fn detached(
    work: impl Future<Output = Result<Outcome, AgentError>> + Send + 'static,
) -> Reply<String> {
    let outcome = tokio::spawn(work)
        .await
        .map_err(|panic| (StatusCode::INTERNAL_SERVER_ERROR, panic.to_string()))?;
    Ok(format!("{}\n", outcome.map_err(failed)?))
}

async fn prompt(
    State(service): State<Arc<Service>>,
    Path(id): Path<String>,
    Json(text): Json<String>,
) -> Reply<String> {
    let agent = service.agent(id).await?;
    detached(async move { agent.run(text).await }).await
}

async fn decide(
    State(service): State<Arc<Service>>,
    Path((id, call)): Path<(String, String)>,
    Json(approved): Json<bool>,
) -> Reply<String> {
    let agent = service.agent(id).await?;
    agent.decide(ApprovalDecision::new(call, approved)).await.map_err(failed)?;
    detached(async move { agent.advance().await }).await
}

async fn events(
    State(service): State<Arc<Service>>,
    Path(id): Path<String>,
) -> Reply<impl IntoResponse> {
    Ok(Sse::new(service.agent(id).await?.events().map(|event| match event {
        Ok(AgentEvent::Record(record)) => sse::Event::default().event("record").json_data(record),
        Ok(AgentEvent::Delta(Delta::Text(text))) => {
            sse::Event::default().event("text").json_data(text)
        }
        Ok(_) => Ok(sse::Event::default().comment("working")),
        Err(lagged) => sse::Event::default().event("lagged").json_data(lagged.missed),
    })))
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let refund = tool("refund", "Refunds an order", async |_: Map| Ok("Sent."));
    let shared = Agent::builder().tool(refund).ask_before("refund").into_scope()?;
    let routes = Router::new()
        .route("/{id}/prompt", routing::post(prompt))
        .route("/{id}/approvals/{*call}", routing::post(decide))
        .route("/{id}/events", routing::get(events))
        .with_state(Arc::new(Service { shared, agents: Mutex::default() }));
    let port = std::env::args().nth(1).map_or(Ok(3000), |port| port.parse())?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("listening on {}", listener.local_addr()?);
    Ok(axum::serve(listener, routes).await?)
}
