//! Files that last as long as the process.

use crate::resolve::{outside_the_roots, resolve};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_fs_api::{Entry, EntryKind, FileSystem};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const WORKSPACE: &str = "/workspace";

#[derive(Debug)]
enum Node {
    File(Vec<u8>),
    Folder,
}

/// By resolved path. Paths are ordered by their components, so a folder is directly followed by
/// all that is below it.
type Nodes = BTreeMap<PathBuf, Node>;

/// Files in memory, under `/workspace`. Clones share them, and mounting one provides it.
#[derive(Debug, Clone)]
pub struct MemoryFs(Arc<Mutex<Nodes>>);

impl MemoryFs {
    /// An empty workspace.
    pub fn new() -> Self {
        let nodes = Nodes::from([(PathBuf::from(WORKSPACE), Node::Folder)]);
        MemoryFs(Arc::new(Mutex::new(nodes)))
    }

    /// Adds or replaces a file, with any folders above it.
    ///
    /// # Panics
    /// If no file can be at `path`: it is outside the workspace, a folder, or below a file.
    #[must_use]
    pub fn with_file(self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Self {
        let path = path.as_ref();
        if let Err(error) = self.put(path, bytes.as_ref()) {
            panic!("cannot add {}: {error}", path.display());
        }
        self
    }

    fn nodes(&self) -> MutexGuard<'_, Nodes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn put(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let path = resolve_in_workspace(path)?;
        let mut nodes = self.nodes();
        if folders_above(&path).any(|folder| matches!(nodes.get(folder), Some(Node::File(_)))) {
            return Err(ErrorKind::NotADirectory.into());
        }
        if let Some(Node::Folder) = nodes.get(&path) {
            return Err(ErrorKind::IsADirectory.into());
        }
        for folder in folders_above(&path) {
            nodes.insert(folder.to_owned(), Node::Folder);
        }
        nodes.insert(path, Node::File(bytes.to_vec()));
        Ok(())
    }
}

impl Default for MemoryFs {
    fn default() -> Self {
        Self::new()
    }
}

impl Plugin for MemoryFs {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn FileSystem>(Arc::new(self));
    }
}

fn resolve_in_workspace(path: &Path) -> io::Result<PathBuf> {
    let no_links = |_: &Path| None;
    let resolved = resolve(Path::new(WORKSPACE), path, no_links)?;
    if !resolved.starts_with(WORKSPACE) {
        return Err(outside_the_roots());
    }
    Ok(resolved)
}

fn folders_above(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).take_while(|folder| folder.starts_with(WORKSPACE))
}

fn file_bytes<'a>(nodes: &'a Nodes, path: &Path) -> io::Result<&'a [u8]> {
    match nodes.get(path) {
        Some(Node::File(bytes)) => Ok(bytes),
        Some(Node::Folder) => Err(ErrorKind::IsADirectory.into()),
        None => Err(ErrorKind::NotFound.into()),
    }
}

#[async_trait]
impl FileSystem for MemoryFs {
    fn workspace(&self) -> &Path {
        Path::new(WORKSPACE)
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        resolve_in_workspace(path)
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let path = resolve_in_workspace(path)?;
        file_bytes(&self.nodes(), &path).map(<[u8]>::to_vec)
    }

    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.put(path, bytes)
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        let path = resolve_in_workspace(path)?;
        let mut nodes = self.nodes();
        // Only a file can be removed.
        file_bytes(&nodes, &path)?;
        nodes.remove(&path);
        Ok(())
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let folder = resolve_in_workspace(path)?;
        let nodes = self.nodes();
        match nodes.get(&folder) {
            Some(Node::Folder) => {}
            Some(Node::File(_)) => return Err(ErrorKind::NotADirectory.into()),
            None => return Err(ErrorKind::NotFound.into()),
        }
        let below = nodes.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
        let mut entries = Vec::new();
        for (path, node) in below {
            if path.parent() == Some(&folder)
                && let Some(name) = path.file_name()
            {
                let kind = match node {
                    Node::File(_) => EntryKind::File,
                    Node::Folder => EntryKind::Folder,
                };
                entries.push(Entry::new(name, kind));
            }
        }
        Ok(entries)
    }
}
