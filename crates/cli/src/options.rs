//! The settings. Each is a flag, a `MINIDSH_` variable and a key in TOML, all of one name.

use clap::{Args, ValueEnum};
use minidsh::permission::{Mode, Rule};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::{fmt::Display, num::NonZeroU64, path::PathBuf, str::FromStr};

#[derive(Args, Serialize, Deserialize, Clone, Default)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[command(next_help_heading = "Settings", about = None, long_about = None)]
pub(crate) struct Options {
    /// openai (Chat Completions, from any server), openai-responses, anthropic, or a preset such as ollama
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) provider: Option<Parsed<crate::model::Provider>>,
    /// The provider's name for the model
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) model: Option<String>,
    /// The provider's address, up to the route
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// Another model of that provider, for when the first is unavailable
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) fallback_model: Option<String>,
    /// Send this header too; it is never logged
    #[arg(long, global = true, value_name = "NAME: VALUE")]
    pub(crate) header: Vec<String>,
    /// Set these fields in each request's body
    #[arg(long, global = true, value_name = "JSON")]
    pub(crate) extra_body: Option<String>,
    /// How hard to reason, such as low or high
    #[arg(long, global = true, value_name = "LEVEL")]
    pub(crate) reasoning_effort: Option<String>,
    /// [default: the model's if known, else 128000]
    #[arg(long, global = true, value_name = "TOKENS")]
    pub(crate) context_window: Option<NonZeroU64>,
    /// The most tokens in one reply
    #[arg(long, global = true, value_name = "TOKENS")]
    pub(crate) max_output_tokens: Option<NonZeroU64>,
    /// How long the provider may stay quiet [default: 300, or 1800 on this machine]
    #[arg(long, global = true, value_name = "SECONDS")]
    pub(crate) idle_timeout: Option<NonZeroU64>,
    /// The most steps in a turn [default: 200]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) max_steps: Option<NonZeroU64>,
    /// The most tokens in a turn
    #[arg(long, global = true, value_name = "TOKENS")]
    pub(crate) max_tokens: Option<NonZeroU64>,
    /// The most that a turn may cost; needs --prices
    #[arg(long, global = true, value_name = "AMOUNT")]
    pub(crate) max_cost: Option<f64>,
    /// The longest that a turn may run
    #[arg(long, global = true, value_name = "SECONDS")]
    pub(crate) max_time: Option<NonZeroU64>,
    /// Of a million tokens
    #[arg(long, global = true, value_name = "IN,OUT[,CACHE_READ,CACHE_WRITE]")]
    pub(crate) prices: Option<Parsed<crate::model::PriceList>>,
    /// read-only, ask, edit or all [default: ask]
    #[arg(long, global = true, value_name = "MODE")]
    pub(crate) permissions: Option<Parsed<Mode>>,
    /// Allow TOOL, shell(GLOB), read(GLOB) or write(GLOB)
    #[arg(long, global = true, value_name = "RULE")]
    pub(crate) allow: Vec<Parsed<Rule>>,
    /// Deny it, whatever else allows it
    #[arg(long, global = true, value_name = "RULE")]
    pub(crate) deny: Vec<Parsed<Rule>>,
    /// Confine what commands may write [default: on]
    #[arg(long, global = true, value_name = "on|off")]
    pub(crate) sandbox: Option<Parsed<Switch>>,
    /// Let commands in the sandbox use TCP [default: on]
    #[arg(long, global = true, value_name = "on|off")]
    pub(crate) network: Option<Parsed<Switch>>,
    /// Let tools read and write this folder too
    #[arg(long, global = true, value_name = "FOLDER")]
    pub(crate) add_root: Vec<PathBuf>,
    /// A JSON file of mcpServers
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) mcp_config: Option<PathBuf>,
    /// Where sessions are kept: a postgres:// URL, a folder, or `home` [default: home]
    #[arg(long, global = true, value_name = "STORE")]
    pub(crate) store: Option<String>,
}

impl Options {
    /// Makes its paths absolute, taking `folder` as their start.
    pub(crate) fn anchored(mut self, folder: &std::path::Path) -> Self {
        for path in self.add_root.iter_mut().chain(&mut self.mcp_config) {
            let in_home = path
                .strip_prefix("~")
                .ok()
                .zip(std::env::home_dir())
                .map(|(rest, home)| home.join(rest));
            *path = in_home.unwrap_or_else(|| folder.join(&path));
        }
        if let Some(store) =
            self.store.as_mut().filter(|store| *store != "home" && !store.contains("://"))
        {
            *store = folder.join(&store).display().to_string();
        }
        self
    }
}

/// A value that is written as a string wherever it is given.
#[derive(Clone)]
pub(crate) struct Parsed<T>(pub(crate) T);

impl<T: FromStr> FromStr for Parsed<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        text.trim().parse().map(Parsed)
    }
}

impl<T: Display> Serialize for Parsed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Switch {
    On,
    Off,
}

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        ValueEnum::from_str(text, true).map_err(|_| format!("{text:?} is neither on nor off"))
    }
}

impl Display for Switch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Switch::On { "on" } else { "off" })
    }
}

/// A switch is on unless it is set to off.
pub(crate) fn is_on(switch: &Option<Parsed<Switch>>) -> bool {
    switch.as_ref().is_none_or(|switch| switch.0 == Switch::On)
}
