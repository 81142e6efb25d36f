//! What the server counts, for Prometheus.

use crate::error::ApiError;
use crate::server::{Access, Server};
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use std::time::Instant;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Neither label is the caller's to choose, so there are few of them.
#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Labels {
    route: String,
    status: u16,
}

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<Labels, Histogram>,
    streams: Gauge,
    waiting: Gauge,
    pub(crate) dropped_readers: Counter,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        // From a millisecond to four minutes.
        let requests: Family<Labels, Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 10)));
        let streams = Gauge::default();
        let waiting = Gauge::default();
        let dropped_readers = Counter::default();

        let mut registry = Registry::with_prefix("minidsh");
        registry.register("request_seconds", "The time until a response begins", requests.clone());
        registry.register("open_streams", "Streams of events and AG-UI runs", streams.clone());
        registry.register("waiting_callers", "Callers who wait for an outcome", waiting.clone());
        registry.register(
            "dropped_readers",
            "Streams whose reader was too slow",
            dropped_readers.clone(),
        );
        Metrics { registry, requests, streams, waiting, dropped_readers }
    }
}

pub(crate) async fn count(State(server): State<Server>, request: Request, next: Next) -> Response {
    let matched = request.extensions().get::<MatchedPath>();
    let route = matched.map_or("none", MatchedPath::as_str).to_owned();
    let began = Instant::now();
    let response = next.run(request).await;
    let labels = Labels { route, status: response.status().as_u16() };
    server.metrics.requests.get_or_create(&labels).observe(began.elapsed().as_secs_f64());
    response
}

/// Get the server's metrics, for Prometheus. It is only for operators.
#[utoipa::path(get, path = "/metrics", responses(
    (status = OK, description = "The metrics.", content_type = "application/openmetrics-text"),
    (status = "default", description = "Why it failed.", body = ApiError),
))]
pub(crate) async fn scrape(access: Access) -> Result<Response, ApiError> {
    if access.caller.tenant.is_some() {
        return Err(ApiError::forbidden("the metrics are of all tenants, and only for operators"));
    }
    let Server { metrics, streams, waiting, .. } = &access.server;
    metrics.streams.set(streams.taken() as i64);
    metrics.waiting.set(waiting.taken() as i64);
    let mut page = String::new();
    text::encode(&mut page, &metrics.registry).map_err(ApiError::internal)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], page).into_response())
}
