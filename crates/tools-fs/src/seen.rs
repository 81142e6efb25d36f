//! Which version of each file the model has seen. It is a fold of the log, so it survives a restart.

use minidsh_session_api::{Cacheable, Event, Projection, Record, ToolResult};
use minidsh_tools_api::{BoxError, Call, ToolOutput, meta};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::{collections::HashMap, path::Path};

/// The key in a result's meta for the hash of the file at [`meta::PATH`].
const SHA256: &str = "sha256";

/// Notes in `output` that the model now knows the file at `path` as having this [`hash`].
pub(crate) fn mark(output: ToolOutput, path: &Path, hash: String) -> ToolOutput {
    output.with_meta(meta::PATH, path.to_string_lossy()).with_meta(SHA256, hash)
}

/// The hash of the file at `path` as the model last saw it, if it has.
pub(crate) async fn last_hash(call: &Call, path: &Path) -> Result<Option<String>, BoxError> {
    let Some(session) = call.session() else {
        return Ok(None);
    };
    Ok(session.project(|seen: &Seen| seen.last_hash(path)).await?)
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// By path, the oldest first. A rewind makes an older one the last again.
    versions: HashMap<String, Vec<Version>>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    /// The result that first showed it.
    seq: u64,
    hash: String,
}

impl Seen {
    fn last_hash(&self, path: &Path) -> Option<String> {
        let versions = self.versions.get(&*path.to_string_lossy())?;
        versions.last().map(|version| version.hash.clone())
    }

    fn note(&mut self, seq: u64, result: &ToolResult) {
        let Some(path) = result.meta.get(meta::PATH).and_then(Value::as_str) else {
            return;
        };
        let Some(hash) = result.meta.get(SHA256).and_then(Value::as_str) else {
            return;
        };
        let versions = self.versions.entry(path.to_owned()).or_default();
        if versions.last().is_none_or(|last| last.hash != hash) {
            versions.push(Version { seq, hash: hash.to_owned() });
        }
    }

    fn forget_after(&mut self, seq: u64) {
        for versions in self.versions.values_mut() {
            versions.retain(|version| version.seq <= seq);
        }
    }
}

impl Projection for Seen {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ToolResult(result) => self.note(record.seq, result),
            Event::SessionRewind(rewind) => self.forget_after(rewind.to),
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}
