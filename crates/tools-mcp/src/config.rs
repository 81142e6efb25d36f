//! The `mcpServers` JSON that most MCP clients read.

use crate::variables;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

const DEFAULT_CALL_TIMEOUT_S: u32 = 120;
const DEFAULT_STARTUP_TIMEOUT_S: u32 = 30;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// An MCP configuration that cannot be read. Its message names the field or the server at fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct McpConfigError(String);

/// The servers to use, each under a name. Parse it from JSON:
///
/// ```
/// use minidsh_tools_mcp::McpConfig;
///
/// let config: McpConfig = r#"{"mcpServers": {
///     "files": {"command": "mcp-server-filesystem", "args": ["."]},
///     "issues": {"url": "https://mcp.example.com", "headers": {"Authorization": "Bearer ${TOKEN}"}}
/// }}"#
/// .parse()?;
///
/// // Only the names are printed, since the rest may hold secrets.
/// assert_eq!(format!("{config:?}"), r#"["files", "issues"]"#);
/// # Ok::<(), minidsh_tools_mcp::McpConfigError>(())
/// ```
///
/// | A server's field | Meaning |
/// |---|---|
/// | `command`, `args` | The program that is a local server, and its arguments. |
/// | `env` | Its environment. It inherits only `PATH`, `HOME` and a few like them. |
/// | `cwd` | The folder that it starts in. |
/// | `url`, `headers` | The address of a remote server, and headers for each request. |
/// | `oauth` | For a server that does not register clients by itself: `client_id`, `client_secret`, `scopes`, `callback_port`, `client_metadata_url`. |
/// | `timeout_s` | How long a call may take. The default is 120 seconds. |
/// | `startup_timeout_s` | How long connecting may take, and listing the tools. The default is 30 seconds. |
/// | `trusted` | Believe the server when it says that a tool only reads, or is safe to repeat. |
/// | `accept_defaults` | When the server asks the user to fill in a form, send its defaults instead of refusing. |
/// | `disabled` | Leave the server out. |
///
/// In `command`, `args`, `cwd`, `url` and the values of `env`, `headers` and `oauth`, `${NAME}`,
/// `${env:NAME}` and `${NAME:-default}` stand for an environment variable, `${workspaceFolder}` for
/// [the folder](Self::in_folder), and a leading `~/` for the user's home.
///
/// A file that was written for another client works: it may have comments and trailing commas,
/// `servers` for `mcpServers`, `serverUrl` or `httpUrl` for `url`, and fields that are not known here.
#[derive(Clone, Default, Deserialize)]
pub struct McpConfig {
    #[serde(rename = "mcpServers", alias = "servers")]
    pub(crate) servers: BTreeMap<String, ServerConfig>,
    #[serde(skip)]
    pub(crate) options: Options,
}

/// What is used of the servers besides their tools.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) instructions: bool,
    pub(crate) resources: bool,
    pub(crate) search: bool,
    pub(crate) token_folder: Option<PathBuf>,
}

/// A file whose entries are still to be read, each by itself.
#[derive(Deserialize)]
struct LooseFile {
    #[serde(rename = "mcpServers", alias = "servers", alias = "context_servers")]
    servers: BTreeMap<String, Value>,
}

impl McpConfig {
    /// Like parsing, but an entry that cannot be read costs only itself: it is reported as an
    /// [`McpProblem`](crate::McpProblem) when the servers are connected.
    ///
    /// # Errors
    ///
    /// If `json` is no JSON, or has no object of servers.
    pub fn parse_leniently(json: &str) -> Result<Self, McpConfigError> {
        let file: LooseFile = read(parse_json(json)?)?;
        let mut config = McpConfig::default();
        for (name, entry) in file.servers {
            let server = match ServerConfig::from_entry(&name, entry) {
                Ok(server) => server,
                Err(McpConfigError(fault)) => {
                    ServerConfig { fault: Some(fault), ..ServerConfig::default() }
                }
            };
            config.servers.insert(name, server);
        }
        Ok(config)
    }

    /// Puts what each server says about its own use into the system prompt.
    #[must_use]
    pub fn with_instructions(mut self) -> Self {
        self.options.instructions = true;
        self
    }

    /// Offers a tool `SERVER__resources` for each server that has resources, to list and read them.
    #[must_use]
    pub fn with_resources(mut self) -> Self {
        self.options.resources = true;
        self
    }

    /// If the servers' tools would take more than about 4,000 tokens, offers `tool_search` in their
    /// place. What the model finds with it stays on offer for the rest of its session.
    #[must_use]
    pub fn with_search(mut self) -> Self {
        self.options.search = true;
        self
    }

    /// Keeps OAuth tokens in `folder`, for its owner alone. [`log_in`](Self::log_in) gets them, and a
    /// connection uses and refreshes them.
    #[must_use]
    pub fn with_tokens_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.token_folder = Some(folder.into());
        self
    }

    /// Adds the servers of `other`, in place of any of the same name.
    #[must_use]
    pub fn merge(mut self, other: McpConfig) -> Self {
        self.servers.extend(other.servers);
        self
    }

    /// Has local servers start in `folder`. A server's own `cwd`, if relative, is taken from there.
    #[must_use]
    pub fn in_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        for server in self.servers.values_mut() {
            server.workspace = folder.join(&server.workspace).components().collect();
        }
        self
    }
}

impl FromStr for McpConfig {
    type Err = McpConfigError;

    /// Reads a configuration. Variables are not looked up until a server is connected.
    ///
    /// # Errors
    ///
    /// Fails if `json` is not JSON of the right shape, or if a server that is not disabled has both
    /// `command` and `url`, or neither.
    fn from_str(json: &str) -> Result<Self, McpConfigError> {
        let config: Self = read(parse_json(json)?)?;
        for (name, server) in &config.servers {
            server.check(name)?;
        }
        Ok(config)
    }
}

fn parse_json(json: &str) -> Result<Value, McpConfigError> {
    let json = json.trim_start_matches(BYTE_ORDER_MARK);
    jsonc_parser::parse_to_serde_value(json, &Default::default())
        .map_err(|error| McpConfigError(error.to_string()))
}

fn read<T: DeserializeOwned>(value: Value) -> Result<T, McpConfigError> {
    serde_path_to_error::deserialize(value).map_err(|error| McpConfigError(error.to_string()))
}

/// Lists only the names, since the rest may hold secrets.
impl fmt::Debug for McpConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.servers.keys()).finish()
    }
}

/// One server's settings. [`McpConfig`] describes the fields.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServerConfig {
    pub(crate) command: Option<String>,
    pub(crate) args: Vec<String>,
    #[serde(deserialize_with = "texts")]
    pub(crate) env: BTreeMap<String, String>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    pub(crate) url: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    /// Read only to refuse `sse`. Otherwise `command` or `url` says what the transport is.
    #[serde(rename = "type")]
    pub(crate) transport: String,
    pub(crate) disabled: bool,
    pub(crate) trusted: bool,
    pub(crate) accept_defaults: bool,
    timeout_s: Option<u32>,
    startup_timeout_s: Option<u32>,
    #[serde(deserialize_with = "object_or_nothing")]
    pub(crate) oauth: OAuthConfig,
    /// Empty for the current folder.
    #[serde(skip)]
    workspace: PathBuf,
    /// Why its entry cannot be read.
    #[serde(skip)]
    pub(crate) fault: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct OAuthConfig {
    #[serde(alias = "clientId")]
    pub(crate) client_id: Option<String>,
    #[serde(alias = "clientSecret")]
    pub(crate) client_secret: Option<String>,
    pub(crate) client_metadata_url: Option<String>,
    pub(crate) scopes: Vec<String>,
    /// 0 for any.
    #[serde(alias = "callbackPort")]
    pub(crate) callback_port: u16,
}

/// People write `"PORT": 4100`.
fn texts<'de, D: Deserializer<'de>>(values: D) -> Result<BTreeMap<String, String>, D::Error> {
    let mut texts = BTreeMap::new();
    for (name, value) in BTreeMap::<String, Value>::deserialize(values)? {
        match value {
            Value::String(text) => texts.insert(name, text),
            Value::Number(_) | Value::Bool(_) => texts.insert(name, value.to_string()),
            _ => return Err(D::Error::custom(format!("the value of {name} is no text"))),
        };
    }
    Ok(texts)
}

/// Other clients give `oauth` forms of their own, such as `true`, which say nothing that is needed here.
fn object_or_nothing<'de, D: Deserializer<'de>>(value: D) -> Result<OAuthConfig, D::Error> {
    let mut value = Value::deserialize(value)?;
    if let Some(scopes) = value.get("scopes").and_then(Value::as_str) {
        value["scopes"] = scopes.split_whitespace().collect();
    }
    if value.is_object() {
        OAuthConfig::deserialize(value).map_err(D::Error::custom)
    } else {
        Ok(OAuthConfig::default())
    }
}

impl ServerConfig {
    fn from_entry(name: &str, entry: Value) -> Result<Self, McpConfigError> {
        let server: ServerConfig = read(entry)?;
        server.check(name)?;
        Ok(server)
    }

    fn check(&self, name: &str) -> Result<(), McpConfigError> {
        let has_one_address = self.command.is_some() != self.url.is_some();
        if has_one_address || self.disabled {
            return Ok(());
        }
        Err(McpConfigError(format!("the server {name:?} needs either `command` or `url`")))
    }

    /// One of its texts, with values in place of the variables.
    pub(crate) fn expand(&self, text: &str) -> Result<String, String> {
        variables::expand(text, self.workspace())
    }

    /// Where a local server starts.
    pub(crate) fn folder(&self) -> Result<PathBuf, String> {
        Ok(self.workspace().join(self.expand(self.cwd.as_deref().unwrap_or_default())?))
    }

    fn workspace(&self) -> &Path {
        if self.workspace.as_os_str().is_empty() { Path::new(".") } else { &self.workspace }
    }

    pub(crate) fn call_timeout(&self) -> Duration {
        let seconds = self.timeout_s.unwrap_or(DEFAULT_CALL_TIMEOUT_S);
        Duration::from_secs(seconds.into())
    }

    pub(crate) fn startup_timeout(&self) -> Duration {
        let seconds = self.startup_timeout_s.unwrap_or(DEFAULT_STARTUP_TIMEOUT_S);
        Duration::from_secs(seconds.into())
    }
}

#[cfg(test)]
mod tests;
