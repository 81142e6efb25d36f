//! The plugin, and the care of its folder.

use crate::file_system::CheckpointedFs;
use crate::saved::SavedFiles;
use minidsh_context::{Context, Need, Plugin};
use minidsh_fs_api::{FileSystem, FsContext};
use minidsh_session_api::{SessionData, SessionError, SessionId, async_trait};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// Where checkpoints are kept. Mounting it wraps the agent's file system.
///
/// Mount it in the scope of one agent, after the file system. Changes are logged in the session of
/// that scope, so in a scope that many agents share, which has none, every write fails.
#[derive(Debug, Clone)]
pub struct Checkpoints {
    folder: PathBuf,
}

impl Checkpoints {
    /// Keeps checkpoints in `folder`, in a private subfolder for each session. Folders are made
    /// when they are first needed.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Checkpoints { folder: folder.into() }
    }

    /// Gives the session `fork` the checkpoints of `original`, so that it can be rewound too.
    ///
    /// They are hard links, which take no more room and outlast the original's deletion.
    ///
    /// # Errors
    ///
    /// If a folder or a link cannot be made, as when `fork` has one of these checkpoints already.
    pub fn share(&self, original: &SessionId, fork: &SessionId) -> io::Result<()> {
        self.of(original).link_into(&self.of(fork))
    }

    /// Deletes the checkpoints of `session`, if it has any.
    ///
    /// # Errors
    ///
    /// If they exist and cannot be removed.
    pub fn delete(&self, session: &SessionId) -> io::Result<()> {
        self.of(session).delete()
    }

    /// The size of the checkpoints of `session`, in bytes.
    pub fn size(&self, session: &SessionId) -> u64 {
        self.of(session).size_on_disk()
    }

    fn of(&self, session: &SessionId) -> SavedFiles {
        SavedFiles::new(&self.folder, session)
    }
}

impl Plugin for Checkpoints {
    fn needs(&self) -> Vec<Need> {
        vec![Need::of::<dyn FileSystem>()]
    }

    fn mount(self, ctx: &Context) {
        // `Context::mount` has checked that there is one.
        let Ok(inner) = ctx.fs() else { return };
        ctx.add::<dyn SessionData>(Arc::new(self.clone()));
        let files = Arc::new(CheckpointedFs::new(inner, ctx.clone(), self.folder));
        ctx.provide::<dyn FileSystem>(files.clone());
        // Also under its own type, by which a rewind finds it.
        ctx.provide(files);
    }
}

/// Mounting adds it in the agent's scope. Add it to a shared scope too, to delete sessions from there.
#[async_trait]
impl SessionData for Checkpoints {
    async fn delete(&self, session: &SessionId) -> Result<(), SessionError> {
        let files = self.of(session);
        let deleted = tokio::task::spawn_blocking(move || files.delete()).await;
        let deleted = deleted.unwrap_or_else(|panic| Err(panic.into()));
        deleted.map_err(|error| SessionError::store("delete checkpoints", error))
    }
}
