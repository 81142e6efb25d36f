//! A project's `.minidsh.toml` comes with its code. So until the user trusts that version of it, it
//! may only choose a model and narrow what the agent can do.

use super::file;
use super::values::{ProjectServers, Settings, Values};
use crate::error::CodingError;
use crate::home::{Home, replace_file};
use crate::providers::Providers;
use crate::warning::Warning;
use crate::window::usual_window;
use minidsh::permission::Mode;
use minidsh::session_api::Limits;
use minidsh_instructions::{project_folders, text};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::io;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

pub(crate) const FILE_NAME: &str = ".minidsh.toml";

/// The lowest of the providers' defaults.
const DEFAULT_OUTPUT_TOKENS: u64 = 16_384;
const DEFAULT_IDLE_SECONDS: u64 = 300;

/// What a file may set only to hold the agent back.
const RESTRICTIONS: [&str; 7] =
    ["permissions", "sandbox", "network", "max-steps", "max-tokens", "max-time", "max-cost"];

/// A project's file that the user has just trusted.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TrustedProject {
    /// Where it is.
    pub file: PathBuf,
    /// The keys that it sets.
    pub keys: Vec<String>,
    /// The files of hooks and MCP servers that were trusted too.
    pub other_files: Vec<PathBuf>,
}

/// A project's file, and what it sets.
pub(crate) struct ProjectFile {
    pub(super) path: PathBuf,
    /// As they are written, which is what is trusted.
    settings: Settings,
    /// The text of the MCP file that it names, which is trusted with it.
    servers: Option<String>,
    /// How many folders above the workspace it lies.
    levels_up: usize,
}

impl ProjectFile {
    /// The nearest one from `workspace` up to the root of its repository.
    pub(crate) fn find(
        workspace: &Path,
        providers: &Providers,
    ) -> Result<Option<Self>, CodingError> {
        for (levels_up, folder) in project_folders(workspace).into_iter().enumerate() {
            if let Some(found) = Self::read(folder, levels_up, providers)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// All but the `nearest` from the outermost repository's root down to `workspace`. Were it the
    /// innermost's, `git init` in a subfolder would shed the project's denials.
    pub(super) fn find_outer(
        workspace: &Path,
        nearest: Option<&ProjectFile>,
        providers: &Providers,
    ) -> Result<Vec<Self>, CodingError> {
        let folders: Vec<&Path> = workspace.ancestors().collect();
        let Some(root) = folders.iter().rposition(|folder| folder.join(".git").exists()) else {
            return Ok(Vec::new());
        };
        let first = nearest.map_or(0, |nearest| nearest.levels_up + 1);
        let mut outer = Vec::new();
        for levels_up in (first..=root).rev() {
            outer.extend(Self::read(folders[levels_up], levels_up, providers)?);
        }
        Ok(outer)
    }

    fn read(
        folder: &Path,
        levels_up: usize,
        providers: &Providers,
    ) -> Result<Option<Self>, CodingError> {
        let path = folder.join(FILE_NAME);
        let Some(settings) = file::read(&path, providers)? else { return Ok(None) };
        if !settings.endpoints.is_empty() || !settings.models.is_empty() {
            let why = "`endpoints` and `models` belong in your own config.toml";
            return Err(CodingError::in_file(&path, why));
        }
        // A file that cannot be read is reported when its servers are to be started.
        let servers = settings.mcp_config.as_deref().and_then(|file| text::read_file(file).ok()?);
        Ok(Some(ProjectFile { path, settings, servers, levels_up }))
    }

    /// Lets this version of the file set anything.
    pub(crate) fn trust(self, home: &Home) -> io::Result<TrustedProject> {
        // Only the mark's name counts. What it holds tells a person what it is for.
        let mark = home.trust_marks().join(self.version());
        replace_file(&mark, self.path.as_os_str().as_encoded_bytes())?;
        Ok(TrustedProject { keys: self.settings.keys(), file: self.path, other_files: Vec::new() })
    }

    pub(super) fn is_trusted(&self, home: &Home) -> bool {
        home.trust_marks().join(self.version()).exists()
    }

    pub(super) fn servers(&self, is_trusted: bool) -> Option<ProjectServers> {
        let file = self.settings.mcp_config.clone()?;
        Some(ProjectServers {
            file,
            named_by: self.path.clone(),
            is_trusted,
            text: self.servers.clone(),
        })
    }

    /// All its values, with its rules as they must read in the workspace.
    pub(super) fn values(&self) -> Result<Values, CodingError> {
        let mut settings = self.settings.clone().with_meant_denials();
        for rule in settings.allow.iter_mut().chain(&mut settings.deny) {
            *rule = rule.for_subfolder(self.levels_up).map_err(CodingError::settings)?;
        }
        Ok(settings.to_values())
    }

    /// What counts of a file that is not the nearest: its denials, and its other restrictions too
    /// unless the nearest is trusted. An agent could have made that one to shed them.
    pub(super) fn values_as_outer(
        &self,
        below: &Settings,
        nearest_is_trusted: bool,
    ) -> Result<Values, CodingError> {
        let restricts =
            |key: &str| RESTRICTIONS.contains(&key) && is_harmless(key, &self.settings, below);
        let mut values = self.values()?;
        values.retain(|key, _| key == "deny" || (!nearest_is_trusted && restricts(key)));
        Ok(values)
    }

    /// What counts of an untrusted file, given the settings `below` it. `warn` hears of the rest.
    pub(super) fn harmless_values(
        &self,
        below: &Settings,
        warn: &dyn Fn(Warning),
    ) -> Result<Values, CodingError> {
        let mut admitted = Values::new();
        let mut ignored = Vec::new();
        for (key, value) in self.values()? {
            if is_harmless(&key, &self.settings, below) {
                admitted.insert(key, value);
            } else {
                ignored.push(key);
            }
        }
        if !ignored.is_empty() {
            warn(Warning::UntrustedProject { file: self.path.clone(), ignored });
        }
        Ok(admitted)
    }

    /// A hash of where the file is, what it sets, and the MCP file that it names. Comments and
    /// layout do not count. Marks are stored under it, so its form must stay as it is.
    fn version(&self) -> String {
        let version = json!([self.path.to_string_lossy(), self.settings.to_values(), self.servers]);
        hex::encode(Sha256::digest(version.to_string()))
    }
}

/// Whether an untrusted `project` may set `key`. A key that is not named here needs trust.
fn is_harmless(key: &str, project: &Settings, user: &Settings) -> bool {
    match key {
        "deny" | "model" | "reasoning-effort" => true,
        // These two run commands unasked.
        "permissions" if matches!(project.mode(), Mode::Plan | Mode::Auto) => false,
        "permissions" => project.mode() <= user.mode(),
        "sandbox" => project.has_sandbox(),
        "network" => !project.has_network(),
        "max-steps" => is_no_higher(project.max_steps, user.max_steps, Limits::default().steps),
        "max-output-tokens" => {
            is_no_higher(project.max_output_tokens, user.max_output_tokens, DEFAULT_OUTPUT_TOKENS)
        }
        "idle-timeout" => {
            is_no_higher(project.idle_timeout, user.idle_timeout, DEFAULT_IDLE_SECONDS)
        }
        "context-window" => {
            let model = project.model.as_deref().or(user.model.as_deref()).unwrap_or_default();
            is_no_higher(project.context_window, user.context_window, usual_window(model))
        }
        "max-tokens" => is_within(project.max_tokens, user.max_tokens),
        "max-time" => is_within(project.max_time, user.max_time),
        "max-cost" => is_within(project.max_cost, user.max_cost),
        _ => false,
    }
}

/// For a limit that holds even where the user has set none.
fn is_no_higher(
    project_limit: Option<NonZeroU64>,
    user_limit: Option<NonZeroU64>,
    default: u64,
) -> bool {
    project_limit.map(u64::from) <= Some(user_limit.map_or(default, u64::from))
}

fn is_within<T: PartialOrd>(project_limit: Option<T>, user_limit: Option<T>) -> bool {
    user_limit.is_none() || project_limit <= user_limit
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
            ("max-steps = 1000000", "", false),
            ("max-output-tokens = 1000000", "", false),
            ("context-window = 1000000", "", false),
            ("idle-timeout = 1000000", "", false),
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
        let project =
            ProjectFile { path: "/p/.minidsh.toml".into(), settings, servers: None, levels_up: 0 };

        let hashed =
            r#"["/p/.minidsh.toml",{"model":"m","prices":"3,15,3,3","sandbox":"off"},null]"#;
        assert_eq!(project.version(), hex::encode(Sha256::digest(hashed)));
    }
}
