//! Summaries in small files beside the logs, so that a list reads only the logs that have changed.
//!
//! A log only grows, so a summary holds while its log has the length that it was made at. A file
//! that is missing, damaged or out of date costs only a reading of the log.

use crate::disk::{failed, private_file};
use minidsh_session_api::{SessionError, SessionStatus, Summary, serde_json};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Tells one state of a log's file from another. The time notices a log that was put in its place.
pub(crate) type Version = (u64, SystemTime);

pub(crate) fn version_of(log: &Path) -> Option<Version> {
    let metadata = log.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

pub(crate) fn path_beside(log: &Path) -> PathBuf {
    log.with_extension("summary")
}

/// The summary of `log`, if one was kept at this `version`.
pub(crate) fn load(log: &Path, version: Version) -> Option<Summary> {
    let json = fs::read(path_beside(log)).ok()?;
    let (kept_at, summary): (Version, Summary) = serde_json::from_slice(&json).ok()?;
    if kept_at == version { Some(summary) } else { None }
}

pub(crate) fn save(log: &Path, version: Version, summary: &Summary) -> Result<(), SessionError> {
    // The first is out of date with the next append, and the second with the next release.
    if matches!(summary.status, SessionStatus::Running | SessionStatus::Unreadable) {
        return Ok(());
    }
    let path = path_beside(log);
    let write = || {
        let json = serde_json::to_vec(&(version, summary))?;
        private_file().create(true).truncate(true).open(&path)?.write_all(&json)
    };
    write().map_err(failed("write", &path))
}

pub(crate) fn remove(log: &Path) -> Result<(), SessionError> {
    let path = path_beside(log);
    match fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(failed("delete", &path)(error)),
        _ => Ok(()),
    }
}
