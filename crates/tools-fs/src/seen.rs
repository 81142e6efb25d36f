//! Which version of each file the model has seen. It is a fold of the log, so it survives a restart.

use minidsh_session_api::{Event, Projection, Record};
use minidsh_tools_api::{BoxError, Call, ToolOutput, meta};
use sha2::{Digest, Sha256};
use std::{collections::HashMap, path::Path};

#[derive(Default)]
struct Seen {
    /// By path: each hash that was seen, with the `seq` at which it was.
    files: HashMap<String, Vec<(u64, String)>>,
}

impl Projection for Seen {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ToolResult(result) => {
                let field = |name| Some(result.meta.get(name)?.as_str()?.to_owned());
                if let Some((path, hash)) = field(meta::PATH).zip(field("sha256")) {
                    let versions = self.files.entry(path).or_default();
                    if versions.last().is_none_or(|(_, last)| *last != hash) {
                        versions.push((record.seq, hash));
                    }
                }
            }
            Event::SessionRewind(rewind) => {
                self.files.values_mut().for_each(|v| v.retain(|(seq, _)| *seq <= rewind.to))
            }
            _ => {}
        }
    }
}

/// Notes in `output` that the model now knows the file at `path` as `bytes`.
pub(crate) fn mark(output: ToolOutput, path: &Path, bytes: &[u8]) -> ToolOutput {
    output.with_meta(meta::PATH, path.to_string_lossy()).with_meta("sha256", hash(bytes))
}

/// Whether the model last saw the file at `path` as something other than `bytes`.
pub(crate) async fn is_stale(call: &Call, path: &Path, bytes: &[u8]) -> Result<bool, BoxError> {
    let Some(session) = call.session() else { return Ok(false) };
    let last = |seen: &Seen| Some(seen.files.get(&*path.to_string_lossy())?.last()?.1.clone());
    Ok(session.project(last).await?.is_some_and(|seen| seen != hash(bytes)))
}

fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
