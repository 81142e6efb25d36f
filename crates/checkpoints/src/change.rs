//! The record of one change to one file.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::path::PathBuf;

/// A file's hashes before and after a change. `None` stands for no file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    /// Absolute, with links resolved.
    pub(crate) path: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl Change {
    /// The name of the `custom` record that holds one.
    pub(crate) const RECORD: &str = "file/change";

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
