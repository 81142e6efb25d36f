//! The console: one page that holds no data, and the views that its script fills it with.
//!
//! The views are HTML, so that they share the report's rendering. maud escapes all that is put into
//! them. The script acts through the same routes as any other caller.

mod cards;
mod lists;
mod session;
mod shell;

use crate::server::Server;
use axum::Router;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use maud::Markup;
use minidsh_host::message::escape;

pub(crate) fn router() -> Router<Server> {
    Router::new()
        .route("/console", get(shell::page))
        .route("/console/inbox", get(lists::inbox))
        .route("/console/sessions", get(lists::sessions))
        .route("/console/sessions/{session}", get(session::view))
}

struct View(Markup);

impl IntoResponse for View {
    fn into_response(self) -> Response {
        // A character that turns text round could make a command look like another.
        let html = escape::visible(&self.0.into_string());
        // A view that is opened by itself runs nothing.
        ([("content-security-policy", "sandbox; default-src 'none'")], Html(html)).into_response()
    }
}
