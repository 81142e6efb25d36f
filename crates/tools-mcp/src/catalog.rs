//! Keeps the tools in a context in step with what the servers list.

use crate::config::McpConfig;
use crate::naming::tool_name;
use crate::resources::Resources;
use crate::search::{self, Sizes};
use crate::server::{ListedTool, Server};
use crate::tool::McpTool;
use futures_util::future::join_all;
use minidsh_context::Context;
use minidsh_message::Release;
use minidsh_prompt_api::{PromptContext, Section};
use minidsh_tools_api::{Tool, ToolsContext};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

/// A server that keeps saying that its tools have changed is asked for them no more often than this.
const RELIST_INTERVAL: Duration = Duration::from_millis(100);

const MAX_INSTRUCTION_BYTES: usize = 8000;
/// After the user's own sections.
const INSTRUCTIONS_ORDER: i32 = 1000;

impl McpConfig {
    /// Connects to all the servers at once, and offers their tools in `ctx` until its scope ends.
    ///
    /// It returns when each server has listed its tools or failed. A failure is emitted in `ctx` as an
    /// [`McpProblem`](crate::McpProblem), so listen before you connect. When a server later changes
    /// its list, the tools in `ctx` follow.
    ///
    /// Local servers need a [`Supervisor`](minidsh_shell_api::Supervisor) in `ctx`.
    pub async fn connect(self, ctx: &Context) {
        let options = self.options;
        let servers: Vec<Arc<Server>> = self
            .servers
            .into_iter()
            .filter(|(_, config)| !config.disabled)
            .map(|(name, config)| Arc::new(Server::new(ctx, name, config, &options)))
            .collect();
        let lists = join_all(servers.iter().map(|server| server.list_tools())).await;

        let sizes = Sizes::default();
        let mut names = Vec::new();
        let mut instructions = Vec::new();
        // Offered in a fixed order, whoever answered first, so that prompt caches hit.
        for (server, list) in servers.into_iter().zip(lists) {
            let Some(list) = list else { continue };
            let info = server.peer().await.ok().and_then(|peer| peer.peer_info());
            names.push(server.name.clone());
            if let Some(text) = info.as_ref().and_then(|info| info.instructions.as_deref()) {
                instructions.extend(instructions_of(&server, text));
            }

            let mut catalog = Catalog {
                ctx: ctx.clone(),
                server,
                offered: BTreeSet::new(),
                sizes: sizes.clone(),
            };
            catalog.offer(list);
            if options.resources && info.is_some_and(|info| info.capabilities.resources.is_some()) {
                catalog.offer_resources();
            }
            ctx.spawn(catalog.follow_changes());
        }
        if options.instructions {
            // Marked as ours, so that a replay, which starts no server, takes it from the recording.
            let section = Section::new(instructions.join("\n\n")).with_order(INSTRUCTIONS_ORDER);
            ctx.add_section("mcp", section.built_in_since(Release::SECOND));
        }
        if options.search && !names.is_empty() {
            search::mount(ctx, sizes, &names);
        }
    }
}

fn instructions_of(server: &Server, text: &str) -> Option<String> {
    if text.len() > MAX_INSTRUCTION_BYTES {
        server.report(format!(
            "only the first {MAX_INSTRUCTION_BYTES} bytes of its instructions are used"
        ));
    }
    let text = text[..text.floor_char_boundary(MAX_INSTRUCTION_BYTES)].trim();
    if text.is_empty() {
        None
    } else {
        Some(format!("The MCP server {} says of its own use:\n{text}", server.name))
    }
}

/// The tools that one server has in a context.
struct Catalog {
    ctx: Context,
    server: Arc<Server>,
    /// Their names in the context.
    offered: BTreeSet<String>,
    sizes: Sizes,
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

    fn offer_resources(&self) {
        let is_taken = |name: &str| self.ctx.named::<dyn Tool>(name).is_some();
        match tool_name(&self.server.name, "resources", is_taken) {
            Some(name) => self.ctx.add_tool(Resources::new(&self.server, &name)),
            None => {
                self.server.report("its resources are left out: another tool has their name".into())
            }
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
        self.sizes.add(&tool.spec());
        self.ctx.add_tool(tool);
        self.offered.insert(name);
        Ok(())
    }
}
