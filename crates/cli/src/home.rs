//! Where the command keeps its own files.

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use minidsh::session_api::{SessionId, Store};
use minidsh::session_jsonl::JsonlStore;
use minidsh::session_postgres::PostgresStore;
use std::path::{Path, PathBuf};
use std::{fs, io, io::Write, sync::Arc};

#[derive(Clone)]
pub(crate) struct Home {
    pub(crate) data: PathBuf,
    pub(crate) config: PathBuf,
}

impl Home {
    pub(crate) fn find() -> Result<Home> {
        if let Some(home) = std::env::var_os("MINIDSH_HOME").filter(|home| !home.is_empty()) {
            let data = std::path::absolute(home)?;
            return Ok(Home { config: data.join("config.toml"), data });
        }
        let platform = etcetera::choose_base_strategy()
            .context("there is no home folder; set MINIDSH_HOME")?;
        Ok(Home {
            data: platform.data_dir().join("minidsh"),
            config: platform.config_dir().join("minidsh/config.toml"),
        })
    }

    /// Long outputs of commands, in a folder for each session.
    pub(crate) fn outputs(&self) -> PathBuf {
        self.data.join("outputs")
    }

    /// The earlier bytes of the files that a session changed.
    pub(crate) fn checkpoints(&self, id: &SessionId) -> PathBuf {
        self.data.join("checkpoints").join(id.as_str())
    }

    pub(crate) async fn store(&self, name: Option<&str>) -> Result<Arc<dyn Store>> {
        Ok(match name {
            None | Some("home") => Arc::new(JsonlStore::new(self.data.join("sessions"))),
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Arc::new(PostgresStore::connect(url).await?)
            }
            Some(url) if url.contains("://") => {
                Err(crate::Usage("a store is a postgres:// URL, a folder, or `home`".into()))?
            }
            Some(folder) => Arc::new(JsonlStore::new(folder)),
        })
    }
}

pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    let mut folders = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)
}

/// Writes a file in one step, synced, in a folder that only the user can enter.
pub(crate) fn write_private(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let (folder, temporary) = (file.parent().unwrap_or(file), file.with_extension("new"));
    create_private(folder)?;
    let mut written = fs::File::create(&temporary)?;
    written.write_all(bytes)?;
    written.sync_all()?;
    fs::rename(temporary, file)?;
    if cfg!(unix) { fs::File::open(folder)?.sync_all() } else { Ok(()) }
}
