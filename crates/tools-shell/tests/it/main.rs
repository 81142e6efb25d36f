//! The tool over a scripted shell, and over the real one.

mod ending;
#[cfg(unix)]
mod jobs;
#[cfg(unix)]
mod local;
mod offer;
mod output;
mod sandbox_exit;

use minidsh_tools_shell::ShellTool;
use minidsh_tools_shell::context::{Context, Scope};
use minidsh_tools_shell::shell_api::{Exit, Output, Shell, async_trait};
use minidsh_tools_shell::tools_api::{Call, Tool, ToolOutput};
use serde_json::json;
use std::{io, sync::Arc};

/// Prints some pieces whatever the command is, and then exits or hangs.
struct ScriptedShell {
    pieces: Vec<Vec<u8>>,
    exit: Option<Exit>,
}

#[async_trait]
impl Shell for ScriptedShell {
    async fn run(&self, _: &Context, _: &str, output: &mut Output<'_>) -> io::Result<Exit> {
        for piece in &self.pieces {
            output(piece);
        }
        match &self.exit {
            Some(exit) => Ok(exit.clone()),
            None => std::future::pending().await,
        }
    }
}

/// A scope whose shell prints `pieces`, and then ends with `exit`, or never if that is none.
fn printing(pieces: impl IntoIterator<Item = impl AsRef<[u8]>>, exit: Option<Exit>) -> Scope {
    let pieces = pieces.into_iter().map(|piece| piece.as_ref().to_vec()).collect();
    let ctx = Scope::new();
    ctx.provide::<dyn Shell>(Arc::new(ScriptedShell { pieces, exit }));
    ctx
}

fn command(ctx: &Context, line: &str) -> Call {
    Call::new(ctx, "call_7", "shell", json!({"command": line}))
}

async fn run(call: Call) -> ToolOutput {
    ShellTool::default().call(call).await.unwrap()
}
