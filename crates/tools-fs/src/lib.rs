//! The tools with which a model reads, changes and searches files, over any
//! [`FileSystem`].
//!
//! Mount [`FileTools`] for all five, or add the ones that you want. They need a file system in the
//! context, such as one from `minidsh-fs`, and reach nothing outside its roots.
//!
//! ```
//! use minidsh_tools_fs::tools_api::{BoxError, Call, Tool, meta};
//! use minidsh_tools_fs::{FileTools, context::Scope, serde_json::json};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let ctx = Scope::new();
//! ctx.mount(minidsh_fs::MemoryFs::new().with_file("todo.txt", "buy milk\n"))?;
//! ctx.mount(FileTools)?;
//!
//! // In an agent the pipeline does this, after the guards have seen the path.
//! let edit = ctx.named::<dyn Tool>("edit_file").ok_or("it is not offered")?;
//! let args = json!({"path": "todo.txt", "old": "milk", "new": "bread"});
//! let output = edit.call(Call::new(&ctx, "1", "edit_file", args)).await?;
//!
//! assert_eq!(output.text, "Edited todo.txt.");
//! assert_eq!(output.meta[meta::DIFF], "--- todo.txt\n+++ todo.txt\n@@ -1 +1 @@\n-buy milk\n+buy bread\n");
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! | Tool | Result |
//! |---|---|
//! | [`read_file`](ReadFileTool) | A page of at most 2,000 numbered lines or about 48 KiB, or an image. |
//! | [`write_file`](WriteFileTool) | One line. The diff is only for people. |
//! | [`edit_file`](EditFileTool) | One line, or why the text did not match and how to try again. |
//! | [`glob`](GlobTool) | Up to 1,000 paths. |
//! | [`grep`](GrepTool) | Up to 200 lines, each with its path and number. |
//!
//! The tools take the names that other harnesses give their arguments, such as `file_path`, and
//! refuse any other. With [`Guidance`] mounted, their results say more.
//!
//! An edit changes only what was asked: the encoding, the byte order mark, the line ends and every
//! byte outside the match survive. Searches skip what git ignores, and what a guard denies or
//! would ask about. They name what they could not read.
//!
//! In a session, a file that has changed since the model read it is not overwritten. That holds
//! after a restart too, because each result in the log has the hash of the file as it was seen.
//!
//! # Limits
//!
//! A file that the model has never read may be overwritten. Files are handled whole, up to
//! [`fs_api::MAX_FILE_BYTES`], and one above 16 MiB gets no diff. The encoding of a file that is
//! neither UTF-8 nor marked as UTF-16 is a guess. No tool removes or renames a file.

mod change;
mod clip;
mod diff;
mod edit;
mod glob;
mod grep;
mod guidance;
mod loaded;
mod near_miss;
mod notebook;
mod outside;
mod read;
mod replace;
mod search;
mod seen;
mod spec;
mod target;
mod text;
mod walk;
mod write;

pub use edit::EditFileTool;
pub use glob::GlobTool;
pub use grep::GrepTool;
pub use guidance::Guidance;
pub use outside::OutsideReads;
pub use read::ReadFileTool;
pub use write::WriteFileTool;

pub use minidsh_context as context;
pub use minidsh_fs_api as fs_api;
pub use minidsh_message as message;
pub use minidsh_tools_api as tools_api;
pub use serde_json;

use minidsh_context::{Context, Need, Plugin};
use minidsh_fs_api::FileSystem;
use minidsh_tools_api::ToolsContext;

/// Offers all five tools. Mounting it needs a [`FileSystem`].
#[derive(Debug, Clone, Copy)]
pub struct FileTools;

impl Plugin for FileTools {
    fn needs(&self) -> Vec<Need> {
        vec![Need::of::<dyn FileSystem>()]
    }

    fn mount(self, ctx: &Context) {
        ctx.add_tool(ReadFileTool);
        ctx.add_tool(WriteFileTool);
        ctx.add_tool(EditFileTool);
        ctx.add_tool(GlobTool);
        ctx.add_tool(GrepTool);
    }
}
