//! The usual `mcpServers` JSON.

use serde::Deserialize;
use std::{collections::BTreeMap, path::PathBuf, str::FromStr};

/// An MCP configuration that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct McpConfigError(String);

/// The servers to use. Parse it from `{"mcpServers": {NAME: SERVER, …}}`.
///
/// A server has `command`, `args`, `env` and `cwd`, or `url` and `headers`. In these, `${NAME}`
/// stands for an environment variable. It may also have `disabled`, `timeout_s` for a call (120),
/// `startup_timeout_s` (30), `trusted`, which makes its tools' hints count, and `accept_defaults`,
/// which answers its forms with their defaults instead of declining them.
#[derive(Clone, Default, Deserialize)]
pub struct McpConfig {
    #[serde(rename = "mcpServers", alias = "servers")]
    pub(crate) servers: BTreeMap<String, ServerConfig>,
}

/// Other clients' own fields are ignored, so that one file serves them all.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServerConfig {
    pub(crate) command: Option<String>,
    pub(crate) args: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) url: Option<String>,
    pub(crate) headers: BTreeMap<String, String>,
    #[serde(rename = "type")]
    pub(crate) transport: String,
    pub(crate) disabled: bool,
    pub(crate) trusted: bool,
    pub(crate) accept_defaults: bool,
    pub(crate) timeout_s: Option<u32>,
    pub(crate) startup_timeout_s: Option<u32>,
}

impl FromStr for McpConfig {
    type Err = McpConfigError;

    fn from_str(json: &str) -> Result<Self, McpConfigError> {
        let mut reader = serde_json::Deserializer::from_str(json.trim_start_matches('\u{feff}'));
        let config: Self = serde_path_to_error::deserialize(&mut reader)
            .map_err(|e| McpConfigError(e.to_string()))?;
        reader.end().map_err(|e| McpConfigError(e.to_string()))?;
        match config.servers.iter().find(|(_, server)| {
            server.command.is_some() == server.url.is_some() && !server.disabled
        }) {
            Some((name, _)) => {
                Err(McpConfigError(format!("the server {name:?} needs either `command` or `url`")))
            }
            None => Ok(config),
        }
    }
}

impl McpConfig {
    /// Adds the servers of `other`, in place of any of the same name.
    #[must_use]
    pub fn merge(mut self, other: McpConfig) -> Self {
        self.servers.extend(other.servers);
        self
    }

    /// Starts local servers in `folder`, or in their `cwd` from there.
    #[must_use]
    pub fn in_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.servers.values_mut().for_each(|server| {
            server.cwd = Some(folder.join(server.cwd.take().unwrap_or_default()))
        });
        self
    }
}

/// Lists only the names, since the rest may hold secrets.
impl std::fmt::Debug for McpConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.servers.keys()).finish()
    }
}

/// Puts environment variables in place of `${NAME}` and `${NAME:-default}`.
pub(crate) fn expand(text: &str) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, (inside, after))) =
        rest.split_once("${").and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(name, default)| (name, Some(default.into())));
        let value = std::env::var(name)
            .ok()
            .or(default)
            .ok_or(format!("the variable {name} is not set"))?;
        (expanded, rest) = (expanded + before + &value, after);
    }
    Ok(expanded + rest)
}
