//! A configured server, whose connection is made when it is first needed and again when it is lost.

use crate::ServerState;
use crate::client::Client;
use crate::config::{Options, ServerConfig};
use crate::connection::{Connection, Connector};
use crate::oauth::{TokenFile, challenge_in};
use crate::problem::{McpProblem, plain_message};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_tools_api::BoxError;
use rmcp::model::{PaginatedRequestParams, ProtocolVersion, SubscriptionFilter};
use rmcp::{Peer, RoleClient};
use std::error::Error;
use std::sync::Arc;
use tokio::sync::{Mutex, Notify};

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 1000;

/// A tool as its server describes it.
pub(crate) type ListedTool = rmcp::model::Tool;

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) config: ServerConfig,
    /// None for a local server, and if tokens are kept nowhere.
    pub(crate) tokens: Option<TokenFile>,
    ctx: Context,
    /// Locked while connecting, so that calls that come together start one process.
    connection: Mutex<Option<Connection>>,
    tools_changed: Arc<Notify>,
}

impl Server {
    pub(crate) fn new(
        ctx: &Context,
        name: String,
        config: ServerConfig,
        options: &Options,
    ) -> Self {
        let url = config.url.as_deref().and_then(|url| config.expand(url).ok());
        let tokens = options
            .token_folder
            .as_deref()
            .zip(url)
            .map(|(folder, url)| TokenFile::new(folder, url));
        Server {
            name,
            config,
            tokens,
            ctx: ctx.clone(),
            connection: Mutex::new(None),
            tools_changed: Arc::new(Notify::new()),
        }
    }

    /// A handle for requests. It connects first if there is no connection, or the server has gone.
    pub(crate) async fn peer(&self) -> Result<Peer<RoleClient>, BoxError> {
        let mut connection = self.connection.lock().await;
        if let Some(current) = connection.as_ref()
            && !current.is_closed()
        {
            return Ok(current.peer());
        }
        let is_reconnecting = connection.is_some();
        // What is left of the old process ends before the new one starts.
        if let Some(old) = connection.take() {
            old.kill();
        }

        let client = Client {
            tools_changed: self.tools_changed.clone(),
            accept_defaults: self.config.accept_defaults,
        };
        let connector = Connector {
            ctx: &self.ctx,
            config: &self.config,
            tokens: self.tokens.as_ref(),
            client,
        };
        let opened = self.within_startup_timeout(connector.open()).await?;
        self.listen_for_changes(opened.peer());
        if is_reconnecting {
            // A server that has started again may have other tools.
            self.tools_changed.notify_one();
        }
        let peer = opened.peer();
        *connection = Some(opened);
        Ok(peer)
    }

    /// Asks for the server's tools. A failure is reported, and gives `None`. Either way, the
    /// context gets the server's state under its name.
    pub(crate) async fn list_tools(&self) -> Option<Vec<ListedTool>> {
        match self.try_list_tools().await {
            Ok(tools) => {
                self.ctx.add_named(&self.name, Arc::new(ServerState::Ready { tools: tools.len() }));
                Some(tools)
            }
            Err(error) => {
                let state = ServerState::Failed { error: error.to_string() };
                self.ctx.add_named(&self.name, Arc::new(state));
                self.report(error.to_string());
                None
            }
        }
    }

    /// Cuts a list of tools down to as many as one server may offer, and reports it if any are lost.
    pub(crate) fn enforce_tool_limit(&self, tools: &mut Vec<ListedTool>) {
        if tools.len() > MAX_TOOLS {
            self.report(format!("it has more than {MAX_TOOLS} tools, and the rest are left out"));
            tools.truncate(MAX_TOOLS);
        }
    }

    /// Waits until the list of tools may have changed.
    pub(crate) async fn tools_changed(&self) {
        self.tools_changed.notified().await;
    }

    pub(crate) fn report(&self, detail: String) {
        self.ctx.emit(&McpProblem { server: self.name.clone(), detail });
    }

    /// What the user must do, if `error` is the server's refusal of our credentials.
    pub(crate) fn advice_on_refusal(&self, error: &(dyn Error + 'static)) -> Option<String> {
        let tokens = self.tokens.as_ref()?;
        tokens.note_challenge(challenge_in(error)?);
        if self.config.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization")) {
            return Some("it refuses the header Authorization that its entry gives".into());
        }
        Some(format!("it needs a login, or a wider one: `minidsh mcp login {}`", self.name))
    }

    /// A stateless server tells of changes only those who ask.
    fn listen_for_changes(&self, peer: Peer<RoleClient>) {
        let Some(info) = peer.peer_info() else { return };
        let may_change =
            info.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
        if !may_change || info.protocol_version < ProtocolVersion::NO_INITIALIZE {
            return;
        }
        let tools_changed = self.tools_changed.clone();
        self.ctx.spawn(async move {
            let Ok(mut changes) =
                peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await
            else {
                return;
            };
            while let Ok(Some(_)) = changes.next().await {
                tools_changed.notify_one();
            }
        });
    }

    pub(crate) async fn try_list_tools(&self) -> Result<Vec<ListedTool>, BoxError> {
        let peer = self.peer().await?;
        let has_no_tools = peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none());
        if has_no_tools {
            return Ok(Vec::new());
        }
        self.within_startup_timeout(read_pages(&peer)).await
    }

    async fn within_startup_timeout<T>(
        &self,
        work: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, BoxError> {
        let limit = self.config.startup_timeout();
        let Ok(result) = tokio::time::timeout(limit, work).await else {
            let seconds = limit.as_secs();
            return Err(format!("it did not answer within {seconds} s (startup_timeout_s)").into());
        };
        result.map_err(|error| {
            self.advice_on_refusal(&*error).unwrap_or_else(|| plain_message(error)).into()
        })
    }
}

/// Reads a server's list of tools until it ends, or has more than may be offered.
async fn read_pages(peer: &Peer<RoleClient>) -> Result<Vec<ListedTool>, BoxError> {
    let mut tools = Vec::new();
    let mut cursor = None;
    for _ in 0..MAX_PAGES {
        let request = PaginatedRequestParams::default().with_cursor(cursor);
        let page = peer.list_tools(Some(request)).await?;
        tools.extend(page.tools);
        cursor = page.next_cursor;
        if cursor.is_none() || tools.len() > MAX_TOOLS {
            return Ok(tools);
        }
    }
    Err(format!("its list of tools has more than {MAX_PAGES} pages").into())
}
