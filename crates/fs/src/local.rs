//! Files on the disk. Every access goes through a handle on its root, so a link that is swapped in
//! after a path was resolved still cannot lead outside.

use crate::disk;
use crate::resolve::{outside_the_roots, resolve};
use crate::root::Root;
use async_trait::async_trait;
use cap_std::fs::Dir;
use minidsh_context::{Context, Plugin};
use minidsh_fs_api::{Entry, FileSystem};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The disk, confined to a workspace and the roots that are added. Mounting it provides it.
///
/// A root is its path, as it is for a command: if the folder is made again, the new one is used.
#[derive(Debug, Clone)]
pub struct LocalFs {
    /// The workspace is the first.
    roots: Vec<Root>,
}

/// A path as the handle on its root takes it.
struct Located {
    root: Arc<Dir>,
    relative: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

impl LocalFs {
    /// The files under the folder `workspace`.
    ///
    /// # Errors
    /// If `workspace` is no folder that can be opened. The message names it.
    pub fn new(workspace: impl AsRef<Path>) -> io::Result<Self> {
        LocalFs { roots: Vec::new() }.with_root(workspace)
    }

    /// Also reads and writes under the folder `root`.
    ///
    /// # Errors
    /// If `root` is no folder that can be opened. The message names it.
    pub fn with_root(mut self, root: impl AsRef<Path>) -> io::Result<Self> {
        let path = root.as_ref();
        let root = Root::writable(path).map_err(|error| {
            let message = format!("cannot use the folder {}: {error}", path.display());
            io::Error::new(error.kind(), message)
        })?;
        self.roots.push(root);
        Ok(self)
    }

    /// Also reads under `root`, which need not exist yet. What is also under a writable root stays
    /// writable.
    ///
    /// # Errors
    /// If `root` cannot be resolved: it is empty or too long, or leads through too many links.
    pub fn with_read_only_root(mut self, root: impl AsRef<Path>) -> io::Result<Self> {
        let absolute = std::path::absolute(root)?;
        let path = resolve(Path::new(""), &absolute, link_target)?;
        self.roots.push(Root::read_only(path));
        Ok(self)
    }

    /// The one name of `path`, wherever that lies.
    fn resolve_unconfined(&self, path: &Path) -> io::Result<PathBuf> {
        // Roots are resolved already, so a path that begins with one need not be walked from the top.
        for root in &self.roots {
            if let Ok(rest) = path.strip_prefix(&root.path) {
                return resolve(&root.path, rest, link_target);
            }
        }
        resolve(self.workspace(), path, link_target)
    }

    /// The root that holds a resolved path. Where roots overlap, a writable one wins.
    fn root_of(&self, resolved: &Path) -> io::Result<&Root> {
        let holders = self.roots.iter().filter(|root| resolved.starts_with(&root.path));
        holders.max_by_key(|root| root.is_writable).ok_or_else(outside_the_roots)
    }

    fn locate(&self, path: &Path, access: Access) -> io::Result<Located> {
        let resolved = self.resolve_unconfined(path)?;
        let root = self.root_of(&resolved)?;
        if access == Access::Write && !root.is_writable {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is in a read-only root"));
        }
        let inside = resolved.strip_prefix(&root.path).map_err(|_| outside_the_roots())?;
        // With the dot, the root itself has a name too.
        let relative = Path::new(".").join(inside);
        let root = root.handle()?;
        Ok(Located { root, relative })
    }
}

fn link_target(path: &Path) -> Option<PathBuf> {
    path.read_link().ok()
}

impl Plugin for LocalFs {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn FileSystem>(Arc::new(self));
    }
}

#[async_trait]
impl FileSystem for LocalFs {
    fn workspace(&self) -> &Path {
        &self.roots[0].path
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let resolved = self.resolve_unconfined(path)?;
        self.root_of(&resolved)?;
        Ok(resolved)
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.locate(path, Access::Read)?;
        disk::read(&file.root, &file.relative).await
    }

    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let file = self.locate(path, Access::Write)?;
        let bytes = bytes.to_vec();
        tokio::task::spawn_blocking(move || disk::replace(&file.root, &file.relative, &bytes))
            .await?
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        let file = self.locate(path, Access::Write)?;
        file.root.remove_file(file.relative)
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let folder = self.locate(path, Access::Read)?;
        disk::list(&folder.root, &folder.relative)
    }

    async fn clean_up_write(&self, path: &Path) -> io::Result<()> {
        let file = self.locate(path, Access::Write)?;
        tokio::task::spawn_blocking(move || disk::remove_abandoned(&file.root, &file.relative))
            .await?
    }
}
