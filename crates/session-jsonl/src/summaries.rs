//! The file `.summaries`, which spares a list the reading of logs that have not changed.
//!
//! Each line holds a summary and the version of the log that it was made from, and a session's last
//! line counts. Any process may append one. A line that is missing, damaged or out of date costs
//! only a reading of that log.

use crate::disk::{failed, private_file};
use minidsh_session_api::{SessionError, SessionId, SessionStatus, Summary, serde_json};
use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::SystemTime;

/// No id begins with a dot, so this is no session's file.
const FILE_NAME: &str = ".summaries";

/// More than a usual line takes.
const AMPLE_LINE_BYTES: u64 = 1000;
/// The file is written afresh once it has room for this many more lines than there are sessions.
const SPARE_LINES: u64 = 1000;

/// Tells one state of a log's file from another. The time notices a log that was put in its place.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Version {
    length: u64,
    pub(crate) modified: SystemTime,
}

/// A summary, and the version of the log that it was made from.
#[derive(Clone)]
pub(crate) struct Kept {
    pub(crate) summary: Summary,
    pub(crate) version: Version,
}

pub(crate) fn version_of(metadata: io::Result<Metadata>) -> Option<Version> {
    let metadata = metadata.ok()?;
    Some(Version { length: metadata.len(), modified: metadata.modified().ok()? })
}

pub(crate) fn load(folder: &Path) -> HashMap<SessionId, Kept> {
    latest_in(&fs::read(folder.join(FILE_NAME)).unwrap_or_default())
}

fn latest_in(bytes: &[u8]) -> HashMap<SessionId, Kept> {
    let mut latest = HashMap::new();
    for kept in lines(bytes).filter_map(decode) {
        latest.insert(kept.summary.id.clone(), kept);
    }
    latest
}

/// Drops the lines that later ones have replaced, if the file is much larger than its sessions need.
pub(crate) fn shrink(folder: &Path, session_count: usize) {
    let max_bytes = (session_count as u64 + SPARE_LINES) * AMPLE_LINE_BYTES;
    let is_too_large = folder.join(FILE_NAME).metadata().is_ok_and(|file| file.len() > max_bytes);
    if session_count > 0 && is_too_large {
        // A folder that can only be read can still be listed.
        _ = rewrite(folder, |bytes| latest_in(bytes).values().flat_map(encode).collect());
    }
}

pub(crate) fn append(folder: &Path, kept: &Kept) -> Result<(), SessionError> {
    // The first is out of date with the next append, and the second with the next release.
    if matches!(kept.summary.status, SessionStatus::Running | SessionStatus::Unreadable) {
        return Ok(());
    }
    let path = folder.join(FILE_NAME);
    let file = private_file().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(&encode(kept))).map_err(failed("write", &path))
}

/// Takes out every line of a session that is being deleted, since those quote its first input.
pub(crate) fn remove(folder: &Path, id: &SessionId) -> Result<(), SessionError> {
    let own_start = format!(r#"[{{"id":"{id}","#);
    let without_own = |bytes: &[u8]| {
        let others: Vec<&[u8]> =
            lines(bytes).filter(|line| !line.starts_with(own_start.as_bytes())).collect();
        others.concat()
    };
    match rewrite(folder, without_own) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        rewritten => rewritten.map_err(failed("write", &folder.join(FILE_NAME))),
    }
}

/// In place, since a reader that finds it half written only reads more logs.
fn rewrite(folder: &Path, change: impl FnOnce(&[u8]) -> Vec<u8>) -> io::Result<()> {
    let path = folder.join(FILE_NAME);
    // Appending never leaves a line that is half this process's and half another's.
    let mut file = private_file().read(true).append(true).open(&path)?;
    // Or one delete could put back what another has taken out.
    file.lock()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let changed = change(&bytes);
    file.set_len(0)?;
    if changed.is_empty() { fs::remove_file(path) } else { file.write_all(&changed) }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

/// A line is `[summary, [length, modified]]`.
fn encode(kept: &Kept) -> Vec<u8> {
    let Version { length, modified } = kept.version;
    // Only a time before 1970 has no JSON. Its line is then empty.
    let mut line = serde_json::to_vec(&(&kept.summary, (length, modified))).unwrap_or_default();
    line.push(b'\n');
    line
}

/// None if the line is damaged.
fn decode(line: &[u8]) -> Option<Kept> {
    let (summary, (length, modified)) = serde_json::from_slice(line).ok()?;
    Some(Kept { summary, version: Version { length, modified } })
}
