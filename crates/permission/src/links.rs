//! The other names of a file.
//!
//! A call states its path resolved, and a rule is often about a link: `.env` may lead to
//! `.env.production`. So a denial is held against every name that is known for the file. Finding
//! all would take a walk over the disk. These are known:
//!
//! - the path as the call wrote it;
//! - the paths that the rules spell out;
//! - the links in the file's own folder, and in those above it.

use minidsh_fs_api::{EntryKind, FileSystem};
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A name, and where it leads.
struct Link {
    name: PathBuf,
    target: PathBuf,
}

/// What has been looked up for one call.
pub(crate) struct Links {
    fs: Option<Arc<dyn FileSystem>>,
    added: Vec<Link>,
    /// None if folders are not to be listed.
    by_folder: Option<Mutex<HashMap<PathBuf, Arc<[Link]>>>>,
}

impl Links {
    pub(crate) fn new(fs: Option<Arc<dyn FileSystem>>, lists_folders: bool) -> Links {
        let by_folder = if lists_folders { Some(Mutex::default()) } else { None };
        Links { fs, added: Vec::new(), by_folder }
    }

    /// Notes where `written` leads, if that is somewhere else.
    pub(crate) async fn add(&mut self, written: &Path) {
        let Some(fs) = &self.fs else { return };
        let Ok(target) = fs.resolve(written).await else { return };
        let name = without_dots(&fs.workspace().join(written));
        if name != target {
            self.added.push(Link { name, target });
        }
    }

    /// The resolved `path`, and then its other names.
    pub(crate) async fn names_of(&self, path: &Path) -> Vec<PathBuf> {
        let mut names = vec![path.to_owned()];
        names.extend(names_through(&self.added, path));
        if let Some(fs) = &self.fs
            && let Some(by_folder) = &self.by_folder
        {
            for folder in path.ancestors().skip(1) {
                let known = lock(by_folder).get(folder).cloned();
                let links = match known {
                    Some(links) => links,
                    None => {
                        let links = links_in(&**fs, folder).await;
                        lock(by_folder).insert(folder.to_owned(), links.clone());
                        links
                    }
                };
                names.extend(names_through(&links, path));
            }
        }
        names
    }
}

fn names_through(links: &[Link], path: &Path) -> impl Iterator<Item = PathBuf> {
    links.iter().filter_map(move |link| {
        let below = path.strip_prefix(&link.target).ok()?;
        // Joining an empty path would leave a slash at the end.
        Some(link.name.components().chain(below.components()).collect())
    })
}

/// A folder that cannot be listed, such as one above the roots, has none.
async fn links_in(fs: &dyn FileSystem, folder: &Path) -> Arc<[Link]> {
    let mut links = Vec::new();
    for entry in fs.list(folder).await.unwrap_or_default() {
        if entry.kind != EntryKind::Link {
            continue;
        }
        let name = folder.join(&entry.name);
        if let Ok(target) = fs.resolve(&name).await {
            links.push(Link { name, target });
        }
    }
    links.into()
}

/// `path` with each `..` taken by the letter, as a person who writes a rule would read it.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
