//! One live connection to a server, local or remote.

use crate::bounded_lines::BoundedLines;
use crate::client::Client;
use crate::config::ServerConfig;
use crate::process::{Process, ProcessGuard};
use crate::variables::expand;
use minidsh_context::Context;
use minidsh_tools_api::BoxError;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{Peer, RoleClient, ServiceExt};
use std::collections::HashMap;

const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// Dropping it closes the connection, and ends a local server with its children.
pub(crate) struct Connection {
    service: RunningService<RoleClient, Client>,
    _process: Option<ProcessGuard>,
}

impl Connection {
    /// Reaches the server, and goes through the protocol's handshake.
    pub(crate) async fn open(
        ctx: &Context,
        config: &ServerConfig,
        client: Client,
    ) -> Result<Self, BoxError> {
        if let Some(program) = &config.command {
            return Self::open_local(ctx, program, config, client).await;
        }
        if config.url.is_some() && config.transport.eq_ignore_ascii_case("sse") {
            let refusal =
                "the old SSE transport is not supported; use the server's streamable HTTP URL";
            return Err(refusal.into());
        }
        let url = config.url.as_deref().unwrap_or_default();
        Self::open_remote(url, config, client).await
    }

    /// The handle through which requests are sent.
    pub(crate) fn peer(&self) -> Peer<RoleClient> {
        self.service.peer().clone()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.service.is_transport_closed()
    }

    async fn open_local(
        ctx: &Context,
        program: &str,
        config: &ServerConfig,
        client: Client,
    ) -> Result<Self, BoxError> {
        let Process { stdin, stdout, stderr, guard } = Process::start(ctx, program, config)?;
        let transport = AsyncRwTransport::new_client(BoundedLines::new(stdout), stdin)
            .with_max_line_length(MAX_MESSAGE_BYTES);
        match client.serve(transport).await {
            Ok(service) => Ok(Connection { service, _process: Some(guard) }),
            Err(error) => {
                let last_words = stderr.last_words().await;
                let cause = if last_words.is_empty() {
                    error.to_string()
                } else {
                    format!("it said: {last_words}")
                };
                Err(format!("{program} did not start as an MCP server; {cause}").into())
            }
        }
    }

    async fn open_remote(
        url: &str,
        config: &ServerConfig,
        client: Client,
    ) -> Result<Self, BoxError> {
        let headers = headers(config)?;
        // A redirect would take the headers, which may hold a token, to another host.
        let http = reqwest::Client::builder().redirect(Policy::none()).build()?;
        let url = expand(url)?;
        let settings = StreamableHttpClientTransportConfig::with_uri(url)
            .custom_headers(headers)
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);
        let transport = StreamableHttpClientTransport::with_client(http, settings);
        let service = client.serve(transport).await?;
        Ok(Connection { service, _process: None })
    }
}

fn headers(config: &ServerConfig) -> Result<HashMap<HeaderName, HeaderValue>, String> {
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        // The value may be a secret, so the error names only the header.
        let invalid = || format!("the header {name:?} has a character that HTTP does not allow");
        let header_name = name.parse().map_err(|_| invalid())?;
        let value = expand(value)?;
        let header_value = value.trim().parse().map_err(|_| invalid())?;
        headers.insert(header_name, header_value);
    }
    Ok(headers)
}
