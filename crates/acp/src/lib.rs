//! Serves agents to editors over version 1 of the Agent Client Protocol.
//!
//! You say how an agent is opened. This crate streams its replies and tool calls, has the editor
//! answer its approvals, and shows its log again when a session is loaded.
//!
//! ```no_run
//! use minidsh_agent_api::Agent;
//! use minidsh_session_api::SessionSpec;
//!
//! # async fn example(ctx: minidsh_context::Context) -> std::io::Result<()> {
//! // `ctx` has a model, a loop, a store and tools.
//! minidsh_acp::serve(move |open| {
//!     let (scope, mut spec) = (ctx.child(), SessionSpec::default());
//!     (spec.id, spec.workspace) = (open.session, Some(open.workspace.display().to_string()));
//!     async move {
//!         open.mcp.connect(&scope).await;
//!         Ok(Agent::open(scope, spec).await?)
//!     }
//! })
//! .await
//! # }
//! ```

mod calls;
mod diff;
mod feed;
mod permission;
mod requests;
mod server;
mod session;

use agent_client_protocol::Lines;
use futures_util::{SinkExt, TryStreamExt};
use minidsh_agent_api::Agent;
use minidsh_session_api::SessionId;
use minidsh_tools_mcp::McpConfig;
use std::{error::Error, io, path::PathBuf};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec, LinesCodecError};

const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The editor asks for an agent.
#[derive(Debug)]
#[non_exhaustive]
pub struct Open {
    /// The session to load, or none for a new one. Fail if there is no such session.
    pub session: Option<SessionId>,
    /// The folder to work in. It is absolute.
    pub workspace: PathBuf,
    /// The editor's MCP servers. Local ones start in the workspace.
    pub mcp: McpConfig,
}

/// Serves one editor on standard input and output until the input ends, and then closes its agents.
///
/// Each agent that `open` gives gets an [`Approver`](minidsh_tools_api::Approver) that asks the
/// editor. An error from `open` is the editor's answer. Nothing else may print to standard output.
pub async fn serve<F>(open: impl Fn(Open) -> F + Send + Sync + 'static) -> io::Result<()>
where
    F: Future<Output = Result<Agent, Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    serve_on(tokio::io::stdin(), tokio::io::stdout(), open).await
}

/// Like [`serve`], on any two streams, such as the halves of a socket.
pub async fn serve_on<F>(
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
    open: impl Fn(Open) -> F + Send + Sync + 'static,
) -> io::Result<()>
where
    F: Future<Output = Result<Agent, Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let incoming = FramedRead::new(input, LinesCodec::new_with_max_length(MAX_MESSAGE_BYTES));
    let outgoing =
        SinkExt::<String>::sink_map_err(FramedWrite::new(output, LinesCodec::new()), io_error);
    let lines = Lines::new(outgoing, incoming.map_err(io_error));
    server::run(lines, Box::new(move |asked| Box::pin(open(asked)))).await
}

fn io_error(error: LinesCodecError) -> io::Error {
    match error {
        LinesCodecError::Io(error) => error,
        LinesCodecError::MaxLineLengthExceeded => {
            io::Error::other(format!("a message is larger than {} MiB", MAX_MESSAGE_BYTES >> 20))
        }
    }
}
