//! A shop's support agent behind a server, and a client for it.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::request::Parts;
use axum::http::{Request, StatusCode};
use axum::response::Response;
use minidsh::prelude::*;
use minidsh::tools::AskUser;
use minidsh_server::host::LocalHost;
use minidsh_server::{Caller, Server};
use serde_json::Value;
use std::sync::{Arc, Mutex};
use tower::ServiceExt;

/// The user `root` is an operator. Any other is of the tenant that has their name.
fn caller_of(request: &Parts) -> Option<Caller> {
    match request.headers.get("user")?.to_str().ok()? {
        "root" => Some(Caller::operator("root")),
        tenant => Some(Caller::of_tenant(tenant, format!("someone of {tenant}"))),
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    euros: u32,
}

pub(crate) struct Service {
    pub(crate) server: Server,
    refunds: Arc<Mutex<Vec<u32>>>,
}

impl Service {
    /// Its agent has `ask_user`, and `refund`, which needs an approval.
    pub(crate) async fn start(model: impl Model) -> Service {
        let refunds = Arc::<Mutex<Vec<u32>>>::default();
        let ledger = refunds.clone();
        let refund = tool("refund", "Refunds", move |Refund { euros }| {
            ledger.lock().unwrap().push(euros);
            async { Ok("refunded") }
        });
        let agent = Agent::builder()
            .model(model)
            .system("HOUSE RULES")
            .tool(refund)
            .ask_before("refund")
            .tool(AskUser::default());
        let host = LocalHost::start(agent.into_scope().unwrap()).await.unwrap();
        Service { server: Server::new(host, caller_of), refunds }
    }

    pub(crate) fn refunds(&self) -> Vec<u32> {
        self.refunds.lock().unwrap().clone()
    }

    /// `route` is a method and a path, such as `GET /sessions`.
    pub(crate) fn request(user: &str, route: &str, body: impl Into<Body>) -> Request<Body> {
        let (method, path) = route.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(format!("/agents{path}"));
        request
            .header("user", user)
            .header("content-type", "application/json")
            .body(body.into())
            .unwrap()
    }

    pub(crate) async fn send(&self, request: Request<Body>) -> Response {
        Router::new().nest("/agents", self.server.router()).oneshot(request).await.unwrap()
    }

    pub(crate) async fn open(&self, user: &str, route: &str, body: Value) -> Response {
        self.send(Service::request(user, route, body.to_string())).await
    }

    pub(crate) async fn ask(&self, user: &str, route: &str, body: Value) -> (u16, Value) {
        let response = self.open(user, route, body).await;
        (
            response.status().as_u16(),
            serde_json::from_str(&text_of(response).await).unwrap_or_default(),
        )
    }

    /// The answer to a request of the tenant `north`, which must succeed.
    pub(crate) async fn ok(&self, route: &str, body: Value) -> Value {
        let (status, answer) = self.ask("north", route, body).await;
        assert_eq!(status, StatusCode::OK, "{route}: {answer}");
        answer
    }
}

pub(crate) async fn text_of(response: Response) -> String {
    String::from_utf8(to_bytes(response.into_body(), usize::MAX).await.unwrap().into()).unwrap()
}

/// The data of each event of a stream that ends.
pub(crate) async fn events_of(response: Response) -> Vec<Value> {
    let text = text_of(response).await;
    let data = text.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|json| serde_json::from_str(json).unwrap()).collect()
}
