//! Going back to the end of a turn, in the conversation and in the files.
//!
//! The rewind is logged first, then the files are restored, and last its end is logged. Restoring
//! is safe to repeat, so whoever opens the session after a crash in between finishes it.

use crate::change::{Change, hash_in_background};
use crate::change_log::{ChangeLog, FINISHED};
use crate::file_system::CheckpointedFs;
use crate::report::{FileOutcome, Rewound, RewoundFile};
use crate::saved::SavedFiles;
use crate::snapshots::Watcher;
use futures_util::TryStreamExt;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::MissingService;
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_session_api::{
    Custom, EndReason, Event, Session, SessionError, SessionRewind, State, TurnCancel, USER,
};
use serde_json::json;
use std::io;
use std::path::Path;
use std::sync::Arc;

const NOT_SAVED: &str = "its earlier bytes were not saved";
/// The `seq` of a log's first record, which is where turn 0 ends.
const FIRST_SEQ: u64 = 1;

/// Why a rewind failed. A file that cannot be restored is no error, but a [`FileOutcome`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RewindError {
    /// There is no such finished turn, or the log cannot be read or appended to.
    #[error(transparent)]
    Session(#[from] SessionError),
    /// The open turn could not be closed.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// [`Checkpoints`](crate::Checkpoints) is not mounted.
    #[error(transparent)]
    NotMounted(#[from] MissingService),
    /// A logged change is not in the form that this crate writes.
    #[error("{0}")]
    UnreadableChange(String),
}

/// Takes the conversation and the files back to the end of `turn`, or to the start for 0.
///
/// A turn that is still open is first closed as interrupted.
///
/// # Errors
///
/// If the plugin is not mounted or `turn` has not ended, in which cases nothing is changed, or if
/// the log cannot be read or appended to.
pub async fn rewind(agent: &Agent, turn: u64) -> Result<Rewound, RewindError> {
    agent.context().get::<CheckpointedFs>()?;
    let session = agent.session();
    let target = end_of_turn(&**session, turn).await?;

    let has_open_turn = session.state().turn().is_some();
    if has_open_turn {
        session.append(TurnCancel::new(USER, EndReason::Interrupted)).await?;
        agent.advance().await?;
    }
    session.append(SessionRewind::new(target)).await?;
    let files = finish_rewind(agent).await?;
    Ok(Rewound { turn, files, covers_commands: covers_commands(agent).await })
}

/// Restores the files of the last rewind if that is still to do, and says what became of them.
///
/// It reads the log only if no turn has begun since a rewind, so it is cheap to call whenever a
/// session is opened.
///
/// # Errors
///
/// If the log cannot be read or appended to, or there is work to do and the plugin is not mounted.
pub async fn finish_rewind(agent: &Agent) -> Result<Vec<RewoundFile>, RewindError> {
    let session = agent.session();
    // A rewind leaves the last turn with no beginning.
    let was_just_rewound = session.state().last_turn().is_some_and(|turn| turn.began == 0);
    if !was_just_rewound {
        return Ok(Vec::new());
    }
    let workspace = agent.context().fs()?.workspace().to_owned();
    let log = ChangeLog::read(&**session).await?;
    let Some(target) = log.unfinished_rewind else {
        return Ok(Vec::new());
    };

    let files = agent.context().get::<CheckpointedFs>()?;
    let saved = files.saved(session.id());
    let mut reported = Vec::new();
    for changes in log.after(target, &workspace).into_values() {
        let outcome = undo(&files, saved.clone(), &changes).await;
        reported.extend(report(&files, &changes, outcome));
    }
    session.append(Custom::new(FINISHED, json!({"to": target}))).await?;
    Ok(reported)
}

/// What [`rewind()`] would do now. Nothing is changed.
///
/// # Errors
///
/// Those of [`rewind()`].
pub async fn preview_rewind(agent: &Agent, turn: u64) -> Result<Rewound, RewindError> {
    let files = agent.context().get::<CheckpointedFs>()?;
    let session = agent.session();
    let target = end_of_turn(&**session, turn).await?;
    let mut reported = Vec::new();
    let saved = files.saved(session.id());
    let log = ChangeLog::read(&**session).await?;
    for changes in log.after(target, files.workspace()).into_values() {
        let outcome = plan_undo(&files, &saved, &changes).await;
        reported.extend(report(&files, &changes, outcome));
    }
    Ok(Rewound { turn, files: reported, covers_commands: covers_commands(agent).await })
}

/// The `seq` of the record that ends `turn`.
async fn end_of_turn(session: &dyn Session, turn: u64) -> Result<u64, SessionError> {
    let mut end = if turn == 0 { Some(FIRST_SEQ) } else { None };
    let mut state = State::default();
    let mut records = session.read(FIRST_SEQ);
    while let Some(record) = records.try_next().await? {
        let is_in_turn = state.turn().is_some_and(|open| open.number == turn);
        if is_in_turn && matches!(record.event, Event::TurnEnd(_)) {
            end = Some(record.seq);
        }
        state.apply(&record)?;
    }
    end.ok_or(SessionError::NoSuchTurn(turn))
}

/// Undoes `changes`, which are all of one file. Gives `None` if the file is right already.
///
/// The undoing is itself saved and logged as a change, which is what lets a rewind go forward.
async fn undo(
    files: &CheckpointedFs,
    saved: Arc<SavedFiles>,
    changes: &[Change],
) -> io::Result<Option<FileOutcome>> {
    let path = &changes[0].path;
    let outcome = plan_undo(files, &saved, changes).await?;
    match (&outcome, changes[0].before.clone()) {
        (Some(FileOutcome::Removed), _) => files.remove(path).await?,
        (Some(FileOutcome::Restored), Some(hash)) => {
            let Some(bytes) = tokio::task::spawn_blocking(move || saved.load(&hash)).await? else {
                return Err(io::Error::other(NOT_SAVED));
            };
            files.write(path, &bytes).await?;
            if let Some(mode) = changes.iter().find_map(|change| change.mode) {
                set_mode(&files.resolve(path).await?, mode)?;
            }
        }
        _ => {}
    }
    Ok(outcome)
}

/// What undoing `changes` would do to their file.
async fn plan_undo(
    files: &CheckpointedFs,
    saved: &SavedFiles,
    changes: &[Change],
) -> io::Result<Option<FileOutcome>> {
    let first = &changes[0];
    let current = hash_in_background(files.read_if_present(&first.path).await?).await?;
    if current == first.before {
        return Ok(None);
    }
    if !is_unbroken_history(changes, &current) {
        return Ok(Some(FileOutcome::LeftAlone));
    }
    let outcome = match &first.before {
        None => FileOutcome::Removed,
        Some(hash) if saved.has(hash) => FileOutcome::Restored,
        Some(_) => FileOutcome::Failed(NOT_SAVED.to_owned()),
    };
    Ok(Some(outcome))
}

#[cfg(unix)]
fn set_mode(file: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// The line about one file, unless it was right already.
fn report(
    files: &CheckpointedFs,
    changes: &[Change],
    outcome: io::Result<Option<FileOutcome>>,
) -> Option<RewoundFile> {
    let outcome = outcome.unwrap_or_else(|why| Some(FileOutcome::Failed(why.to_string())))?;
    let path = &changes[0].path;
    let path = path.strip_prefix(files.workspace()).unwrap_or(path);
    let during_command = changes.iter().any(|change| change.during_command);
    Some(RewoundFile { path: path.to_owned(), outcome, during_command })
}

async fn covers_commands(agent: &Agent) -> bool {
    match agent.context().get::<Watcher>() {
        Ok(watcher) => watcher.is_working().await,
        Err(_) => false,
    }
}

/// Whether each change began where the one before it ended, and the last ended at `current`.
/// Otherwise someone else has edited the file, and undoing would destroy their work.
fn is_unbroken_history(changes: &[Change], current: &Option<String>) -> bool {
    let is_unbroken = changes.windows(2).all(|pair| pair[0].may_have_left(&pair[1].before));
    is_unbroken && changes.last().is_some_and(|last| last.may_have_left(current))
}
