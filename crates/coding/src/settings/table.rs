//! A row for each setting, from which flags and variables are read.

use super::as_text::AsText;
use super::values::Settings;
use crate::error::CodingError;
use minidsh::permission::Rule;
use std::fmt::Display;
use std::str::FromStr;

/// Parses a text into one field.
type Store = fn(&mut Settings, &str) -> Result<(), String>;

/// The description of one field of [`Settings`], with which a front end can offer it as a flag.
///
/// ```
/// use minidsh_coding::{Setting, Settings};
///
/// let mut settings = Settings::default();
/// let sandbox = Setting::all().iter().find(|setting| setting.key() == "sandbox").unwrap();
/// sandbox.apply("off", &mut settings)?;
/// assert_eq!(settings.sandbox, Some(false));
/// # Ok::<(), minidsh_coding::CodingError>(())
/// ```
#[derive(Debug)]
pub struct Setting {
    key: &'static str,
    value_name: &'static str,
    help: &'static str,
    is_list: bool,
    is_path: bool,
    store: Store,
}

impl Setting {
    /// Every setting, in the order of the fields.
    pub fn all() -> &'static [Setting] {
        TABLE
    }

    /// Its name in TOML and as a flag, such as `max-steps`.
    pub fn key(&self) -> &'static str {
        self.key
    }

    /// What stands for its value in a help text, such as `SECONDS`.
    pub fn value_name(&self) -> &'static str {
        self.value_name
    }

    /// A line of help.
    pub fn help(&self) -> &'static str {
        self.help
    }

    /// Whether it may be given many times, and the values add up.
    pub fn is_list(&self) -> bool {
        self.is_list
    }

    /// Whether its value names a file or a folder.
    pub fn is_path(&self) -> bool {
        self.is_path
    }

    /// Parses `text` as a flag's value, and sets this setting in `settings` or adds to its list.
    ///
    /// # Errors
    ///
    /// If `text` is no value of this setting. The name of a provider is checked only when the settings
    /// are used, since the user's `config.toml` may add to those.
    pub fn apply(&self, text: &str, settings: &mut Settings) -> Result<(), CodingError> {
        (self.store)(settings, text).map_err(CodingError::Settings)
    }

    const fn new(key: &'static str, value_name: &'static str, store: Store) -> Setting {
        Setting { key, value_name, help: "", is_list: false, is_path: false, store }
    }

    const fn with_help(self, help: &'static str) -> Setting {
        Setting { help, ..self }
    }

    const fn list(self) -> Setting {
        Setting { is_list: true, ..self }
    }

    const fn path(self) -> Setting {
        Setting { is_path: true, ..self }
    }
}

const TABLE: &[Setting] = &[
    Setting::new("provider", "NAME", |s, text| set(&mut s.provider, text)).with_help(
        "anthropic, google, openai-responses, openai (Chat Completions, from any server), a preset such as ollama, or an endpoint of yours [default: by the model]",
    ),
    Setting::new("model", "NAME", |s, text| set(&mut s.model, text))
        .with_help("The provider's name for the model"),
    Setting::new("base-url", "URL", |s, text| set(&mut s.base_url, text))
        .with_help("The provider's address, up to the route"),
    Setting::new("fallback-model", "NAME", |s, text| set(&mut s.fallback_model, text))
        .with_help("Another model of that provider, for when the first is unavailable"),
    Setting::new("header", "NAME: VALUE", |s, text| add(&mut s.header, text))
        .with_help("Send this header too; it is never logged")
        .list(),
    Setting::new("extra-body", "JSON", |s, text| set(&mut s.extra_body, text))
        .with_help("Set these fields in each request's body"),
    Setting::new("reasoning-effort", "LEVEL", |s, text| set(&mut s.reasoning_effort, text))
        .with_help("How hard to reason, such as low or high, or none"),
    Setting::new("context-window", "TOKENS", |s, text| set(&mut s.context_window, text))
        .with_help("[default: the model's or the local server's, else 128000]"),
    Setting::new("max-output-tokens", "TOKENS", |s, text| set(&mut s.max_output_tokens, text))
        .with_help("The most tokens in one reply"),
    Setting::new("idle-timeout", "SECONDS", |s, text| set(&mut s.idle_timeout, text))
        .with_help("How long the provider may stay quiet [default: 300, or 1800 on localhost]"),
    Setting::new("max-steps", "N", |s, text| set(&mut s.max_steps, text))
        .with_help("The most steps in a turn [default: 200]"),
    Setting::new("max-tokens", "TOKENS", |s, text| set(&mut s.max_tokens, text))
        .with_help("The most tokens in a turn"),
    Setting::new("max-cost", "AMOUNT", |s, text| set(&mut s.max_cost, text))
        .with_help("The most that a turn may cost"),
    Setting::new("max-time", "SECONDS", |s, text| set(&mut s.max_time, text))
        .with_help("The longest that a turn may run"),
    Setting::new("prices", PRICES_FORM, |s, text| set_from_text(&mut s.prices, text))
        .with_help("Of a million tokens [default: the model's, in US dollars]"),
    Setting::new("permissions", "MODE", |s, text| set_from_text(&mut s.permissions, text))
        .with_help("read-only, plan, ask, edit, auto or all [default: ask]"),
    Setting::new("allow", "RULE", |s, text| add_from_text(&mut s.allow, text))
        .with_help("Allow TOOL, shell(GLOB), read(GLOB) or write(GLOB)")
        .list(),
    Setting::new("deny", "RULE", |s, text| add_denials(&mut s.deny, text))
        .with_help("Deny it, whatever else allows it")
        .list(),
    Setting::new("sandbox", "on|off", |s, text| set_from_text(&mut s.sandbox, text))
        .with_help("Confine what commands may read and write [default: on]"),
    Setting::new("network", "on|off", |s, text| set_from_text(&mut s.network, text))
        .with_help("Let commands in the sandbox use the network [default: on]"),
    Setting::new("add-root", "FOLDER", |s, text| add(&mut s.add_root, text))
        .with_help("Let tools read and write this folder too")
        .list()
        .path(),
    Setting::new("mcp-config", "FILE", |s, text| set(&mut s.mcp_config, text))
        .with_help("A JSON file of mcpServers")
        .path(),
    Setting::new("store", "STORE", |s, text| set(&mut s.store, text))
        .with_help("Where sessions are kept: a postgres:// URL, a folder, or `home` [default: home]"),
    Setting::new("system", "TEXT", |s, text| set(&mut s.system, text))
        .with_help("Add this to the system prompt"),
];

const PRICES_FORM: &str = "IN,OUT[,CACHE_READ,CACHE_WRITE]";

fn set<T: FromStr<Err: Display>>(field: &mut Option<T>, text: &str) -> Result<(), String> {
    *field = Some(parse(text)?);
    Ok(())
}

fn add<T: FromStr<Err: Display>>(list: &mut Vec<T>, text: &str) -> Result<(), String> {
    list.push(parse(text)?);
    Ok(())
}

fn set_from_text<T: AsText>(field: &mut Option<T>, text: &str) -> Result<(), String> {
    *field = Some(T::from_text(text)?);
    Ok(())
}

fn add_from_text<T: AsText>(list: &mut Vec<T>, text: &str) -> Result<(), String> {
    list.push(T::from_text(text)?);
    Ok(())
}

fn add_denials(list: &mut Vec<Rule>, text: &str) -> Result<(), String> {
    list.extend(Rule::parse_denials(text.trim()).map_err(|error| error.to_string())?);
    Ok(())
}

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_a_row_for_each_field_in_order() {
        let fields = serde_json::json!(Settings::default());
        let fields: Vec<&String> = fields.as_object().unwrap().keys().collect();
        let rows: Vec<&str> = Setting::all().iter().map(Setting::key).collect();
        assert_eq!(fields, rows);
    }

    #[test]
    fn each_row_sets_its_own_field() {
        for setting in Setting::all() {
            let text = match setting.key() {
                "provider" => "ollama",
                "prices" => "1,2",
                "permissions" => "edit",
                "sandbox" | "network" => "off",
                _ => "7",
            };
            let mut settings = Settings::default();
            setting.apply(text, &mut settings).unwrap();

            assert_eq!(settings.keys(), [setting.key()]);
            let is_list = settings.to_values()[setting.key()].is_array();
            assert_eq!(is_list, setting.is_list(), "{}", setting.key());
        }
    }
}
