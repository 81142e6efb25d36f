//! The file tools, called through the pipeline.

mod changing;
#[cfg(unix)]
mod disk;
mod encodings;
mod guidance;
mod names;
mod offer;
#[cfg(unix)]
mod outside;
mod reading;
mod searching;
mod staleness;

use minidsh_fs::MemoryFs;
use minidsh_tools::ToolPipeline;
use minidsh_tools_fs::FileTools;
use minidsh_tools_fs::context::{Context, Plugin, Scope};
use minidsh_tools_fs::fs_api::FsContext;
use minidsh_tools_fs::message::ToolCall;
use minidsh_tools_fs::tools_api::{ToolOutcome, ToolOutput, ToolsContext};
use serde_json::{Value, json};
use std::path::Path;

fn tools_over(file_system: impl Plugin) -> Scope {
    let ctx = Scope::new();
    ctx.mount(file_system).unwrap();
    ctx.mount(ToolPipeline::default()).unwrap();
    ctx.mount(FileTools).unwrap();
    ctx
}

/// The tools over a workspace whose one file is called `f`.
fn with_file(bytes: impl AsRef<[u8]>) -> Scope {
    tools_over(MemoryFs::new().with_file("f", bytes))
}

async fn use_tool(ctx: &Context, name: &str, args: Value) -> ToolOutput {
    ctx.tools().unwrap().call(ctx, &[ToolCall::new("c", name, args)]).await.remove(0)
}

async fn bytes_of(ctx: &Context, name: &str) -> Vec<u8> {
    ctx.fs().unwrap().read(Path::new(name)).await.unwrap()
}

/// The file after the edit, or the error, in which case the file must be as it was.
async fn edit(before: &[u8], old: &str, new: &str) -> Result<Vec<u8>, String> {
    let ctx = with_file(before);
    let output = use_tool(&ctx, "edit_file", json!({"path": "f", "old": old, "new": new})).await;
    let after = bytes_of(&ctx, "f").await;
    if output.outcome == ToolOutcome::Ok {
        return Ok(after);
    }
    assert_eq!(after, before, "an edit that failed has changed the file");
    Err(output.text)
}
