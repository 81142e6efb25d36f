//! What a session's log says of its files.

use crate::change::Change;
use crate::rewind::RewindError;
use futures_util::TryStreamExt;
use minidsh_session_api::{Event, Session};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The name of the `custom` record which says that a rewind has dealt with all its files.
pub(crate) const FINISHED: &str = "file/rewound";

#[derive(Default)]
pub(crate) struct ChangeLog {
    /// The `seq` that a rewind goes back to, if it is logged and its end is not.
    pub(crate) unfinished_rewind: Option<u64>,
    first_workspace: Option<PathBuf>,
    /// Each with its `seq`.
    changes: Vec<(u64, Change)>,
}

impl ChangeLog {
    pub(crate) async fn read(session: &dyn Session) -> Result<Self, RewindError> {
        let mut log = ChangeLog::default();
        let mut records = session.read(1);
        while let Some(record) = records.try_next().await? {
            match record.event {
                Event::SessionStart(start) => {
                    log.first_workspace = start.workspace.map(PathBuf::from)
                }
                Event::SessionRewind(rewind) => log.unfinished_rewind = Some(rewind.to),
                Event::Custom(custom) if custom.name == FINISHED => log.unfinished_rewind = None,
                Event::Custom(custom) if custom.name == Change::RECORD => {
                    let change = serde_json::from_value(custom.data)
                        .map_err(|error| RewindError::UnreadableChange(error.to_string()))?;
                    log.changes.push((record.seq, change));
                }
                _ => {}
            }
        }
        Ok(log)
    }

    /// The changes after the record `seq`, by file and in order. No list is empty.
    pub(crate) fn after(self, seq: u64, workspace: &Path) -> BTreeMap<PathBuf, Vec<Change>> {
        let mut by_file = BTreeMap::<PathBuf, Vec<Change>>::new();
        for (_, mut change) in self.changes.into_iter().filter(|(logged, _)| *logged > seq) {
            change.follow_move(self.first_workspace.as_deref(), workspace);
            by_file.entry(change.path.clone()).or_default().push(change);
        }
        by_file
    }
}
