//! The record of one change to one file.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io;
use std::path::{Path, PathBuf};

/// A file's hashes before and after a change. `None` stands for no file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    /// Absolute, with links resolved.
    pub(crate) path: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
    /// The workspace at the time. The first release did not log it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) workspace: Option<PathBuf>,
    /// It was seen while a command ran, and so may also be the user's own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) during_command: bool,
    /// The permissions of a file that was removed, if one that is written anew would have others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mode: Option<u32>,
}

impl Change {
    /// The name of the `custom` record that holds one.
    pub(crate) const RECORD: &str = "file/change";

    /// Takes the file to be in `workspace` now, if the one that it was in is gone. `first_workspace`
    /// is the session's.
    pub(crate) fn follow_move(&mut self, first_workspace: Option<&Path>, workspace: &Path) {
        if let Some(old) = self.workspace.as_deref().or(first_workspace)
            && let Ok(inside) = self.path.strip_prefix(old)
            && !old.exists()
        {
            self.path = workspace.join(inside);
        }
    }

    /// Whether this change may have left the file with `hash`.
    ///
    /// A change is logged before it is made, so a crash may have left either side of it.
    pub(crate) fn may_have_left(&self, hash: &Option<String>) -> bool {
        *hash == self.after || *hash == self.before
    }
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub(crate) fn hash_of(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The hash of a file's bytes, if there is a file. It may be large.
pub(crate) async fn hash_in_background(bytes: Option<Vec<u8>>) -> io::Result<Option<String>> {
    Ok(tokio::task::spawn_blocking(move || bytes.as_deref().map(hash_of)).await?)
}
