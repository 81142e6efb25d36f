//! Offers the tools of MCP servers, over stdio or streamable HTTP, as `SERVER__TOOL`.
//!
//! A server that is dead, silent or noisy, or a tool that providers would refuse, is reported as an
//! [`McpProblem`] and harms no other. A list of tools that is not valid MCP is refused whole. A server
//! that crashed is started again for the next call.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_eventbus::EventBus;
//! use minidsh_tools_mcp::{McpConfig, McpProblem};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(minidsh_shell::LocalShell::new("."))?; // starts the servers, and ends them
//! ctx.on(|problem: &McpProblem, _| eprintln!("{problem}"));
//!
//! let config: McpConfig = r#"{"mcpServers": {"dead": {"command": "false"}}}"#.parse()?;
//! config.connect(&ctx).await;
//! # Ok(()) }
//! ```

mod config;
mod connection;
mod server;
mod tool;

pub use config::{McpConfig, McpConfigError};

use minidsh_context::Context;
use std::fmt;

/// A server, or one of its tools, cannot be used. This is emitted in the context.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct McpProblem {
    /// The server's name in the configuration.
    pub server: String,
    /// What is wrong.
    pub detail: String,
}

impl fmt::Display for McpProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MCP server {:?}: {}", self.server, self.detail)
    }
}

impl McpConfig {
    /// Starts all the servers at once, and offers their tools in `ctx` until its scope ends.
    ///
    /// Local servers need a [`Supervisor`](minidsh_shell_api::Supervisor) in `ctx`.
    pub async fn connect(self, ctx: &Context) {
        server::connect_all(ctx, self).await;
    }
}
