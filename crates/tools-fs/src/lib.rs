//! `read_file`, `write_file`, `edit_file`, `glob` and `grep`, over any [`FileSystem`].
//!
//! An edit changes only what was asked: the encoding, the BOM, the line ends and every byte outside
//! the match survive. A file that has changed since the model read it is not overwritten.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_tools_api::ToolsContext;
//! use minidsh_tools_fs::{FileTools, ReadFileTool};
//!
//! let ctx = Scope::new();
//! ctx.mount(minidsh_fs::MemoryFs::new())?;
//! ctx.add_tool(ReadFileTool); // one of them,
//! ctx.mount(FileTools)?; // or all five
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

mod change;
mod read;
mod replace;
mod search;
mod seen;
mod text;
mod walk;

pub use change::{EditFileTool, WriteFileTool};
pub use read::ReadFileTool;
pub use search::{GlobTool, GrepTool};

use minidsh_context::{Context, Need, Plugin};
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_message::ToolSpec;
use minidsh_tools_api::{BoxError, Call, ToolsContext};
use serde_json::{Value, json};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Offers all five tools.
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

fn spec(name: &str, description: &str, properties: Value, required: &[&str]) -> Arc<ToolSpec> {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Arc::new(ToolSpec::new(name, description, parameters))
}

/// The file or folder that a call's `path` names; the workspace if it has none.
struct Target {
    fs: Arc<dyn FileSystem>,
    path: PathBuf,
}

impl Target {
    async fn of(call: &Call) -> Result<Self, BoxError> {
        let (fs, given) = (call.context().fs()?, call.args()["path"].as_str().unwrap_or("."));
        let refused = |why| format!("Cannot use {}: {why}.", clipped(given, 1000));
        let path = fs.resolve(Path::new(given)).await.map_err(refused)?;
        Ok(Target { fs, path })
    }

    /// A path as the model should write it.
    fn shown(&self, path: &Path) -> String {
        let short = path.strip_prefix(self.fs.workspace()).unwrap_or(path);
        if short == Path::new("") { ".".into() } else { short.display().to_string() }
    }

    fn name(&self) -> String {
        self.shown(&self.path)
    }

    fn failed(&self, verb: &str, error: &io::Error) -> BoxError {
        let why = match error.kind() {
            ErrorKind::NotFound => "there is no such file".into(),
            ErrorKind::IsADirectory => "it is a folder; use glob to list it".into(),
            _ => error.to_string(),
        };
        format!("Cannot {verb} {}: {why}.", self.name()).into()
    }
}

/// A line cut to `most` bytes.
fn clipped(line: &str, most: usize) -> std::borrow::Cow<'_, str> {
    match line.floor_char_boundary(most) {
        end if end == line.len() => line.into(),
        end => format!("{}[… {} more bytes]", &line[..end], line.len() - end).into(),
    }
}
