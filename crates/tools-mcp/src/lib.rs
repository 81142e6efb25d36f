//! Offers the tools of MCP servers to an agent.
//!
//! The Model Context Protocol (MCP) lets a separate program, a *server*, offer tools. A *local*
//! server is a child process that speaks on its standard input and output. A *remote* one is reached
//! over streamable HTTP. An [`McpConfig`] names the servers, and [`McpConfig::connect`] adds their
//! tools to a context. From then on they are tools like any other: their calls pass the same guards
//! and approvals, and are logged.
//!
//! A server that cannot be used is no error. It is reported as an [`McpProblem`] and left out, and
//! the other servers go on working:
//!
//! ```
//! use minidsh_tools_mcp::context::Scope;
//! use minidsh_tools_mcp::eventbus::EventBus;
//! use minidsh_tools_mcp::{McpConfig, McpProblem};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // With an agent, use its context in place of this scope.
//! let ctx = Scope::new();
//! let (sender, problems) = std::sync::mpsc::channel();
//! ctx.on(move |problem: &McpProblem, _| _ = sender.send(problem.to_string()));
//!
//! let config: McpConfig = r#"{"mcpServers": {"issues": {"url": "${MY_ISSUES_MCP_URL}"}}}"#.parse()?;
//! config.connect(&ctx).await;
//!
//! assert_eq!(
//!     problems.try_recv()?,
//!     r#"MCP server "issues": the variable MY_ISSUES_MCP_URL is not set"#,
//! );
//! # Ok(()) }
//! ```
//!
//! Local servers are started by the [`Supervisor`](shell_api::Supervisor) in the context, which also
//! ends them. `LocalShell`, of the crate `minidsh-shell`, provides one.
//!
//! # What the model sees
//!
//! The tool `search` of the server `issues` is offered as `issues__search`, with the server's own
//! description and schema. A result reaches the model as its text, its structured part and its
//! images. A tool whose schema providers would refuse is reported and left out, since it would fail
//! every request. A server's [instructions](McpConfig::with_instructions) and
//! [resources](McpConfig::with_resources), and a [search](McpConfig::with_search) for tools, are options.
//!
//! If the connection breaks during a call, the model is told that the outcome is unknown, unless the
//! call is safe to repeat. The server is started again for the next call.
//!
//! # Limits
//!
//! - A server's prompts and sampling are not used, and the old SSE transport is refused.
//! - [OAuth](McpConfig::log_in) is for a user with a browser. Client credentials are not supported.
//! - A server has at most 1,000 tools. A list of tools that is not valid MCP is refused whole.

mod bounded_lines;
mod catalog;
mod client;
mod config;
mod connection;
mod naming;
mod oauth;
mod output;
mod problem;
mod process;
mod resources;
mod schema;
mod search;
mod server;
mod survey;
mod tool;
mod variables;

pub use config::{McpConfig, McpConfigError};
pub use connection::servers_closed;
pub use oauth::McpLoginError;
pub use problem::McpProblem;
pub use search::TOOL_SEARCH;
pub use survey::ServerState;

pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_shell_api as shell_api;
