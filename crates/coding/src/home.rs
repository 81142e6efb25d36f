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

    pub(crate) fn sessions(&self) -> PathBuf {
        self.data_folder.join("sessions")
    }

    pub(crate) fn checkpoints(&self) -> Checkpoints {
        Checkpoints::new(self.data_folder.join("checkpoints"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_untrusted_project_may_only_narrow() {
        // The project's line, the user's, and whether the project's counts.
        let cases = [
            ("model = 'm'", "", true),
            ("deny = ['shell']", "", true),
            ("allow = ['shell']", "", false),
            ("permissions = 'read-only'", "", true),
            ("permissions = 'edit'", "", false),
            ("permissions = 'edit'", "permissions = 'edit'", true),
            ("sandbox = 'on'", "sandbox = 'off'", true),
            ("sandbox = 'off'", "", false),
            ("network = 'off'", "", true),
            ("network = 'on'", "network = 'off'", false),
            ("max-steps = 9", "max-steps = 9", true),
            ("max-steps = 10", "max-steps = 9", false),
            ("max-tokens = 10", "", true),
            ("max-tokens = 10", "max-tokens = 9", false),
            ("max-time = 10", "max-time = 9", false),
            ("max-cost = 1.5", "max-cost = 1.0", false),
            ("provider = 'ollama'", "", false),
            ("base-url = 'http://127.0.0.1:1'", "", false),
            ("add-root = ['..']", "", false),
            ("mcp-config = 'mcp.json'", "", false),
            ("store = 'logs'", "", false),
        ];
        for (project_line, user_line, expected) in cases {
            let project: Settings = toml::from_str(project_line).unwrap();
            let user: Settings = toml::from_str(user_line).unwrap();
            let actual = is_harmless(&project.keys()[0], &project, &user);
            assert_eq!(actual, expected, "{project_line:?} over {user_line:?}");
        }
    }

    #[test]
    fn a_version_is_hashed_in_the_released_form() {
        let settings = toml::from_str("sandbox = 'OFF'\nprices = '3,15'\nmodel = 'm'").unwrap();
        let project = ProjectFile { path: "/p/.minidsh.toml".into(), settings };

        let hashed =
            r#"["/p/.minidsh.toml",{"model":"m","prices":"3,15,3,3","sandbox":"off"},null]"#;
        assert_eq!(project.version(), hex::encode(Sha256::digest(hashed)));
    }
}
