//! A web service that streams an agent's events and takes approvals. It has no login, so it listens
//! only on the loopback address. Its one optional argument is the port.
//!
//! ```sh
//! curl -N localhost:3000/s1/events &
//! curl localhost:3000/s1/prompt -H 'content-type: application/json' -d '"Refund order 7."'
//! curl localhost:3000/s1/approvals/call_9 -H 'content-type: application/json' -d true
//! ```

use axum::extract::{Json, Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{self, Sse};
use axum::{Router, routing};
use futures_util::StreamExt;
use minidsh::eventbus::Lagged;
use minidsh::prelude::*;
use minidsh_testkit::{Map, ScriptedModel, call, json, say};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::net::TcpListener;
use tokio::sync::Mutex;

const DEFAULT_PORT: u16 = 3000;

type HttpError = (StatusCode, String);

struct Service {
    /// The tools, guards and store that all agents share.
    shared: Scope,
    /// The open agents, by session id. A session has one writer, so all requests share its agent.
    agents: Mutex<HashMap<String, Agent>>,
}

impl Service {
    /// The agent of the session `id`, which is opened on first use.
    async fn agent(&self, id: String) -> Result<Agent, HttpError> {
        // Held while the agent is built, so that two requests cannot both open the session.
        let mut agents = self.agents.lock().await;
        if let Some(agent) = agents.get(&id) {
            return Ok(agent.clone());
        }

        let script = [call("refund", json!({"order": 7})), say("That is settled.")];
        let builder = Agent::builder_in(&self.shared).model(ScriptedModel::new(script));
        let agent = builder.session(&id).build().await.map_err(http_error)?;
        agents.insert(id, agent.clone());
        Ok(agent)
    }
}

fn http_error(error: AgentError) -> HttpError {
    let status = match error {
        AgentError::NotWaiting(_) => StatusCode::CONFLICT,
        _ => StatusCode::BAD_REQUEST,
    };
    (status, error.to_string())
}

/// Runs `turn` in a task of its own, so that it goes on if the client hangs up.
async fn run_detached(
    turn: impl Future<Output = Result<Outcome, AgentError>> + Send + 'static,
) -> Result<String, HttpError> {
    match tokio::spawn(turn).await {
        Ok(Ok(outcome)) => Ok(format!("{outcome}\n")),
        Ok(Err(error)) => Err(http_error(error)),
        Err(panic) => Err((StatusCode::INTERNAL_SERVER_ERROR, panic.to_string())),
    }
}

/// `POST /{id}/prompt`: runs a turn, and answers with where it left off.
async fn prompt(
    State(service): State<Arc<Service>>,
    Path(id): Path<String>,
    Json(text): Json<String>,
) -> Result<String, HttpError> {
    let agent = service.agent(id).await?;
    run_detached(async move { agent.run(text).await }).await
}

/// `POST /{id}/approvals/{call}`: approves or denies a call, and goes on with the turn.
async fn decide(
    State(service): State<Arc<Service>>,
    Path((id, call)): Path<(String, String)>,
    Json(approved): Json<bool>,
) -> Result<String, HttpError> {
    let agent = service.agent(id).await?;
    agent.decide(ApprovalDecision::new(call, approved)).await.map_err(http_error)?;
    run_detached(async move { agent.advance().await }).await
}

/// `GET /{id}/events`: the agent's events from now on, as server-sent events.
async fn events(
    State(service): State<Arc<Service>>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, HttpError> {
    let agent = service.agent(id).await?;
    Ok(Sse::new(agent.events().map(server_sent_event)))
}

fn server_sent_event(event: Result<AgentEvent, Lagged>) -> Result<sse::Event, axum::Error> {
    let blank = sse::Event::default();
    match event {
        Ok(AgentEvent::Record(record)) => blank.event("record").json_data(record),
        Ok(AgentEvent::Delta(Delta::Text(text))) => blank.event("text").json_data(text),
        Ok(_) => Ok(blank.comment("working")),
        Err(lagged) => blank.event("lagged").json_data(lagged.missed),
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let port = match std::env::args().nth(1) {
        Some(port) => port.parse()?,
        None => DEFAULT_PORT,
    };

    let refund = tool("refund", "Refunds an order", async |_: Map| Ok("Sent."));
    let shared = Agent::builder().tool(refund).ask_before("refund").into_scope()?;
    let service = Arc::new(Service { shared, agents: Mutex::default() });
    let routes = Router::new()
        .route("/{id}/prompt", routing::post(prompt))
        // The wildcard is there because the id of a call inside a subagent has a slash in it.
        .route("/{id}/approvals/{*call}", routing::post(decide))
        .route("/{id}/events", routing::get(events))
        .with_state(service);

    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("listening on {}", listener.local_addr()?);
    axum::serve(listener, routes).await?;
    Ok(())
}
