//! Removing what a write left behind when its process was killed.

use crate::change::Change;
use crate::file_system::CheckpointedFs;
use futures_util::TryStreamExt;
use minidsh_agent_api::Agent;
use minidsh_fs_api::FileSystem;
use minidsh_session_api::{EndReason, Event};
use std::collections::BTreeMap;
use std::io;

/// Removes the temporary files of writes that a crash may have cut short, in the workspace and
/// among the checkpoints.
///
/// It reads the log only if the last turn did not end as done, so it is cheap to call whenever a
/// session is opened.
///
/// # Errors
///
/// If the plugin is not mounted, the log cannot be read, or something cannot be removed.
pub async fn clean_up(agent: &Agent) -> io::Result<()> {
    let session = agent.session();
    let state = session.state();
    let Some(turn) = state.last_turn() else { return Ok(()) };
    // A rewind, which writes files too, leaves the last turn with no beginning.
    let is_done = turn.end.as_ref().is_some_and(|end| end.reason == EndReason::Done);
    if is_done && turn.began > 0 {
        return Ok(());
    }

    // Each change is logged before it is made. Temporary files are cleaned up by the folder.
    let mut files_by_folder = BTreeMap::new();
    let mut records = session.read(turn.began.max(1));
    while let Some(record) = records.try_next().await.map_err(io::Error::other)? {
        if let Event::Custom(custom) = record.event
            && custom.name == Change::RECORD
        {
            let change: Change = serde_json::from_value(custom.data)?;
            files_by_folder.insert(change.path.with_file_name(""), change.path);
        }
    }

    let files = agent.context().get::<CheckpointedFs>().map_err(io::Error::other)?;
    for path in files_by_folder.values() {
        // One in another workspace is out of reach.
        if files.resolve(path).await.is_ok() {
            files.clean_up_write(path).await?;
        }
    }
    files.saved(session.id()).remove_unfinished()
}
