//! The `mcpServers` JSON that most MCP clients read.

use serde::Deserialize;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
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
/// | `timeout_s` | How long a call may take. The default is 120 seconds. |
/// | `startup_timeout_s` | How long connecting may take, and listing the tools. The default is 30 seconds. |
/// | `trusted` | Believe the server when it says that a tool only reads, or is safe to repeat. |
/// | `accept_defaults` | When the server asks the user to fill in a form, send its defaults instead of refusing. |
/// | `disabled` | Leave the server out. |
///
/// In `command`, `args`, `url` and the values of `env` and `headers`, `${NAME}` and
/// `${NAME:-default}` stand for an environment variable. Unknown fields are ignored, and `servers` is
/// read as `mcpServers`, so that a file written for another client works.
#[derive(Clone, Default, Deserialize)]
pub struct McpConfig {
    #[serde(rename = "mcpServers", alias = "servers")]
    pub(crate) servers: BTreeMap<String, ServerConfig>,
}

impl McpConfig {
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
            let own_folder = server.cwd.take().unwrap_or_default();
            server.cwd = Some(folder.join(own_folder));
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
        let json = json.trim_start_matches(BYTE_ORDER_MARK);
        let mut reader = serde_json::Deserializer::from_str(json);
        let config: Self = serde_path_to_error::deserialize(&mut reader)
            .map_err(|error| McpConfigError(error.to_string()))?;
        reader.end().map_err(|error| McpConfigError(error.to_string()))?;

        for (name, server) in &config.servers {
            let has_one_address = server.command.is_some() != server.url.is_some();
            if !has_one_address && !server.disabled {
                let message = format!("the server {name:?} needs either `command` or `url`");
                return Err(McpConfigError(message));
            }
        }
        Ok(config)
    }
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
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) cwd: Option<PathBuf>,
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
}

impl ServerConfig {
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
