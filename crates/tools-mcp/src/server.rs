//! A configured server: its connection, made again when it is lost, and its list of tools.

use crate::config::{McpConfig, ServerConfig};
use crate::connection::{Client, Connection, plainly};
use crate::{McpProblem, tool::McpTool};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_tools_api::{BoxError, Tool, ToolsContext};
use rmcp::{Peer, RoleClient, model::PaginatedRequestParams};
use std::{collections::BTreeSet, sync::Arc, time::Duration};
use tokio::sync::{Mutex, Notify};
use tokio::time::timeout;

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 1000;

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) config: ServerConfig,
    ctx: Context,
    connection: Mutex<Option<Connection>>,
    tools_changed: Arc<Notify>,
}

pub(crate) async fn connect_all(ctx: &Context, config: McpConfig) {
    let enabled = config.servers.into_iter().filter(|(_, config)| !config.disabled);
    let servers = Vec::from_iter(enabled.map(|(name, config)| {
        Arc::new(Server {
            name,
            config,
            ctx: ctx.clone(),
            connection: Mutex::default(),
            tools_changed: Arc::default(),
        })
    }));
    let lists = futures_util::future::join_all(servers.iter().map(Server::list)).await;
    // Offered in a fixed order, whoever answered first, so that prompt caches hit.
    for (server, list) in servers.into_iter().zip(lists) {
        let Some(list) = list else { continue };
        let mut offered = server.offer(list, &BTreeSet::new());
        ctx.spawn(async move {
            loop {
                server.tools_changed.notified().await;
                if let Some(list) = server.list().await {
                    offered = server.offer(list, &offered);
                }
                // A server that keeps saying so gets no more than ten requests a second.
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        });
    }
}

/// Reads a server's list of tools until it ends, or has more than are offered.
async fn pages(peer: &Peer<RoleClient>) -> Result<Vec<rmcp::model::Tool>, BoxError> {
    let (mut tools, mut cursor) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let page =
            peer.list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor))).await?;
        tools.extend(page.tools);
        cursor = page.next_cursor;
        if cursor.is_none() || tools.len() > MAX_TOOLS {
            return Ok(tools);
        }
    }
    Err(format!("its list of tools has more than {MAX_PAGES} pages").into())
}

impl Server {
    /// The connection, made now if there is none or the server has gone.
    pub(crate) async fn peer(&self) -> Result<Peer<RoleClient>, BoxError> {
        let mut connection = self.connection.lock().await;
        if let Some(live) = connection.as_ref().filter(|live| !live.service.is_transport_closed()) {
            return Ok(live.service.peer().clone());
        }
        let again = connection.take().is_some();
        let client = Client {
            tools_changed: self.tools_changed.clone(),
            accept_defaults: self.config.accept_defaults,
        };
        let opened = self.in_time(Connection::open(&self.ctx, &self.config, client)).await?;
        if again {
            self.tools_changed.notify_one();
        }
        Ok(connection.insert(opened).service.peer().clone())
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, BoxError> {
        let seconds = self.config.startup_timeout_s.unwrap_or(30);
        let late = format!("it did not answer within {seconds} s (startup_timeout_s)");
        timeout(Duration::from_secs(seconds.into()), work)
            .await
            .map_err(|_| late)?
            .map_err(|error| plainly(error).into())
    }

    async fn list(self: &Arc<Self>) -> Option<Vec<rmcp::model::Tool>> {
        let list = async {
            let peer = self.peer().await?;
            if peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
                return Ok(Vec::new());
            }
            self.in_time(pages(&peer)).await
        };
        list.await.inspect_err(|error| self.report(error.to_string())).ok()
    }

    /// Offers `list` in place of the tools named `before`, and returns the new names.
    fn offer(
        self: &Arc<Self>,
        mut list: Vec<rmcp::model::Tool>,
        before: &BTreeSet<String>,
    ) -> BTreeSet<String> {
        if list.len() > MAX_TOOLS {
            self.report(format!("it has more than {MAX_TOOLS} tools, and the rest are left out"));
            list.truncate(MAX_TOOLS);
        }
        list.sort_by(|a, b| a.name.cmp(&b.name));
        let mut names = BTreeSet::new();
        for listed in list {
            let taken = |name: &str| {
                names.contains(name)
                    || !before.contains(name) && self.ctx.named::<dyn Tool>(name).is_some()
            };
            match McpTool::new(self, &listed, taken) {
                Ok(tool) => {
                    names.insert(tool.spec().name.clone());
                    self.ctx.add_tool(tool);
                }
                Err(why) => self.report(format!("its tool {:?} is left out: {why}", listed.name)),
            }
        }
        before.difference(&names).for_each(|gone| self.ctx.mask::<dyn Tool>(gone));
        names
    }

    fn report(&self, detail: String) {
        self.ctx.emit(&McpProblem { server: self.name.clone(), detail });
    }
}
