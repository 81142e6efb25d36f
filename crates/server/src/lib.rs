//! Serves the sessions of a [`Host`](host::Host) over HTTP.
//!
//! [`Server::router`] is an axum router that you nest in your own application. It has routes to send
//! inputs and decisions, to follow and list sessions, an AG-UI endpoint for front ends such as
//! CopilotKit, and a console in which people answer what waits. `GET /openapi.json` describes them.
//!
//! Your application says who each [`Caller`] is. The caller is logged as the sender of their inputs
//! and the maker of their decisions, and sees only their tenant's sessions.
//!
//! ```
//! use minidsh::{Agent, BoxError, llm::EchoModel};
//! use minidsh_server::axum::{Router, http::request::Parts};
//! use minidsh_server::{Caller, Server, host::LocalHost};
//!
//! /// What your own middleware has found out about a request.
//! #[derive(Clone)]
//! struct User {
//!     name: String,
//!     company: String,
//! }
//!
//! fn caller_of(request: &Parts) -> Option<Caller> {
//!     let user = request.extensions.get::<User>()?;
//!     Some(Caller::of_tenant(&user.company, user.name.as_str()))
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let host = LocalHost::start(Agent::builder().model(EchoModel::new()).into_scope()?).await?;
//! let app: Router = Router::new().nest("/agents", Server::new(host, caller_of).router());
//! # Ok(()) }
//! ```
//!
//! The model sees nothing of the server.
//!
//! # Limits
//!
//! It speaks plain HTTP, and sends no CORS headers: add TLS and CORS in your own layers. Its limits
//! on streams and waiting callers are for all tenants together. An AG-UI client's own tools, context
//! and state do not reach the agent, and the client is told so.

mod ag_ui;
mod caller;
mod commands;
mod console;
mod error;
mod events;
mod extract;
mod internals;
mod metrics;
mod outcome;
mod routes;
mod server;
mod sessions;
mod stream;

pub use caller::{Authenticate, BearerToken, Caller};
pub use server::Server;

// What this crate's signatures need, so that it is its user's only dependency.
pub use axum;
pub use minidsh_host as host;
pub use minidsh_host::async_trait;
