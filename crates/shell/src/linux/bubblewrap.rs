//! Enforcing a sandbox with the program bubblewrap, which gives a command mounts of its own.
//!
//! The command keeps the system's process ids. So what it leaves in the background lives on, and a
//! later command can end it.

use super::layout::{Layout, is_device, lies_in};
use crate::request::Network;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};
use tokio::process::Command;

/// Root too gets a user namespace and no capabilities. Otherwise it could undo the mounts, or reach
/// around them through `/proc`.
const BASE_ARGUMENTS: [&str; 8] =
    ["--unshare-user", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev"];

/// Those that `--dev` makes itself.
const OWN_DEVICES: [&str; 7] = ["null", "zero", "full", "random", "urandom", "ptmx", "pts"];

/// What came of trying each program, which takes some milliseconds.
static TRIED: Mutex<BTreeMap<PathBuf, Result<(), String>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq)]
enum Mount {
    Writable,
    ReadOnly,
    Hidden,
}

/// The program, or why it cannot be used.
pub(super) fn find(layout: &Layout, workspace: &Path) -> Result<PathBuf, String> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    // One that a command could have written, or could lead a link to, is no guard against it.
    let folders = env::split_paths(&search_path)
        .filter(|folder| folder.is_absolute() && !layout.is_in_writable(folder));
    let mut programs = folders.filter_map(|folder| folder.join("bwrap").canonicalize().ok());
    let program = programs.find(|program| !layout.is_in_writable(program));
    let program = program.ok_or("bubblewrap is not installed")?;

    if is_root() && workspace.metadata().is_ok_and(|folder| folder.uid() != 0) {
        return Err("in bubblewrap, root could not write this workspace of another user".into());
    }
    let mut tried = TRIED.lock().unwrap_or_else(PoisonError::into_inner);
    tried.entry(program.clone()).or_insert_with(|| try_out(&program)).clone()?;
    Ok(program)
}

/// Containers and some distributions forbid the namespaces that it needs.
fn try_out(program: &Path) -> Result<(), String> {
    let output = std::process::Command::new(program)
        .args(BASE_ARGUMENTS)
        .args(["--unshare-net", "--perms", "0", "--tmpfs", "/dev/shm", "/bin/sh", "-c", ":"])
        .env_clear()
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("bubblewrap cannot be started: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!(
        "bubblewrap does not work here: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    ))
}

/// A command that runs whatever arguments are added to it in the sandbox.
pub(super) fn command(program: &Path, layout: &Layout) -> Command {
    let mut command = Command::new(program);
    command.args(BASE_ARGUMENTS);
    if layout.network != Network::On {
        command.arg("--unshare-net");
    }

    let mut hidden_folders = Vec::new();
    for (path, mount) in mounts(layout) {
        match mount {
            Mount::Writable if is_device(&path) => command.arg("--dev-bind").arg(&path),
            Mount::Writable => command.arg("--bind").arg(&path),
            Mount::ReadOnly => command.arg("--ro-bind").arg(&path),
            Mount::Hidden if path.is_dir() => {
                hidden_folders.push(path.clone());
                // In a folder that can be entered, files would seem deleted, and `git commit -a`
                // would commit that. So it can be passed through only to what is revealed in it.
                let reveals = layout.revealed.iter().any(|revealed| revealed.starts_with(&path));
                command.args(["--perms", if reveals { "0111" } else { "0" }, "--tmpfs"])
            }
            // A device on such a mount cannot be opened, so no one takes the file for empty.
            Mount::Hidden => command.args(["--ro-bind", "/dev/null"]),
        };
        command.arg(&path);
    }
    for folder in hidden_folders {
        command.arg("--remount-ro").arg(folder);
    }
    command.arg("--");
    command
}

/// In order of path, so that a folder is mounted before what is in it.
fn mounts(layout: &Layout) -> BTreeMap<PathBuf, Mount> {
    let mut mounts = BTreeMap::new();
    for path in &layout.writable {
        let is_own_device =
            OWN_DEVICES.iter().any(|name| path.starts_with(Path::new("/dev").join(name)));
        if !is_own_device {
            mounts.insert(path.clone(), Mount::Writable);
        }
    }
    // A mount point cannot be renamed. Were the folders above a protected file free to be, a command
    // could move them aside and make the file anew.
    for path in layout.protected.iter().chain(&layout.hidden) {
        for folder in path.ancestors().skip(1) {
            if layout.is_in_writable(folder) && !lies_in(folder, &layout.protected) {
                mounts.insert(folder.to_owned(), Mount::Writable);
            }
        }
    }
    mounts.extend(layout.protected.iter().map(|path| (path.clone(), Mount::ReadOnly)));
    mounts.extend(layout.hidden.iter().map(|path| (path.clone(), Mount::Hidden)));
    if layout.network == Network::Off {
        mounts.extend(bound_sockets().into_iter().map(|path| (path, Mount::Hidden)));
    }

    let is_in_hidden =
        |path: &Path| path.parent().is_some_and(|folder| lies_in(folder, &layout.hidden));
    mounts.retain(|path, _| !is_in_hidden(path) && is_reachable(path));
    for path in layout.revealed.iter().filter(|path| is_in_hidden(path)) {
        mounts.insert(path.clone(), Mount::ReadOnly);
    }
    mounts
}

/// The Unix sockets with a path, such as Docker's. A network of its own does not keep them from a
/// command.
fn bound_sockets() -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    // The path is the last column, and no other has a slash.
    let paths: BTreeSet<&str> =
        table.lines().filter_map(|row| Some(&row[row.find(" /")? + 1..])).collect();
    let resolved = paths.into_iter().filter_map(|path| Path::new(path).canonicalize().ok());
    resolved.filter(|path| path.metadata().is_ok_and(|file| file.file_type().is_socket())).collect()
}

/// In its namespace root cannot enter another user's private folder, so bubblewrap could mount
/// nothing in there. Neither can the command reach it.
fn is_reachable(path: &Path) -> bool {
    const OTHERS_MAY_ENTER: u32 = 0o001;
    let can_enter = |folder: &Path| {
        folder
            .metadata()
            .is_ok_and(|folder| folder.uid() == 0 || folder.mode() & OTHERS_MAY_ENTER != 0)
    };
    !is_root() || path.ancestors().skip(1).all(can_enter)
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
