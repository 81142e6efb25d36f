//! A file system that saves a checkpoint, and logs the change, before it makes it.

use crate::change::{Change, hash_in_background};
use crate::saved::SavedFiles;
use minidsh_context::Context;
use minidsh_fs_api::{Entry, FileSystem, async_trait};
use minidsh_session_api::{Custom, SessionContext, SessionId};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use tokio::task::spawn_blocking;

pub(crate) struct CheckpointedFs {
    inner: Arc<dyn FileSystem>,
    /// The top agent's context, so that a subagent's changes are in the log that is rewound.
    ctx: Context,
    root: PathBuf,
    /// Set on first use, since a plugin may be mounted before its agent's session is open.
    saved: OnceLock<Arc<SavedFiles>>,
}

impl CheckpointedFs {
    pub(crate) fn new(inner: Arc<dyn FileSystem>, ctx: Context, root: PathBuf) -> Self {
        CheckpointedFs { inner, ctx, root, saved: OnceLock::new() }
    }

    /// The checkpoints of `session`, which is the same one in every call.
    pub(crate) fn saved(&self, session: &SessionId) -> Arc<SavedFiles> {
        self.saved.get_or_init(|| SavedFiles::new(&self.root, session).into()).clone()
    }

    pub(crate) async fn read_if_present(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        match self.inner.read(path).await {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Makes it possible to undo a change that gives the file `new_bytes`, or removes it.
    async fn prepare_change(&self, path: &Path, new_bytes: Option<&[u8]>) -> io::Result<()> {
        let session = self.ctx.session().map_err(io::Error::other)?;
        let saved = self.saved(session.id());
        let old_bytes = self.read_if_present(path).await?;
        let before = spawn_blocking(move || old_bytes.map(|bytes| saved.save(&bytes))).await?;
        let change = Change {
            path: self.inner.resolve(path).await?,
            before: before.transpose()?,
            after: hash_in_background(new_bytes.map(<[u8]>::to_vec)).await?,
            workspace: Some(self.workspace().to_owned()),
            during_command: false,
            mode: None,
        };

        let record = Custom::new(Change::RECORD, serde_json::to_value(change)?);
        session.append(record).await.map_err(io::Error::other)?;
        // Synced first: after a crash this record is the only proof that the file may have changed.
        session.sync().await.map_err(io::Error::other)
    }
}

#[async_trait]
impl FileSystem for CheckpointedFs {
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
        self.prepare_change(path, Some(bytes)).await?;
        self.inner.write(path, bytes).await
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        self.prepare_change(path, None).await?;
        self.inner.remove(path).await
    }

    async fn list(&self, path: &Path) -> io::Result<Vec<Entry>> {
        self.inner.list(path).await
    }

    async fn clean_up_write(&self, path: &Path) -> io::Result<()> {
        self.inner.clean_up_write(path).await
    }
}
