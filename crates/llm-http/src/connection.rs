//! The HTTP client, and sending a body with it.

use crate::body::Body;
use crate::classify::transport_error;
use crate::tls;
use futures_util::{StreamExt, stream};
use minidsh_llm_api::ModelError;
use reqwest::{Client, RequestBuilder, Response, Url, redirect};
use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const USER_AGENT: &str = concat!("minidsh/", env!("CARGO_PKG_VERSION"));

pub(crate) fn client(base_url: &Url, idle_timeout: Duration) -> Result<Client, ModelError> {
    let tls = tls::config().map_err(|error| transport_error(&error))?;
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .tls_backend_preconfigured(tls)
        // A redirect would carry the key to another host.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(idle_timeout);
    // To a proxy, localhost would mean the proxy's own.
    if is_loopback(base_url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| transport_error(&error))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    // A URL has an IPv6 address in brackets.
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Sends a request. `last_answered` says whether the one before got an answer, and is updated.
///
/// After an answer the connection is kept. A server may close it just as it is used again, as
/// llama.cpp does after every stream. That is no failure of the provider, so the request goes a second
/// time at once.
pub(crate) async fn send(
    request: RequestBuilder,
    body: Body,
    last_answered: &AtomicBool,
) -> reqwest::Result<Response> {
    let may_use_kept_connection = last_answered.load(Ordering::Relaxed);
    let spare = if may_use_kept_connection { request.try_clone() } else { None };

    let mut sent = send_once(request, &body).await;
    if sent.as_ref().is_err_and(may_be_a_closed_connection)
        && let Some(spare) = spare
    {
        sent = send_once(spare, &body).await;
    }
    last_answered.store(sent.is_ok(), Ordering::Relaxed);
    sent
}

async fn send_once(request: RequestBuilder, body: &Body) -> reqwest::Result<Response> {
    // As a stream, so that the pieces need not be copied into one.
    let pieces = stream::iter(body.pieces()).map(Ok::<_, Infallible>);
    request.body(reqwest::Body::wrap_stream(pieces)).send().await
}

fn may_be_a_closed_connection(error: &reqwest::Error) -> bool {
    !error.is_timeout() && !error.is_connect()
}
