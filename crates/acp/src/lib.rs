//! Serves agents to editors over version 1 of the Agent Client Protocol (ACP).
//!
//! ACP is the JSON-RPC protocol in which an editor talks to a coding agent that it has started as a
//! child process. This crate is the agent's side. You say how an [`Agent`](agent_api::Agent) is opened
//! when the editor asks for a session. The crate then runs the editor's prompts, streams the replies
//! and tool calls to it, has it answer approvals, and shows the log again when a session is loaded.
//!
//! A program calls [`serve`], which speaks on standard input and output. This example uses
//! [`serve_on`] with pipes in memory, so that it can play the editor too:
//!
//! ```
//! use minidsh_acp::agent_api::Agent;
//! use minidsh_acp::context::{Context, Scope};
//! use minidsh_acp::session_api::SessionSpec;
//! use minidsh_acp::tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
//! use minidsh_acp::{Open, tokio};
//! use std::error::Error;
//!
//! /// Opens an agent in a scope of its own, below `shared`, which has a model, a store and a loop.
//! async fn open_agent(shared: Context, open: Open) -> Result<Agent, Box<dyn Error + Send + Sync>> {
//!     let scope = shared.child();
//!     open.mcp.connect(&scope).await;
//!
//!     let mut spec = SessionSpec::default();
//!     spec.id = open.session;
//!     spec.workspace = Some(open.workspace.display().to_string());
//!     Ok(Agent::open(scope, spec).await?)
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn Error>> {
//! let root = Scope::new(); // Mount your plugins here.
//! let shared = root.context().clone();
//! let (mut requests, input) = tokio::io::duplex(4096);
//! let (output, responses) = tokio::io::duplex(4096);
//! tokio::spawn(minidsh_acp::serve_on(input, output, move |open| open_agent(shared.clone(), open)));
//!
//! let hello = r#"{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}"#;
//! requests.write_all(format!("{hello}\n").as_bytes()).await?;
//! let response = BufReader::new(responses).lines().next_line().await?.expect("a response");
//! assert!(response.contains(r#""loadSession":true"#));
//! # Ok(()) }
//! ```
//!
//! The agent's [controls and slash commands](agent_api::front_end) become the editor's config options,
//! modes and commands. A [`Service`] can also list and delete sessions, and offer ways to sign in.
//!
//! # How tools are shown
//!
//! No tool is known here by name. A call's kind, title and file come from the tool's own
//! [`describe`](minidsh_tools_api::Tool::describe), and so does what "Allow for the session" covers:
//! later calls of that tool with the same subject, such as the same path or command. A tool that gives
//! no kind is shown by its name alone, and is allowed for the session whatever its arguments, unless
//! its description has a narrower [scope](minidsh_tools_api::ApprovalScope).
//!
//! # What the model sees
//!
//! The prompt's text and images reach the model as they are. A link becomes a Markdown link, and an
//! embedded text file becomes its URI followed by its text in a code block.
//!
//! # Limits
//!
//! - Tools use the disk and their own shell, not the editor's unsaved buffers or its terminals.
//! - Audio, and embedded files that are neither text nor images, are refused.
//! - A plan's steps are shown, and not ticked off.

mod calls;
mod commands;
mod controls;
mod diff;
mod editor;
mod errors;
mod feed;
mod listing;
mod markdown;
mod open;
mod permission;
mod plan;
mod progress;
mod prompt;
mod server;
mod service;
mod session;
mod sign_in;
mod stop;
mod transport;

pub use open::Open;
pub use service::{AuthRequired, ListedSession, Service, SessionList};
pub use transport::{serve, serve_on};

pub use minidsh_agent_api as agent_api;
pub use minidsh_context as context;
pub use minidsh_session_api as session_api;
pub use minidsh_tools_mcp as tools_mcp;
pub use tokio;
