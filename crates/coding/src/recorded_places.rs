//! The file system of a replay in which no tool runs.
//!
//! Guards still judge each recorded call by the path that it resolves to. But a recording names the
//! folders of the machine that made it: its workspace, its added roots and its saved outputs.

use crate::home::expand_tilde;
use async_trait::async_trait;
use minidsh::fs::LocalFs;
use minidsh::fs_api::{Entry, FileSystem};
use minidsh::replay::Recording;
use minidsh::session_api::{Event, Record, ToolOutcome};
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) struct RecordedPlaces {
    today: LocalFs,
    recorded_workspace: Option<PathBuf>,
    /// The paths, as they were written, of the recorded calls that got past their tool's own check.
    reached: HashSet<PathBuf>,
}

impl RecordedPlaces {
    pub(crate) fn new(today: LocalFs, recording: &Recording) -> Self {
        let recorded_workspace = match recording.records().first().map(|first| &first.event) {
            Some(Event::SessionStart(start)) => start.workspace.as_ref().map(PathBuf::from),
            _ => None,
        };
        let logs = recording.subagents().chain([recording.records()]);
        let reached = logs.flat_map(paths_reached_in).collect();
        RecordedPlaces { today, recorded_workspace, reached }
    }

    /// A path in the recorded workspace stands for the same one in today's.
    fn relocate(&self, path: &Path) -> PathBuf {
        let today = self.today.workspace();
        let inside = self.recorded_workspace.as_ref().and_then(|old| path.strip_prefix(old).ok());
        match inside {
            // One checkout may lie inside the other, and a path that was resolved comes here again.
            Some(inside) if self.reached.contains(path) || !path.starts_with(today) => {
                today.join(inside)
            }
            _ => path.to_owned(),
        }
    }
}

fn paths_reached_in(log: &[Record]) -> Vec<PathBuf> {
    let mut called = HashMap::new();
    let mut paths = Vec::new();
    for record in log {
        let args = match &record.event {
            Event::ToolCalled(call) => {
                called.insert(&call.id, &call.args);
                continue;
            }
            Event::ApprovalRequest(request) => Some(&request.args),
            Event::ToolStart(start) => start.args.as_ref().or(called.get(&start.id).copied()),
            // Only a guard denies, and it is asked only about a path that was resolved.
            Event::ToolResult(result) if result.outcome == ToolOutcome::Denied => {
                called.get(&result.id).copied()
            }
            _ => continue,
        };
        // A call that did not start is logged only as the model wrote it.
        let path = args.and_then(|args| args["path"].as_str().or(args["file_path"].as_str()));
        if let Some(path) = path.map(PathBuf::from) {
            paths.push(expand_tilde(&path).unwrap_or(path));
        }
    }
    paths
}

#[async_trait]
impl FileSystem for RecordedPlaces {
    fn workspace(&self) -> &Path {
        self.today.workspace()
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match self.today.resolve(&self.relocate(path)).await {
            // It was in a root that this replay has not opened. It is named, and still cannot be read.
            Err(_) if self.reached.contains(path) => Ok(self.workspace().join(path)),
            resolved => resolved,
        }
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.today.read(&self.relocate(path)).await
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        self.today.list(&self.relocate(path)).await
    }

    async fn write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(changes_nothing())
    }

    async fn remove(&self, _: &Path) -> io::Result<()> {
        Err(changes_nothing())
    }
}

fn changes_nothing() -> io::Error {
    io::Error::new(io::ErrorKind::ReadOnlyFilesystem, "a replay changes no file")
}
