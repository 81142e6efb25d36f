//! Where the agent keeps its own files.

use crate::error::CodingError;
use etcetera::BaseStrategy;
use minidsh_checkpoints::Checkpoints;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The user's own files: their settings, and what the agent stores for them.
///
/// | In the data folder | What it holds |
/// |---|---|
/// | `sessions` | logs, unless the setting `store` names another place |
/// | `checkpoints` | the earlier bytes of the files that each session changed |
/// | `outputs` | the long outputs of each session's commands |
/// | `copies` | a mark for each other store that has a copy of a session, and so needs those files |
/// | `trusted` | a mark for each version of a project's file that the user trusts |
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    data_folder: PathBuf,
    config_file: PathBuf,
}

impl Home {
    /// The home that the command uses: the folder in `MINIDSH_HOME`, or else the platform's folders
    /// for data and for configuration.
    ///
    /// # Errors
    ///
    /// If the variable is not set and the user has no home folder.
    pub fn find() -> Result<Home, CodingError> {
        if let Some(folder) = std::env::var_os("MINIDSH_HOME")
            && !folder.is_empty()
        {
            return Home::at(folder);
        }
        let platform = etcetera::choose_base_strategy()
            .map_err(|error| CodingError::NoHome(error.to_string()))?;
        Ok(Home {
            data_folder: platform.data_dir().join("minidsh"),
            config_file: platform.config_dir().join("minidsh/config.toml"),
        })
    }

    /// A home with everything in `folder`, `config.toml` too. The folder need not exist yet.
    ///
    /// # Errors
    ///
    /// If `folder` is empty, or is relative and the current folder cannot be found.
    pub fn at(folder: impl AsRef<Path>) -> Result<Home, CodingError> {
        let data_folder = std::path::absolute(folder)?;
        Ok(Home { config_file: data_folder.join("config.toml"), data_folder })
    }

    /// The folder for what is stored. A front end may keep files of its own in it.
    pub fn data_folder(&self) -> &Path {
        &self.data_folder
    }

    /// The user's file of settings, which may not exist.
    pub fn config_file(&self) -> &Path {
        &self.config_file
    }

    /// Every folder in the data folder that the agent stores in.
    pub(crate) fn stored_folders(&self) -> Vec<PathBuf> {
        vec![
            self.sessions(),
            self.checkpoints_folder(),
            self.outputs(),
            self.trust_marks(),
            self.copy_marks(),
            self.tokens(),
        ]
    }

    pub(crate) fn checkpoints_folder(&self) -> PathBuf {
        self.data_folder.join("checkpoints")
    }

    /// It has a folder for each session that was copied.
    pub(crate) fn copy_marks(&self) -> PathBuf {
        self.data_folder.join("copies")
    }

    /// It has the OAuth tokens of MCP servers.
    pub(crate) fn tokens(&self) -> PathBuf {
        self.data_folder.join("tokens")
    }

    pub(crate) fn sessions(&self) -> PathBuf {
        self.data_folder.join("sessions")
    }

    pub(crate) fn checkpoints(&self) -> Checkpoints {
        Checkpoints::new(self.checkpoints_folder())
    }

    /// It has a folder for each session.
    pub(crate) fn outputs(&self) -> PathBuf {
        self.data_folder.join("outputs")
    }

    pub(crate) fn trust_marks(&self) -> PathBuf {
        self.data_folder.join("trusted")
    }
}

/// Makes `folder`, and any that are missing above it, for the user alone.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
