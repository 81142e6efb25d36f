//! Files that last as long as the process.

use crate::resolve::{outside, resolve};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_fs_api::{Entry, EntryKind, FileSystem};
use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const WORKSPACE: &str = "/workspace";

/// A folder has no bytes.
type Nodes = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// Files in memory, under `/workspace`. Clones share them, and mounting one provides it.
#[derive(Debug, Clone)]
pub struct MemoryFs(Arc<Mutex<Nodes>>);

impl MemoryFs {
    /// An empty workspace.
    pub fn new() -> Self {
        MemoryFs(Arc::new(Mutex::new([(WORKSPACE.into(), None)].into())))
    }

    /// Adds a file.
    ///
    /// # Panics
    /// If no file can be at `path`.
    #[must_use]
    pub fn with_file(self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Self {
        let path = path.as_ref();
        self.put(path, bytes.as_ref())
            .unwrap_or_else(|e| panic!("cannot add {}: {e}", path.display()));
        self
    }

    fn at(&self, path: &Path) -> io::Result<(PathBuf, MutexGuard<'_, Nodes>)> {
        let path = Some(resolve(self.workspace(), path, |_| None)?)
            .filter(|path| path.starts_with(WORKSPACE));
        Ok((path.ok_or_else(outside)?, self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn put(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let (path, mut nodes) = self.at(path)?;
        let folders = path.ancestors().skip(1).take_while(|above| above.starts_with(WORKSPACE));
        if folders.clone().any(|above| matches!(nodes.get(above), Some(Some(_)))) {
            return Err(ErrorKind::NotADirectory.into());
        }
        if nodes.get(&path) == Some(&None) {
            return Err(ErrorKind::IsADirectory.into());
        }
        nodes.extend(folders.map(|above| (above.to_owned(), None)));
        nodes.insert(path, Some(bytes.into()));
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

fn file<'a>(nodes: &'a Nodes, path: &Path) -> io::Result<&'a Vec<u8>> {
    Ok(nodes.get(path).ok_or(ErrorKind::NotFound)?.as_ref().ok_or(ErrorKind::IsADirectory)?)
}

#[async_trait]
impl FileSystem for MemoryFs {
    fn workspace(&self) -> &Path {
        Path::new(WORKSPACE)
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.at(path)?.0)
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (path, nodes) = self.at(path)?;
        file(&nodes, &path).cloned()
    }

    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.put(path, bytes)
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        let (path, mut nodes) = self.at(path)?;
        file(&nodes, &path)?;
        nodes.remove(&path);
        Ok(())
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        let (folder, nodes) = self.at(path)?;
        if nodes.get(&folder).ok_or(ErrorKind::NotFound)?.is_some() {
            return Err(ErrorKind::NotADirectory.into());
        }
        let below = nodes.range(folder.clone()..).take_while(|(path, _)| path.starts_with(&folder));
        let entry = |(path, bytes): (&PathBuf, &Option<_>)| {
            let kind = if bytes.is_some() { EntryKind::File } else { EntryKind::Folder };
            Some(Entry::new(path.file_name()?, kind))
        };
        Ok(below.filter(|(path, _)| path.parent() == Some(&folder)).filter_map(entry).collect())
    }
}
