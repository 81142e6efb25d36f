//! What the model is told of a repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Command;
use tokio::time::timeout;

const STATUS_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_NAMED_FILES: usize = 10;

/// With these git runs no monitor, fetches nothing, and writes no index, which would run a hook.
const STATUS: [&str; 9] = [
    "-c",
    "core.fsmonitor=false",
    "-c",
    "protocol.allow=never",
    "--no-optional-locks",
    "status",
    "--porcelain",
    "--no-renames",
    "--ignore-submodules=all",
];

/// The folder that has the `HEAD` of the repository that `workspace` lies in.
fn git_folder(workspace: &Path) -> Option<PathBuf> {
    let top = workspace.ancestors().find(|folder| folder.join(".git").exists())?;
    let git = top.join(".git");
    match fs::read_to_string(&git) {
        // A linked worktree, or a submodule.
        Ok(link) => Some(top.join(link.strip_prefix("gitdir:")?.trim())),
        Err(_) => Some(git),
    }
}

/// It is read from a file, since it is asked in every turn.
pub(crate) fn branch(workspace: &Path) -> String {
    let head =
        git_folder(workspace).and_then(|folder| fs::read_to_string(folder.join("HEAD")).ok());
    let Some(head) = head else { return "no repository".into() };
    match head.trim().strip_prefix("ref: refs/heads/") {
        None => "none; HEAD is detached".into(),
        // A repository that keeps its references in tables has this stand-in.
        Some(".invalid") => "unknown".into(),
        Some(branch) => branch.into(),
    }
}

/// The files that differ from the last commit. None if that cannot be told safely and quickly.
pub(crate) async fn changes(workspace: &Path) -> Option<String> {
    if may_run_programs(&git_folder(workspace)?) {
        return None;
    }
    let mut git = Command::new("git");
    git.args(STATUS).current_dir(workspace).stdin(Stdio::null()).kill_on_drop(true);
    let Ok(Ok(output)) = timeout(STATUS_TIMEOUT, git.output()).await else { return None };
    if !output.status.success() {
        return None;
    }

    let listed = String::from_utf8_lossy(&output.stdout);
    let named: Vec<&str> = listed.lines().take(MAX_NAMED_FILES).map(str::trim).collect();
    Some(match listed.lines().count() - named.len() {
        _ if named.is_empty() => "none".into(),
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    })
}

/// `git status` runs the filters that a repository's settings name. The folder may come from an
/// archive, and no one has approved a command yet.
fn may_run_programs(git_folder: &Path) -> bool {
    let read =
        |path: PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let common = git_folder.join(read(git_folder.join("commondir")).trim());
    let settings = read(common.join("config")) + &read(git_folder.join("config.worktree"));
    let settings = settings.to_lowercase();
    settings.contains("[filter") || settings.contains("[include")
}
