//! Where the agent keeps its own files.

use crate::error::CodingError;
use etcetera::BaseStrategy;
use minidsh_checkpoints::Checkpoints;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tempfile::NamedTempFile;

/// The user's own files: their settings, and what the agent stores for them.
///
/// | In the data folder | What it holds |
/// |---|---|
/// | `sessions` | logs, unless the setting `store` names another place |
/// | `checkpoints` | the earlier bytes of the files that each session changed |
/// | `outputs` | the long outputs of each session's commands |
/// | `copies` | a mark for each other store that has a copy of a session, and so needs those files |
/// | `rules` | for each workspace, the rules that the user has saved |
/// | `tokens` | the logins of MCP servers |
/// | `trusted` | a mark for each version of a project's file that the user trusts |
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    data_folder: PathBuf,
    config_file: PathBuf,
    /// Where other harnesses keep the user's files, such as `.claude`.
    user_folder: Option<PathBuf>,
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
            return Ok(Home { user_folder: std::env::home_dir(), ..Home::at(folder)? });
        }
        let platform = etcetera::choose_base_strategy()
            .map_err(|error| CodingError::NoHome(error.to_string()))?;
        Ok(Home {
            data_folder: platform.data_dir().join("minidsh"),
            config_file: platform.config_dir().join("minidsh/config.toml"),
            user_folder: std::env::home_dir(),
        })
    }

    /// A home with everything in `folder`, `config.toml` too. The folder need not exist yet.
    /// Nothing is then read from `~/.agents`, `~/.claude` or `~/.codex`.
    ///
    /// # Errors
    ///
    /// If `folder` is empty, or is relative and the current folder cannot be found.
    pub fn at(folder: impl AsRef<Path>) -> Result<Home, CodingError> {
        let data_folder = std::path::absolute(folder)?;
        Ok(Home { config_file: data_folder.join("config.toml"), data_folder, user_folder: None })
    }

    /// The folder for what is stored. A front end may keep files of its own in it.
    pub fn data_folder(&self) -> &Path {
        &self.data_folder
    }

    /// The user's file of settings, which may not exist.
    pub fn config_file(&self) -> &Path {
        &self.config_file
    }

    pub(crate) fn config_folder(&self) -> &Path {
        self.config_file.parent().unwrap_or(&self.data_folder)
    }

    pub(crate) fn user_folder(&self) -> Option<&Path> {
        self.user_folder.as_deref()
    }

    pub(crate) fn hooks_file(&self) -> PathBuf {
        self.config_folder().join("hooks.json")
    }

    /// It has the servers of all projects.
    pub(crate) fn mcp_file(&self) -> PathBuf {
        self.config_folder().join("mcp.json")
    }

    /// It has the imported rules of all projects. Writing those into `config.toml` would lose its comments.
    pub(crate) fn rules_file(&self) -> PathBuf {
        self.config_folder().join("rules.toml")
    }

    /// Each file that can widen permissions or name a program.
    pub(crate) fn settings_files(&self) -> [PathBuf; 4] {
        [self.config_file.clone(), self.hooks_file(), self.mcp_file(), self.rules_file()]
    }

    /// It has a file for each workspace.
    pub(crate) fn saved_rules(&self) -> PathBuf {
        self.data_folder.join("rules")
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
            self.saved_rules(),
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

/// What `path` stands for, if it begins with `~` and the user has a home folder.
pub(crate) fn expand_tilde(path: &Path) -> Option<PathBuf> {
    let inside = path.strip_prefix("~").ok()?;
    Some(std::env::home_dir()?.join(inside))
}

/// Makes `folder`, and any that are missing above it, for the user alone.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Makes or replaces `file`, whole or not at all. Only its owner can read it.
pub(crate) fn replace_file(file: &Path, content: &[u8]) -> io::Result<()> {
    // A user's settings are often links into a repository of theirs.
    let file = file.canonicalize().unwrap_or(file.to_owned());
    let folder = file.parent().unwrap_or(Path::new("."));
    create_private_folder(folder)?;
    let mut temporary = NamedTempFile::new_in(folder)?;
    temporary.write_all(content)?;
    temporary.as_file().sync_all()?;
    temporary.persist(&file)?;
    if cfg!(unix) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}
