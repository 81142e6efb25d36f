//! Going back to the end of a turn, in the conversation and in the files.
//!
//! The rewind is logged first, then the files are restored, and last its end is logged. Restoring
//! is safe to repeat, so whoever opens the session after a crash in between finishes it.

use crate::change::{Change, hash_in_background};
use crate::file_system::CheckpointedFs;
use crate::report::{FileOutcome, Rewound, RewoundFile};
use crate::saved::SavedFiles;
use futures_util::TryStreamExt;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::MissingService;
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_session_api::{
    Custom, EndReason, Event, Session, SessionError, SessionRewind, State, TurnCancel, USER,
};
use serde_json::json;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The name of the `custom` record which says that a rewind has dealt with all its files.
const FINISHED: &str = "file/rewound";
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
    Ok(Rewound { turn, files })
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
    let Some(unfinished) = Unfinished::find(&**session, &workspace).await? else {
        return Ok(Vec::new());
    };

    let files = agent.context().get::<CheckpointedFs>()?;
    let saved = files.saved(session.id());
    let mut report = Vec::new();
    for (path, changes) in &unfinished.changes {
        let outcome = match undo(&files, saved.clone(), changes).await {
            Ok(Some(outcome)) => outcome,
            Ok(None) => continue,
            Err(why) => FileOutcome::Failed(why.to_string()),
        };
        let path = path.strip_prefix(files.workspace()).unwrap_or(path);
        report.push(RewoundFile { path: path.to_owned(), outcome });
    }
    session.append(Custom::new(FINISHED, json!({"to": unfinished.target}))).await?;
    Ok(report)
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

/// A rewind that is logged, and whose end is not.
struct Unfinished {
    /// The `seq` that it goes back to.
    target: u64,
    /// The changes after `target`, by file and in order. No list is empty.
    changes: BTreeMap<PathBuf, Vec<Change>>,
}

impl Unfinished {
    async fn find(session: &dyn Session, workspace: &Path) -> Result<Option<Self>, RewindError> {
        let mut target = None;
        let mut changes_by_seq = Vec::new();
        let mut records = session.read(FIRST_SEQ);
        while let Some(record) = records.try_next().await? {
            match record.event {
                Event::SessionRewind(rewind) => target = Some(rewind.to),
                Event::Custom(custom) if custom.name == FINISHED => target = None,
                Event::Custom(custom) if custom.name == Change::RECORD => {
                    let change: Change = serde_json::from_value(custom.data)
                        .map_err(|error| RewindError::UnreadableChange(error.to_string()))?;
                    changes_by_seq.push((record.seq, change));
                }
                _ => {}
            }
        }
        let Some(target) = target else {
            return Ok(None);
        };

        let mut changes = BTreeMap::<PathBuf, Vec<Change>>::new();
        let state = session.state();
        let first_workspace = state.start().and_then(|start| start.workspace.as_deref());
        for (seq, mut change) in changes_by_seq {
            if seq > target {
                change.follow_move(first_workspace.map(Path::new), workspace);
                changes.entry(change.path.clone()).or_default().push(change);
            }
        }
        Ok(Some(Unfinished { target, changes }))
    }
}

/// Undoes `changes`, which are all of one file. Gives `None` if the file is right already.
///
/// The undoing is itself saved and logged as a change, which is what lets a rewind go forward.
async fn undo(
    files: &CheckpointedFs,
    saved: Arc<SavedFiles>,
    changes: &[Change],
) -> io::Result<Option<FileOutcome>> {
    let first = &changes[0];
    let current = hash_in_background(files.read_if_present(&first.path).await?).await?;
    if current == first.before {
        return Ok(None);
    }
    if !explain_everything(changes, &current) {
        return Ok(Some(FileOutcome::LeftAlone));
    }

    let Some(hash) = first.before.clone() else {
        files.remove(&first.path).await?;
        return Ok(Some(FileOutcome::Removed));
    };
    let Some(bytes) = tokio::task::spawn_blocking(move || saved.load(&hash)).await? else {
        return Err(io::Error::other("its earlier bytes were not saved"));
    };
    files.write(&first.path, &bytes).await?;
    Ok(Some(FileOutcome::Restored))
}

/// Whether each change began where the one before it ended, and the last ended at `current`.
/// Otherwise someone else has edited the file, and undoing would destroy their work.
fn explain_everything(changes: &[Change], current: &Option<String>) -> bool {
    let is_unbroken = changes.windows(2).all(|pair| pair[0].may_have_left(&pair[1].before));
    is_unbroken && changes.last().is_some_and(|last| last.may_have_left(current))
}
