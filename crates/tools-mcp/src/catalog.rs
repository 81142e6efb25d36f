//! Keeps the tools in a context in step with what the servers list.

use crate::config::McpConfig;
use crate::naming::tool_name;
use crate::server::{ListedTool, Server};
use crate::tool::McpTool;
use futures_util::future::join_all;
use minidsh_context::Context;
use minidsh_tools_api::{Tool, ToolsContext};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

/// A server that keeps saying that its tools have changed is asked for them no more often than this.
const RELIST_INTERVAL: Duration = Duration::from_millis(100);

impl McpConfig {
    /// Connects to all the servers at once, and offers their tools in `ctx` until its scope ends.
    ///
    /// It returns when each server has listed its tools or failed. A failure is emitted in `ctx` as an
    /// [`McpProblem`](crate::McpProblem), so listen before you connect. When a server later changes
    /// its list, the tools in `ctx` follow.
    ///
    /// Local servers need a [`Supervisor`](minidsh_shell_api::Supervisor) in `ctx`.
    pub async fn connect(self, ctx: &Context) {
        let servers: Vec<Arc<Server>> = self
            .servers
            .into_iter()
            .filter(|(_, config)| !config.disabled)
            .map(|(name, config)| Arc::new(Server::new(ctx, name, config)))
            .collect();
        let lists = join_all(servers.iter().map(|server| server.list_tools())).await;

        // Offered in a fixed order, whoever answered first, so that prompt caches hit.
        for (server, list) in servers.into_iter().zip(lists) {
            let Some(list) = list else { continue };
            let mut catalog = Catalog { ctx: ctx.clone(), server, offered: BTreeSet::new() };
            catalog.offer(list);
            ctx.spawn(catalog.follow_changes());
        }
    }
}

/// The tools that one server has in a context.
struct Catalog {
    ctx: Context,
    server: Arc<Server>,
    /// Their names in the context.
    offered: BTreeSet<String>,
}

impl Catalog {
    /// Runs until the context's scope ends.
    async fn follow_changes(mut self) {
        loop {
            self.server.tools_changed().await;
            if let Some(list) = self.server.list_tools().await {
                self.offer(list);
            }
            tokio::time::sleep(RELIST_INTERVAL).await;
        }
    }

    /// Offers `list` in place of the server's earlier tools.
    fn offer(&mut self, mut list: Vec<ListedTool>) {
        self.server.enforce_tool_limit(&mut list);
        // Of two tools that want the same name, the same one gets it in every run.
        list.sort_by(|a, b| a.name.cmp(&b.name));

        let earlier = std::mem::take(&mut self.offered);
        for listed in list {
            if let Err(reason) = self.add(&listed, &earlier) {
                self.server.report(format!("its tool {:?} is left out: {reason}", listed.name));
            }
        }
        for withdrawn in earlier.difference(&self.offered) {
            self.ctx.mask::<dyn Tool>(withdrawn);
        }
    }

    /// Adds one tool. It may replace one of the server's `earlier` tools, but never another's.
    fn add(&mut self, listed: &ListedTool, earlier: &BTreeSet<String>) -> Result<(), String> {
        let is_taken = |name: &str| {
            if self.offered.contains(name) {
                return true;
            }
            !earlier.contains(name) && self.ctx.named::<dyn Tool>(name).is_some()
        };
        let name = tool_name(&self.server.name, &listed.name, is_taken)
            .ok_or("another tool has its name")?;
        let tool = McpTool::new(&self.server, &name, listed)?;
        self.ctx.add_tool(tool);
        self.offered.insert(name);
        Ok(())
    }
}
