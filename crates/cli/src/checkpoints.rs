//! A file system that saves a file's earlier bytes, and logs the change, before it makes it.

use crate::{home, text::sha256};
use async_trait::async_trait;
use minidsh::fs_api::{Entry, FileSystem};
use minidsh::prelude::*;
use minidsh::session_api::Custom;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

/// The name of the `custom` record that holds a [`Change`].
pub(crate) const CHANGE: &str = "file/change";
const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_SESSION_BYTES: u64 = 1 << 30;

/// The hashes of a file before and after. None stands for no file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

pub(crate) struct Checkpoints {
    inner: Arc<dyn FileSystem>,
    /// The top agent's, so that a subagent's changes are in the log that is rewound.
    ctx: Context,
    folder: PathBuf,
    /// Counted at the first save.
    saved_bytes: Mutex<Option<u64>>,
}

impl Checkpoints {
    /// Wraps the file system of `ctx`.
    pub(crate) fn mount(ctx: &Context, folder: PathBuf) -> anyhow::Result<()> {
        let checkpoints = Arc::new(Checkpoints {
            inner: ctx.fs()?,
            ctx: ctx.clone(),
            folder,
            saved_bytes: Mutex::default(),
        });
        ctx.provide::<dyn FileSystem>(checkpoints.clone());
        ctx.provide(checkpoints);
        Ok(())
    }

    /// The saved bytes that have this hash.
    pub(crate) fn saved(&self, hash: &str) -> Option<Vec<u8>> {
        let is_hash = hash.chars().all(|c| c.is_ascii_hexdigit());
        is_hash
            .then(|| fs::read(self.folder.join(hash)).ok())?
            .filter(|bytes| sha256(bytes) == hash)
    }

    pub(crate) async fn current(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        match self.inner.read(path).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    async fn before_change(&self, path: &Path, after: Option<&[u8]>) -> io::Result<()> {
        let before = self.current(path).await?.map(|bytes| self.save(&bytes)).transpose()?;
        let change =
            Change { path: self.inner.resolve(path).await?, before, after: after.map(sha256) };
        let session = self.ctx.session().map_err(io::Error::other)?;
        session
            .append(Custom::new(CHANGE, serde_json::to_value(change)?))
            .await
            .map_err(io::Error::other)?;
        session.sync().await.map_err(io::Error::other)
    }

    /// Returns the hash. Past a limit nothing is saved, and a rewind says so.
    fn save(&self, bytes: &[u8]) -> io::Result<String> {
        let (hash, mut saved) =
            (sha256(bytes), self.saved_bytes.lock().unwrap_or_else(PoisonError::into_inner));
        let on_disk = || {
            fs::read_dir(&self.folder)
                .into_iter()
                .flatten()
                .filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len()))
                .sum()
        };
        let (saved, file) = (saved.get_or_insert_with(on_disk), self.folder.join(&hash));
        if bytes.len() <= MAX_FILE_BYTES && *saved < MAX_SESSION_BYTES && !file.exists() {
            home::write_private(&file, bytes)?;
            *saved += bytes.len() as u64;
        }
        Ok(hash)
    }
}

#[async_trait]
impl FileSystem for Checkpoints {
    fn workspace(&self) -> &Path {
        self.inner.workspace()
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.inner.resolve(path).await
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.inner.read(path).await
    }

    async fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.before_change(path, Some(bytes)).await?;
        self.inner.write(path, bytes).await
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        self.before_change(path, None).await?;
        self.inner.remove(path).await
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        self.inner.list(path).await
    }
}
