//! The file or folder that a call is about.

use crate::clip::clip;
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_tools_api::{BoxError, Call};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How much of a path that cannot be used is repeated in the error.
const MAX_QUOTED_BYTES: usize = 1000;

/// What a call's `path` names; the workspace if it has none.
pub(crate) struct Target {
    pub(crate) fs: Arc<dyn FileSystem>,
    /// Resolved.
    pub(crate) path: PathBuf,
}

impl Target {
    pub(crate) async fn of(call: &Call) -> Result<Self, BoxError> {
        let fs = call.context().fs()?;
        let given = call.args()["path"].as_str().unwrap_or(".");
        match fs.resolve(Path::new(given)).await {
            Ok(path) => Ok(Target { fs, path }),
            Err(why) => Err(format!("Cannot use {}: {why}.", clip(given, MAX_QUOTED_BYTES)).into()),
        }
    }

    /// Its path as the model should write it.
    pub(crate) fn name(&self) -> String {
        self.name_of(&self.path)
    }

    /// Any path as the model should write it: relative if it is in the workspace.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        let short = path.strip_prefix(self.fs.workspace()).unwrap_or(path);
        if short == Path::new("") { ".".into() } else { short.display().to_string() }
    }

    /// Tells the model why it cannot `verb` the target.
    pub(crate) fn cannot(&self, verb: &str, error: &io::Error) -> BoxError {
        let why = match error.kind() {
            ErrorKind::NotFound => "there is no such file".into(),
            ErrorKind::IsADirectory => "it is a folder; use glob to list it".into(),
            _ => error.to_string(),
        };
        format!("Cannot {verb} {}: {why}.", self.name()).into()
    }
}
