//! A sandbox's paths as they are on the disk, just before a command starts.

use crate::request::{Network, Request};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each takes a mount, and bubblewrap needs about a second for this many.
pub(super) const MAX_PATHS: usize = 1000;

/// `ptmx` and `pts` are the two ends of pseudo-terminals.
const HARMLESS_DEVICES: [&str; 8] =
    ["null", "zero", "full", "random", "urandom", "ptmx", "pts", "shm"];
const GO_CACHE_IN_HOME: &str = "go/pkg";
const CACHES_IN_CARGO_HOME: [&str; 4] =
    ["registry", "git", ".package-cache", ".package-cache-mutate"];
const CACHES_IN_XDG_CACHE_HOME: [&str; 3] = ["pip", "uv", "go-build"];

/// Every path is resolved and exists.
pub(super) struct Layout {
    /// None lies in a protected or hidden folder.
    pub(super) writable: BTreeSet<PathBuf>,
    /// Each lies in a writable folder, since no other needs protecting.
    pub(super) protected: BTreeSet<PathBuf>,
    pub(super) hidden: BTreeSet<PathBuf>,
    pub(super) revealed: BTreeSet<PathBuf>,
    pub(super) network: Network,
    pub(super) has_too_many_paths: bool,
}

impl Layout {
    pub(super) fn of(request: &Request, workspace: &Path) -> Layout {
        let mut protected = existing(request.protected.iter().take(MAX_PATHS));
        let hidden = existing(request.hidden.iter().take(MAX_PATHS));

        let mut places = usual_places();
        places.push(workspace.to_owned());
        places.extend_from_slice(&request.roots);
        let mut writable = existing(&places);
        // Hardly a command works without `/dev/null`.
        writable.retain(|path| {
            is_device(path) || !(lies_in(path, &protected) || lies_in(path, &hidden))
        });
        protected.retain(|path| lies_in(path, &writable));

        Layout {
            writable,
            protected,
            hidden,
            revealed: existing(&request.revealed),
            network: request.network,
            has_too_many_paths: request.protected.len().max(request.hidden.len()) > MAX_PATHS,
        }
    }

    pub(super) fn is_in_writable(&self, path: &Path) -> bool {
        lies_in(path, &self.writable)
    }
}

/// Whether `path` is at or below one of `folders`.
pub(super) fn lies_in(path: &Path, folders: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|ancestor| folders.contains(ancestor))
}

pub(super) fn is_device(path: &Path) -> bool {
    path.starts_with("/dev")
}

fn existing<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
    paths.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// Where any command may write, so that builds work. None holds a program that is on the `PATH`.
fn usual_places() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_else(|| "/nonexistent".into());
    let cargo_home = folder_in_variable("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
    let cache_home = folder_in_variable("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"));
    let temporary = folder_in_variable("TMPDIR").unwrap_or_else(|| "/tmp".into());

    let mut places = vec![temporary];
    places.push(home.join(GO_CACHE_IN_HOME));
    places.extend(crate::npm::CACHES_IN_HOME.map(|cache| home.join(cache)));
    places.extend(HARMLESS_DEVICES.map(|device| Path::new("/dev").join(device)));
    places.extend(CACHES_IN_CARGO_HOME.map(|cache| cargo_home.join(cache)));
    places.extend(CACHES_IN_XDG_CACHE_HOME.map(|cache| cache_home.join(cache)));
    places
}

/// An empty variable counts as unset.
fn folder_in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
