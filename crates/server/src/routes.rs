//! The table of routes, and its description in OpenAPI.

use crate::error::ApiError;
use crate::outcome::Outcome;
use crate::server::{Access, Server};
use crate::{ag_ui, commands, console, events, metrics, sessions};
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use minidsh_host::HostError;
use serde_json::{Value, json};
use std::sync::Arc;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(OpenApi)]
#[openapi(
    info(title = "minidsh", description = "Sessions of an agent, over HTTP."),
    // Relative to the description, so that it holds wherever the router is nested.
    servers((url = ".")),
    security(("token" = [])),
    components(schemas(Outcome)),
)]
struct Description;

pub(crate) fn router<S: Clone + Send + Sync + 'static>(server: Server) -> Router<S> {
    let (router, mut description) = OpenApiRouter::with_openapi(Description::openapi())
        .routes(routes!(commands::prompt))
        .routes(routes!(commands::steer))
        .routes(routes!(commands::look_up))
        .routes(routes!(commands::cancel_input))
        .routes(routes!(commands::decide))
        .routes(routes!(commands::deliver))
        .routes(routes!(commands::cancel))
        .routes(routes!(commands::resume))
        .routes(routes!(events::follow))
        .routes(routes!(sessions::list))
        .routes(routes!(sessions::show, sessions::delete))
        .routes(routes!(ag_ui::run))
        .routes(routes!(metrics::scrape))
        .routes(routes!(health))
        .split_for_parts();
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", token);
    // axum may clone every handler for each connection, and the description takes 700 KB.
    let description = Arc::new(description);

    router
        .route("/openapi.json", get(async move |_: Access| Json(&*description).into_response()))
        // The id of a subagent's call holds slashes, which callers need not escape.
        .route("/sessions/{session}/approvals/{awaited}/{*inner}", post(commands::decide))
        .route("/sessions/{session}/deliveries/{awaited}/{*inner}", post(commands::deliver))
        .merge(console::router())
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_method)
        .layer(middleware::from_fn_with_state(server.clone(), metrics::count))
        .layer(middleware::map_response(keep_private))
        .with_state(server)
}

/// Say whether the server takes requests.
#[utoipa::path(get, path = "/health", security(()), responses(
    (status = OK, description = "It does.", body = Object),
    (status = SERVICE_UNAVAILABLE, description = "It is shutting down.", body = ApiError),
))]
async fn health(State(server): State<Server>) -> Result<Json<Value>, ApiError> {
    if server.closed.is_cancelled() {
        return Err(HostError::ShuttingDown.into());
    }
    Ok(Json(json!({"status": "ok"})))
}

async fn no_such_route(_: Access) -> ApiError {
    let message =
        "there is no such route; `/openapi.json` lists them, and the console is at `/console`";
    ApiError::new(StatusCode::NOT_FOUND, "no_such_route", message)
}

async fn no_such_method(_: Access) -> ApiError {
    ApiError::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "no_such_method",
        "the route takes another method",
    )
}

/// No cache keeps a response, and no other site's page loads it as a script or an image.
async fn keep_private(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
    response
}
