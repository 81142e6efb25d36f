//! Checkpoints of what commands change.
//!
//! A command does not say what it will write. So the workspace is compared before and after it, and
//! each difference is saved and logged as if a file tool had made it. What changes between two
//! commands is the user's work, and is not logged.

mod git;

use crate::change::{Change, hash_of};
use crate::file_system::CheckpointedFs;
use crate::saved::SavedFiles;
use git::{Difference, Repository, Snapshot};
use minidsh_agent_api::{BeforeTurnEnd, Notice};
use minidsh_context::{Context, Need, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_fs_api::FileSystem;
use minidsh_session_api::{Custom, Event, SessionContext};
use minidsh_tools_api::{BoxError, Call, CallKind, Effect, ExecuteTool, Tool, ToolsContext};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::Mutex;

/// A command that changes more files than this, such as an install, is not logged.
const MAX_CHANGED_FILES: usize = 5000;

/// Stands in place of the hash of a file that was never read.
const NOT_SAVED: &str = "unknown";

/// The plugin that lets a rewind undo what commands did to the files of a git repository.
///
/// Mount it after [`Checkpoints`](crate::Checkpoints), in an agent whose workspace is on the local
/// disk. It runs the program `git`. Outside a repository it does nothing.
#[derive(Debug, Clone, Default)]
pub struct Snapshots {
    left_out: Vec<PathBuf>,
}

impl Snapshots {
    /// Never looks at `folder`. Name the folders of logs and checkpoints, if the workspace may hold them.
    #[must_use]
    pub fn leaving_out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.left_out.push(folder.into());
        self
    }
}

impl Plugin for Snapshots {
    fn needs(&self) -> Vec<Need> {
        vec![Need::of::<CheckpointedFs>()]
    }

    fn mount(self, ctx: &Context) {
        // `Context::mount` has checked that there is one.
        let Ok(files) = ctx.get::<CheckpointedFs>() else { return };
        if !is_in_a_repository(files.workspace()) {
            return;
        }
        let watcher = Arc::new(Watcher {
            ctx: ctx.clone(),
            files,
            left_out: self.left_out,
            state: Arc::default(),
        });
        ctx.provide(watcher.clone());

        let around_calls = watcher.clone();
        ctx.around(ExecuteTool, move |call, next| {
            let watcher = around_calls.clone();
            async move {
                if !may_write_unseen(&call) {
                    return next.run(call).await;
                }
                watcher.look(Moment::CallBegins).await;
                let output = next.run(call).await;
                watcher.look(Moment::CallHasEnded).await;
                output
            }
        });
        ctx.around(BeforeTurnEnd, move |end, next| {
            let watcher = watcher.clone();
            async move {
                if next.context().same_scope(&watcher.ctx) {
                    watcher.look(Moment::TurnEnds).await;
                }
                next.run(end).await
            }
        });
    }
}

/// A home folder that is a repository of dotfiles is not the project of every folder in it.
fn is_in_a_repository(workspace: &Path) -> bool {
    // In a linked worktree or a submodule, `.git` is a file.
    let is_top =
        |folder: &&Path| folder.join(".git/objects").is_dir() || folder.join(".git").is_file();
    let top = workspace.ancestors().find(is_top);
    top.is_some() && top != std::env::home_dir().as_deref()
}

/// Whether `call` may change files other than through the agent's file system.
fn may_write_unseen(call: &Call) -> bool {
    let ctx = call.context();
    let only_reads =
        ctx.named::<dyn Tool>(call.name()).is_some_and(|tool| tool.effect() == Effect::Read);
    let kind = ctx.describe_call(call.name(), call.args()).kind();
    !only_reads && matches!(kind, CallKind::Execute | CallKind::Other)
}

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    CallBegins,
    CallHasEnded,
    /// A call that was cut short has had no look at its end.
    TurnEnds,
}

pub(crate) struct Watcher {
    /// The top agent's context, so that a subagent's changes are in the log that is rewound.
    ctx: Context,
    files: Arc<CheckpointedFs>,
    left_out: Vec<PathBuf>,
    state: Arc<Mutex<WatcherState>>,
}

#[derive(Default)]
struct WatcherState {
    repository: Option<Repository>,
    last: Option<Snapshot>,
    /// Subagents' calls may overlap.
    running_calls: usize,
    /// Git cannot be run, or does not take the workspace for a repository.
    has_given_up: bool,
}

impl Watcher {
    pub(crate) async fn is_working(&self) -> bool {
        !self.state.lock().await.has_given_up
    }

    /// Takes a snapshot, and logs what has changed if a call may have done it.
    async fn look(self: &Arc<Self>, moment: Moment) {
        let watcher = self.clone();
        // A task of its own, since a call's handlers are dropped when it is cut short.
        let looked = tokio::spawn(async move { watcher.look_and_log(moment).await }).await;
        if let Err(error) = looked.unwrap_or_else(|panic| Err(panic.into())) {
            self.ctx.emit(&Notice::new(format!("a rewind will not undo this command: {error}")));
        }
    }

    async fn look_and_log(self: Arc<Self>, moment: Moment) -> Result<(), BoxError> {
        let mut state = self.state.clone().lock_owned().await;
        let was_running = state.running_calls > 0;
        state.running_calls = match moment {
            Moment::CallBegins => state.running_calls + 1,
            Moment::CallHasEnded => state.running_calls.saturating_sub(1),
            Moment::TurnEnds => 0,
        };
        if state.has_given_up || (moment == Moment::TurnEnds && !was_running) {
            return Ok(());
        }

        let session = self.ctx.session()?;
        let saved = self.files.saved(session.id());
        let comparing = tokio::task::spawn_blocking(move || {
            let changes = self.take_snapshot(&mut state, &saved, was_running);
            (state, changes)
        });
        // The lock is kept until the changes are logged, so that they are in order.
        let (_state, changes) = comparing.await?;
        let mut records: Vec<Event> = Vec::new();
        for change in changes? {
            records.push(Custom::new(Change::RECORD, serde_json::to_value(change)?).into());
        }
        if !records.is_empty() {
            session.append_with(|_| records).await?;
        }
        Ok(())
    }

    fn take_snapshot(
        &self,
        state: &mut WatcherState,
        saved: &SavedFiles,
        wants_changes: bool,
    ) -> io::Result<Vec<Change>> {
        if state.repository.is_none() {
            state.has_given_up = true;
            let folder = saved.snapshot_folder();
            state.repository = Repository::create(folder, self.files.workspace(), &self.left_out)?;
            state.has_given_up = state.repository.is_none();
        }
        let Some(repository) = &mut state.repository else { return Ok(Vec::new()) };

        // Taken first: after a failure it would blame the next command for all that came between.
        let last = state.last.take();
        let now = state.last.insert(repository.snapshot()?);
        let Some(last) = last.filter(|_| wants_changes) else { return Ok(Vec::new()) };
        let differences = repository.compare(&last, now)?;
        if differences.len() > MAX_CHANGED_FILES {
            return Err(io::Error::other(format!("it changed over {MAX_CHANGED_FILES} files")));
        }
        let mut changes = self.save(repository, saved, differences)?;
        // A rewind cannot bring these back, but it can name them.
        for path in repository.lost_since(&last) {
            changes.push(self.change_of(path, Some(NOT_SAVED.to_owned()), None));
        }
        Ok(changes)
    }

    /// Saves a checkpoint for each of `differences`, and gives their records.
    fn save(
        &self,
        repository: &Repository,
        saved: &SavedFiles,
        differences: Vec<Difference>,
    ) -> io::Result<Vec<Change>> {
        let old: Vec<&str> = differences.iter().filter_map(|file| file.before.as_deref()).collect();
        let mut old_hashes = Vec::new();
        repository.read_each(&old, |bytes| {
            saved.save_unsynced(bytes).map(|hash| old_hashes.push(hash))
        })?;

        let new: Vec<&str> = differences.iter().filter_map(|file| file.after.as_deref()).collect();
        let mut new_hashes = Vec::new();
        repository.read_each(&new, |bytes| {
            new_hashes.push(hash_of(bytes));
            Ok(())
        })?;

        let mut old_hashes = old_hashes.into_iter();
        let mut new_hashes = new_hashes.into_iter();
        let mut changes = Vec::new();
        for file in differences {
            let before = file.before.and_then(|_| old_hashes.next());
            let after = file.after.and_then(|_| new_hashes.next());
            let mut change = self.change_of(&file.path, before, after);
            if change.after.is_none() {
                change.mode = repository.unusual_mode_of(&file.path);
            }
            changes.push(change);
        }
        Ok(changes)
    }

    fn change_of(&self, path: &Path, before: Option<String>, after: Option<String>) -> Change {
        let workspace = self.files.workspace();
        Change {
            path: workspace.join(path),
            before,
            after,
            workspace: Some(workspace.to_owned()),
            during_command: true,
            mode: None,
        }
    }
}
