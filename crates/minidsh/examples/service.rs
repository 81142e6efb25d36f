//! A web service for many tenants, which streams sessions and takes approvals. It believes the
//! caller's headers and lets anyone in a tenant approve, so it listens only on the loopback address.
//! Its one optional argument is the port.
//!
//! ```sh
//! as_north() { curl -N -H 'tenant: north' -H 'user: customer-1' -H 'content-type: application/json' "$@"; }
//! as_north localhost:3000/s1/inputs/request-1 -d '"Refund order 7."'
//! as_north localhost:3000/s1/events &
//! as_north localhost:3000/s1/approvals/call_8 -d true
//! ```

use axum::extract::{FromRequestParts, Json, Path};
use axum::http::{StatusCode, request::Parts};
use axum::response::sse::{self, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing};
use futures_util::StreamExt;
use minidsh::host::{Command, Host, HostError, InputStatus, LocalHost, Tenant, Update};
use minidsh::prelude::*;
use minidsh_testkit::{Map, ScriptedModel, call, json, say};
use tokio::net::TcpListener;

const DEFAULT_PORT: u16 = 3000;

/// Who makes a request. A real service takes this from its login.
struct Caller {
    tenant: Tenant,
    user: String,
}

impl FromRequestParts<LocalHost> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(request: &mut Parts, host: &LocalHost) -> Result<Self, StatusCode> {
        let header = |name| {
            let value = request.headers.get(name).and_then(|value| value.to_str().ok());
            value.ok_or(StatusCode::UNAUTHORIZED)
        };
        Ok(Caller { tenant: host.tenant(header("tenant")?), user: header("user")?.to_owned() })
    }
}

struct HttpError(HostError);

impl From<HostError> for HttpError {
    fn from(error: HostError) -> Self {
        HttpError(error)
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let status = match self.0 {
            HostError::NotFound(_) | HostError::UnknownCommand(_) => StatusCode::NOT_FOUND,
            HostError::Refused(_) => StatusCode::CONFLICT,
            HostError::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            HostError::Busy(_) | HostError::ShuttingDown => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, self.0.to_string()).into_response()
    }
}

/// `POST /{session}/inputs/{id}`: answers with this input's status, also when it is sent again.
async fn prompt(
    caller: Caller,
    Path((session, id)): Path<(String, String)>,
    Json(text): Json<String>,
) -> Result<Json<InputStatus>, HttpError> {
    let command = Command::prompt(text).with_id(id).with_sender(caller.user);
    Ok(Json(caller.tenant.run(&session, command).await?))
}

/// `POST /{session}/approvals/{call}`: approves or denies a call, and answers with its turn's status.
async fn decide(
    caller: Caller,
    Path((session, call)): Path<(String, String)>,
    Json(approved): Json<bool>,
) -> Result<Json<InputStatus>, HttpError> {
    let command = if approved { Command::approve(call) } else { Command::deny(call, "") };
    Ok(Json(caller.tenant.run(&session, command.with_sender(caller.user)).await?))
}

/// `GET /{session}/events`: the conversation from its start, as server-sent events.
async fn events(caller: Caller, Path(session): Path<String>) -> Result<Response, HttpError> {
    let updates = caller.tenant.follow(&session, 1).await?;
    Ok(Sse::new(updates.map(|update| update.map(server_sent_event))).into_response())
}

/// Only what the user may see: records also hold the system prompt and what tools returned.
fn server_sent_event(update: Update) -> sse::Event {
    let event = |name, text: &str| sse::Event::default().event(name).data(json!(text).to_string());
    match update {
        Update::Text(text) => event("text", &text),
        Update::Discard => event("discard", ""),
        Update::Record(record) => match record.event {
            Event::AssistantMessage(reply) if reply.sent_back.is_none() => {
                event("reply", &reply.content)
            }
            _ => sse::Event::default().comment("working"),
        },
        _ => sse::Event::default().comment("working"),
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let port = match std::env::args().nth(1) {
        Some(port) => port.parse()?,
        None => DEFAULT_PORT,
    };

    let model = ScriptedModel::new([call("refund", json!({"order": 7})), say("That is settled.")]);
    let refund = tool("refund", "Refunds an order", async |_: Map| Ok("Sent."));
    let shared = Agent::builder().model(model).tool(refund).ask_before("refund").into_scope()?;
    let routes = Router::new()
        .route("/{session}/inputs/{id}", routing::post(prompt))
        // The wildcard is there because the id of a call inside a subagent has a slash in it.
        .route("/{session}/approvals/{*call}", routing::post(decide))
        .route("/{session}/events", routing::get(events))
        .with_state(LocalHost::start(shared).await?);

    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    println!("listening on {}", listener.local_addr()?);
    axum::serve(listener, routes).await?;
    Ok(())
}
