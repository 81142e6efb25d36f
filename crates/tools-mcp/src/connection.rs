//! One live connection to a server, local or remote.

use crate::bounded_lines::BoundedLines;
use crate::client::Client;
use crate::config::ServerConfig;
use crate::oauth::TokenFile;
use crate::process::{Process, ProcessGuard};
use minidsh_context::Context;
use minidsh_tools_api::BoxError;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{Peer, RoleClient};
use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// How long a remote server gets to take note that its session is over.
const TIME_TO_CLOSE: Duration = Duration::from_millis(500);

static SHUTDOWNS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Waits until the servers of all scopes that have ended have been told so, and have had a moment to
/// save their work. That takes a second at most. Call it before your process exits, which would kill
/// them at once.
pub async fn servers_closed() {
    SHUTDOWNS.close();
    SHUTDOWNS.wait().await;
}

/// Dropping it closes the connection, and ends a local server with its children.
pub(crate) struct Connection {
    peer: Peer<RoleClient>,
    /// It is taken only in dropping.
    service: Option<RunningService<RoleClient, Client>>,
    process: Option<ProcessGuard>,
}

/// What a connection is opened with.
pub(crate) struct Connector<'a> {
    pub(crate) ctx: &'a Context,
    pub(crate) config: &'a ServerConfig,
    pub(crate) tokens: Option<&'a TokenFile>,
    pub(crate) client: Client,
}

impl Connector<'_> {
    /// Reaches the server by the handshake of the revisions up to 2025, or else by the stateless one.
    ///
    /// The older comes first, since an older server may answer a request that it does not know with
    /// silence or a crash.
    pub(crate) async fn open(&self) -> Result<Connection, BoxError> {
        let refusal = match self.open_by(ClientLifecycleMode::Initialize).await {
            Err(error) if error.downcast_ref().is_some_and(may_be_stateless) => error,
            opened => return opened,
        };
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        self.open_by(ClientLifecycleMode::Discover { preferred_versions })
            .await
            .map_err(|_| refusal)
    }

    async fn open_by(&self, mode: ClientLifecycleMode) -> Result<Connection, BoxError> {
        if let Some(fault) = &self.config.fault {
            return Err(fault.as_str().into());
        }
        if let Some(program) = &self.config.command {
            return self.open_local(program, mode).await;
        }
        if self.config.transport.eq_ignore_ascii_case("sse") {
            return Err(
                "the old SSE transport is not supported; use the server's streamable HTTP URL"
                    .into(),
            );
        }
        self.open_remote(mode).await
    }

    async fn open_local(
        &self,
        program: &str,
        mode: ClientLifecycleMode,
    ) -> Result<Connection, BoxError> {
        let Process { stdin, stdout, stderr, guard } =
            Process::start(self.ctx, program, self.config)?;
        let transport = AsyncRwTransport::new_client(BoundedLines::new(stdout), stdin)
            .with_max_line_length(MAX_MESSAGE_BYTES);
        match self.client.clone().serve_with_lifecycle(transport, mode).await {
            Ok(service) => Ok(Connection::new(service, Some(guard))),
            Err(refusal @ ClientInitializeError::JsonRpcError(_)) => Err(refusal.into()),
            Err(error) => {
                let stderr_text = stderr.text().await;
                let cause = if stderr_text.is_empty() {
                    error.to_string()
                } else {
                    format!("it said: {stderr_text}")
                };
                Err(format!("{program} did not start as an MCP server; {cause}").into())
            }
        }
    }

    async fn open_remote(&self, mode: ClientLifecycleMode) -> Result<Connection, BoxError> {
        let headers = headers(self.config)?;
        let authorization = match self.tokens {
            Some(tokens) if !headers.contains_key(&AUTHORIZATION) => tokens.manager().await?,
            _ => None,
        };
        // A redirect would take the headers, which may hold a token, to another host.
        let http = reqwest::Client::builder().redirect(Policy::none()).build()?;
        let url = self.config.expand(self.config.url.as_deref().unwrap_or_default())?;
        let settings = StreamableHttpClientTransportConfig::with_uri(url)
            .custom_headers(headers)
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);

        let client = self.client.clone();
        let service = match authorization {
            Some(manager) => {
                let transport = StreamableHttpClientTransport::with_client(
                    AuthClient::new(http, manager),
                    settings,
                );
                client.serve_with_lifecycle(transport, mode).await?
            }
            None => {
                client
                    .serve_with_lifecycle(
                        StreamableHttpClientTransport::with_client(http, settings),
                        mode,
                    )
                    .await?
            }
        };
        Ok(Connection::new(service, None))
    }
}

/// A stateless server refuses the handshake with an error of the protocol, which over HTTP has the status 400.
fn may_be_stateless(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::JsonRpcError(_)
        | ClientInitializeError::UncorrelatedErrorResponse { .. } => true,
        ClientInitializeError::TransportError { error, .. } => {
            error.to_string().contains("HTTP 400")
        }
        _ => false,
    }
}

impl Connection {
    fn new(service: RunningService<RoleClient, Client>, process: Option<ProcessGuard>) -> Self {
        Connection { peer: service.peer().clone(), service: Some(service), process }
    }

    /// The handle through which requests are sent.
    pub(crate) fn peer(&self) -> Peer<RoleClient> {
        self.peer.clone()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.peer.is_transport_closed()
    }

    /// Ends what is left of a local server at once.
    pub(crate) fn kill(mut self) {
        self.process = None;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // With no runtime, the fields' own drops end the server.
        let Ok(runtime) = Handle::try_current() else { return };
        let Some(service) = self.service.take() else { return };
        let process = self.process.take();
        let shutdown = async move {
            _ = timeout(TIME_TO_CLOSE, service.cancel()).await;
            if let Some(process) = process {
                process.end_politely().await;
            }
        };
        SHUTDOWNS.spawn_on(shutdown, &runtime);
    }
}

fn headers(config: &ServerConfig) -> Result<HashMap<HeaderName, HeaderValue>, String> {
    let mut headers = HashMap::new();
    for (name, value) in &config.headers {
        // The value may be a secret, so the error names only the header.
        let invalid = || format!("the header {name:?} has a character that HTTP does not allow");
        let header_name = name.parse().map_err(|_| invalid())?;
        let value = config.expand(value)?;
        let header_value = value.trim().parse().map_err(|_| invalid())?;
        headers.insert(header_name, header_value);
    }
    Ok(headers)
}
