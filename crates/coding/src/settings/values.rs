//! The typed settings, and their form as JSON.

use super::as_text;
use crate::endpoints::NamedEndpoint;
use crate::error::CodingError;
use crate::home::expand_tilde;
use crate::providers::{DEFAULT_PROVIDER, Providers};
use crate::stores::{HOME_STORE, SCHEME_END};
use minidsh::models::{Catalogue, ModelInfo};
use minidsh::permission::{Mode, Rule};
use minidsh::session_api::Prices;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

/// Settings by key, as JSON. In this form they are merged and logged.
pub(crate) type Values = Map<String, Value>;

/// What may hold a secret, and so is never logged.
const SECRET_KEYS: [&str; 2] = ["header", "store"];

/// The settings of the coding agent. Each field is also a flag of the command (`--max-steps`), a
/// variable (`MINIDSH_MAX_STEPS`) and a key in TOML (`max-steps`).
///
/// A field that you leave unset is taken from the environment, or else from the project's
/// `.minidsh.toml`, or else from the user's `config.toml`. Lists from all of them add up.
///
/// ```
/// use minidsh_coding::{Settings, minidsh::permission::Mode};
///
/// let mut settings = Settings::default();
/// settings.provider = Some("ollama".into());
/// settings.model = Some("qwen3".into());
/// settings.permissions = Some(Mode::Edit);
/// settings.allow.push("shell(cargo test *)".parse()?);
///
/// assert_eq!(settings.keys(), ["provider", "model", "permissions", "allow"]);
/// # Ok::<(), minidsh_coding::minidsh::BoxError>(())
/// ```
// Logs and the marks of trust hold the fields in this order.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// One of the [`Providers`], in any letter case. The default is the catalogue's for `model`, or else
    /// `openai`.
    pub provider: Option<String>,
    /// The provider's name for the model. There is no default.
    pub model: Option<String>,
    /// The provider's address, up to the route, in place of its usual one.
    pub base_url: Option<String>,
    /// Another model of that provider, for when the first is unavailable.
    pub fallback_model: Option<String>,
    /// Headers for each request, as `Name: value`. They are never logged.
    pub header: Vec<String>,
    /// A JSON object whose fields are set in each request's body.
    pub extra_body: Option<String>,
    /// How hard to reason, such as `low` or `high`, or `none`.
    pub reasoning_effort: Option<String>,
    /// The model's window in tokens. The default is the model's own if known, or else 128,000.
    pub context_window: Option<NonZeroU64>,
    /// The most tokens in one reply.
    pub max_output_tokens: Option<NonZeroU64>,
    /// How many seconds the provider may stay quiet. The default is 300, or 1,800 on localhost.
    pub idle_timeout: Option<NonZeroU64>,
    /// The most steps in a turn. The default is 200.
    pub max_steps: Option<NonZeroU64>,
    /// The most tokens in a turn.
    pub max_tokens: Option<NonZeroU64>,
    /// The most that a turn may cost. It needs `prices`, unless the catalogue has them.
    pub max_cost: Option<f64>,
    /// The most seconds that a turn may run.
    pub max_time: Option<NonZeroU64>,
    /// The prices of a million tokens.
    #[serde(with = "as_text::optional")]
    pub prices: Option<Prices>,
    /// What is allowed without a rule. The default is [`Mode::Ask`].
    #[serde(with = "as_text::optional")]
    pub permissions: Option<Mode>,
    /// Calls that need no approval.
    #[serde(with = "as_text::list")]
    pub allow: Vec<Rule>,
    /// Calls that never run, whatever allows them.
    #[serde(serialize_with = "as_text::list::serialize", deserialize_with = "as_text::denials")]
    pub deny: Vec<Rule>,
    /// Whether commands are confined in what they may read and write. The default is on.
    #[serde(with = "as_text::optional")]
    pub sandbox: Option<bool>,
    /// Whether commands in the sandbox may use the network. The default is on.
    #[serde(with = "as_text::optional")]
    pub network: Option<bool>,
    /// Folders that tools may read and write besides the workspace.
    #[serde(serialize_with = "serialize_paths")]
    pub add_root: Vec<PathBuf>,
    /// A JSON file of `mcpServers`.
    #[serde(serialize_with = "serialize_path")]
    pub mcp_config: Option<PathBuf>,
    /// Where sessions are kept: a URL, a folder, or `home`, which is the default. It is never logged.
    pub store: Option<String>,
    /// Text that is added to the system prompt.
    pub system: Option<String>,
    /// Only the user's own file may have these two, and no session logs them.
    #[serde(skip_serializing)]
    pub(crate) endpoints: BTreeMap<String, NamedEndpoint>,
    #[serde(skip_serializing)]
    pub(crate) models: Vec<ModelInfo>,
    /// Set if `mcp_config` is the one of a trusted project.
    #[serde(skip)]
    pub(crate) project_servers: Option<ProjectServers>,
}

/// The MCP file that a project's file names.
#[derive(Clone)]
pub(crate) struct ProjectServers {
    pub(crate) file: PathBuf,
    pub(crate) named_by: PathBuf,
    pub(crate) is_trusted: bool,
    /// What it held when trust was checked. None if it could not be read.
    pub(crate) text: Option<String>,
}

impl Settings {
    /// The keys of the settings that are set, such as `max-steps`.
    pub fn keys(&self) -> Vec<String> {
        self.to_values().keys().cloned().collect()
    }

    /// The built-in catalogue, with the user's own models.
    pub(crate) fn catalogue(&self) -> Catalogue {
        self.models.iter().cloned().fold(Catalogue::default(), Catalogue::with)
    }

    pub(crate) fn provider_or_default(&self) -> &str {
        self.provider.as_deref().unwrap_or(DEFAULT_PROVIDER)
    }

    /// The variables that hold the keys of the user's own endpoints.
    pub(crate) fn key_variables(&self) -> impl Iterator<Item = &String> {
        self.endpoints.values().filter_map(|endpoint| endpoint.key_variable.as_ref())
    }

    pub(crate) fn mode(&self) -> Mode {
        self.permissions.unwrap_or_default()
    }

    pub(crate) fn has_sandbox(&self) -> bool {
        self.sandbox.unwrap_or(true)
    }

    pub(crate) fn has_network(&self) -> bool {
        self.network.unwrap_or(true)
    }

    /// In two modes commands run unasked, and that is safe only without the network.
    pub(crate) fn commands_have_network(&self) -> bool {
        self.has_network() && !matches!(self.mode(), Mode::Plan | Mode::Auto)
    }

    pub(crate) fn check_network(&self) -> Result<(), CodingError> {
        if !self.has_network() && !self.has_sandbox() {
            return Err(CodingError::settings("--network off needs --sandbox on"));
        }
        Ok(())
    }

    /// Checks the provider's name, and spells it as the registry does, so that two sources which
    /// name one provider agree.
    pub(crate) fn normalise_provider(&mut self, providers: &Providers) -> Result<(), CodingError> {
        if let Some(name) = &mut self.provider {
            *name = providers.find(name)?.name().to_owned();
        }
        Ok(())
    }

    /// Adds what each deny rule in another tool's spelling was meant to say. A log then holds that,
    /// and its rules can always be taken as they are written.
    pub(crate) fn with_meant_denials(mut self) -> Self {
        let meant: Vec<Rule> = self.deny.iter().flat_map(Rule::probably_meant).collect();
        self.deny.extend(meant);
        self
    }

    /// Makes the paths absolute, taking `folder` as their start.
    pub(crate) fn anchor(&mut self, folder: &Path) {
        for root in &mut self.add_root {
            *root = anchored(root, folder);
        }
        if let Some(file) = &mut self.mcp_config {
            *file = anchored(file, folder);
        }
        if let Some(store) = &mut self.store
            && store != HOME_STORE
            && !store.contains(SCHEME_END)
        {
            *store = folder.join(&store).display().to_string();
        }
    }

    /// The settings that are set.
    pub(crate) fn to_values(&self) -> Values {
        let Value::Object(mut values) = json!(self) else {
            unreachable!("a struct is an object in JSON");
        };
        values.retain(|_, value| !value.is_null() && *value != json!([]));
        values
    }

    /// The settings that a session logs as its policy.
    pub(crate) fn to_policy(&self) -> Values {
        let mut policy = self.without_secrets();
        policy.entry("provider").or_insert(DEFAULT_PROVIDER.into());
        // Logged even when they are the defaults, so that a later change of a file cannot widen them.
        policy.entry("permissions").or_insert("ask".into());
        policy.entry("sandbox").or_insert("on".into());
        // Trust is for one version of that file, so each run must get it from the project again.
        if self.project_servers.is_some() {
            policy.shift_remove("mcp-config");
        }
        policy
    }

    fn without_secrets(&self) -> Values {
        let mut values = self.to_values();
        values.retain(|key, _| !SECRET_KEYS.contains(&key.as_str()));
        values
    }
}

/// Shows the settings that are set, without those that may hold a secret.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Settings");
        for (key, value) in self.without_secrets() {
            fields.field(&key, &format_args!("{value}"));
        }
        fields.finish_non_exhaustive()
    }
}

/// `path` from `folder`, or from the user's home folder if it begins with `~`.
fn anchored(path: &Path, folder: &Path) -> PathBuf {
    expand_tilde(path).unwrap_or_else(|| folder.join(path))
}

// JSON cannot hold a path that is not UTF-8. Written lossily, it is reported when it is not found.

fn serialize_paths<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

fn serialize_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(toml: &str) -> Settings {
        toml::from_str(toml).unwrap()
    }

    #[test]
    fn the_policy_has_the_defaults_that_guard_and_no_secret() {
        let settings = settings("model = 'm'\nheader = ['k: secret']\nstore = 'postgres://secret'");
        assert_eq!(
            Value::from(settings.to_policy()).to_string(),
            r#"{"model":"m","provider":"openai","permissions":"ask","sandbox":"on"}"#
        );
    }

    #[test]
    fn debug_shows_no_secret() {
        let settings = settings("model = 'm'\nheader = ['k: secret']\nstore = 'postgres://secret'");
        assert_eq!(format!("{settings:?}"), r#"Settings { model: "m", .. }"#);
    }

    #[test]
    fn only_a_store_that_is_a_folder_is_anchored() {
        for (store, expected) in [("home", "home"), ("db://x", "db://x"), ("logs", "/base/logs")] {
            let mut settings = Settings { store: Some(store.into()), ..Settings::default() };
            settings.anchor("/base".as_ref());
            assert_eq!(settings.store.unwrap(), expected);
        }
    }

    #[test]
    fn paths_start_at_the_folder_or_at_the_users_home() {
        let mut settings = settings("add-root = ['a', '/b', '~/c']\nmcp-config = 'mcp.json'");
        settings.anchor("/base".as_ref());

        let in_home = std::env::home_dir().unwrap().join("c");
        assert_eq!(settings.add_root, ["/base/a".into(), "/b".into(), in_home]);
        assert_eq!(settings.mcp_config.unwrap(), Path::new("/base/mcp.json"));
    }
}
