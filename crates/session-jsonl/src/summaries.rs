//! The file `.summaries`, which spares a list the reading of logs that have not changed.
//!
//! Each line holds a summary and the version of the log that it was made from, and a session's last
//! line counts. Any process may append one. A line that is missing, damaged or out of date costs
//! only a reading of that log.

use crate::disk::{failed, private_file};
use minidsh_session_api::{SessionError, SessionId, SessionStatus, Summary, serde_json};
use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::SystemTime;

/// No id begins with a dot, so this is no session's file.
const FILE_NAME: &str = ".summaries";

/// The file is written afresh when it has this many more lines than twice its sessions.
const SPARE_LINES: usize = 1000;

/// Tells one state of a log's file from another. The time notices a log that was put in its place.
pub(crate) type Version = (u64, SystemTime);

pub(crate) type Kept = (Summary, Version);

pub(crate) fn version_of(metadata: io::Result<Metadata>) -> Option<Version> {
    let metadata = metadata.ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

pub(crate) fn load(folder: &Path) -> HashMap<SessionId, Kept> {
    let bytes = fs::read(folder.join(FILE_NAME)).unwrap_or_default();
    let mut all = HashMap::new();
    let mut line_count = 0;
    for line in lines(&bytes) {
        line_count += 1;
        if let Ok(kept) = serde_json::from_slice::<Kept>(line) {
            all.insert(kept.0.id.clone(), kept);
        }
    }
    if line_count > 2 * all.len() + SPARE_LINES {
        let latest: Vec<u8> = all.values().flat_map(encode).collect();
        // A folder that can only be read can still be listed.
        _ = replace(folder, &latest);
    }
    all
}

pub(crate) fn append(folder: &Path, kept: &Kept) -> Result<(), SessionError> {
    // The first is out of date with the next append, and the second with the next release.
    if matches!(kept.0.status, SessionStatus::Running | SessionStatus::Unreadable) {
        return Ok(());
    }
    let path = folder.join(FILE_NAME);
    let file = private_file().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(&encode(kept))).map_err(failed("write", &path))
}

/// Takes out every line of a session that is being deleted, since those quote its first input.
pub(crate) fn remove(folder: &Path, id: &SessionId) -> Result<(), SessionError> {
    let path = folder.join(FILE_NAME);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read.map_err(failed("read", &path))?,
    };
    let own_start = format!(r#"[{{"id":"{id}","#);
    let others: Vec<&[u8]> =
        lines(&bytes).filter(|line| !line.starts_with(own_start.as_bytes())).collect();
    replace(folder, &others.concat()).map_err(failed("write", &path))
}

/// In place, since a reader that finds it half written only reads more logs.
fn replace(folder: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = folder.join(FILE_NAME);
    if bytes.is_empty() {
        return fs::remove_file(path);
    }
    // Appending never leaves a line that is half this process's and half another's.
    let mut file = private_file().append(true).open(path)?;
    file.set_len(0)?;
    file.write_all(bytes)
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

fn encode(kept: &Kept) -> Vec<u8> {
    // Only a time before 1970 has no JSON. Its line is then empty.
    let mut line = serde_json::to_vec(kept).unwrap_or_default();
    line.push(b'\n');
    line
}
