//! A project's `.minidsh.toml` comes with its code. So until the user trusts that version of it, it
//! may only choose a model and narrow what the agent can do.

use super::file;
use super::values::{Settings, Values};
use crate::error::CodingError;
use crate::home::Home;
use crate::providers::Providers;
use crate::warning::Warning;
use minidsh_instructions::{project_folders, text};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const FILE_NAME: &str = ".minidsh.toml";

/// A project's file that the user has just trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TrustedProject {
    /// Where it is.
    pub file: PathBuf,
    /// The keys that it sets.
    pub keys: Vec<String>,
}

/// A project's file, and what it sets.
pub(crate) struct ProjectFile {
    pub(super) path: PathBuf,
    settings: Settings,
}

impl ProjectFile {
    /// The nearest one from `workspace` up to the root of its repository.
    pub(crate) fn find(
        workspace: &Path,
        providers: &Providers,
    ) -> Result<Option<Self>, CodingError> {
        for folder in project_folders(workspace) {
            let path = folder.join(FILE_NAME);
            if let Some(settings) = file::read(&path, providers)? {
                return Ok(Some(ProjectFile { path, settings }));
            }
        }
        Ok(None)
    }

    /// Lets this version of the file set anything.
    pub(crate) fn trust(self, home: &Home) -> io::Result<TrustedProject> {
        let folder = home.trust_marks();
        let mark = folder.join(self.version());
        create_private_folder(&folder)?;

        // Only the mark's name counts. What it holds tells a person what it is for.
        let temporary = mark.with_extension("new");
        let mut writer = fs::File::create(&temporary)?;
        writer.write_all(self.path.as_os_str().as_encoded_bytes())?;
        writer.sync_all()?;
        fs::rename(temporary, mark)?;
        if cfg!(unix) {
            fs::File::open(folder)?.sync_all()?;
        }
        Ok(TrustedProject { keys: self.settings.keys(), file: self.path })
    }

    /// The values that count, given the `user`'s own settings. `warn` hears of the others.
    pub(super) fn admitted(&self, home: &Home, user: &Settings, warn: &dyn Fn(Warning)) -> Values {
        let values = self.settings.to_values();
        if home.trust_marks().join(self.version()).exists() {
            return values;
        }

        let mut admitted = Values::new();
        let mut ignored = Vec::new();
        for (key, value) in values {
            if is_harmless(&key, &self.settings, user) {
                admitted.insert(key, value);
            } else {
                ignored.push(key);
            }
        }
        if !ignored.is_empty() {
            warn(Warning::UntrustedProject { file: self.path.clone(), ignored });
        }
        admitted
    }

    /// A hash of where the file is, what it sets, and the MCP file that it names. Comments and
    /// layout do not count. Marks are stored under it, so its form must stay as it is.
    fn version(&self) -> String {
        let servers = match &self.settings.mcp_config {
            Some(file) => text::read_file(file).unwrap_or(None),
            None => None,
        };
        let version = json!([self.path.to_string_lossy(), self.settings.to_values(), servers]);
        hex::encode(Sha256::digest(version.to_string()))
    }
}

/// Whether an untrusted `project` may set `key`. A key that is not named here needs trust.
fn is_harmless(key: &str, project: &Settings, user: &Settings) -> bool {
    match key {
        "deny" | "model" | "reasoning-effort" | "context-window" | "max-output-tokens"
        | "idle-timeout" => true,
        "permissions" => project.mode() <= user.mode(),
        "sandbox" => project.has_sandbox(),
        "network" => !project.has_network(),
        "max-steps" => is_within(project.max_steps, user.max_steps),
        "max-tokens" => is_within(project.max_tokens, user.max_tokens),
        "max-time" => is_within(project.max_time, user.max_time),
        "max-cost" => is_within(project.max_cost, user.max_cost),
        _ => false,
    }
}

fn is_within<T: PartialOrd>(project_limit: Option<T>, user_limit: Option<T>) -> bool {
    user_limit.is_none() || project_limit <= user_limit
}

fn create_private_folder(folder: &Path) -> io::Result<()> {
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
