//! Where settings come from: flags, over the environment, over the project's file, over the user's.

use crate::{Usage, home::Home, options::Options, text, trust};
use anyhow::{Context, Result};
use clap::{Args, FromArgMatches};
use serde_json::{Map, Value, json};
use std::path::Path;

pub(crate) type Values = Map<String, Value>;

/// What belongs to one provider, and is dropped when a higher layer names another.
const OF_PROVIDER: [&str; 10] = [
    "provider",
    "model",
    "base-url",
    "fallback-model",
    "header",
    "extra-body",
    "reasoning-effort",
    "context-window",
    "max-output-tokens",
    "prices",
];
/// What may hold a secret, and so is neither logged nor shown.
const SECRET: [&str; 2] = ["header", "store"];
const DEFAULTS: [(&str, &str); 6] = [
    ("provider", "\"openai\""),
    ("max-steps", "200"),
    ("permissions", "\"ask\""),
    ("sandbox", "\"on\""),
    ("network", "\"on\""),
    ("store", "\"home\""),
];

/// Each source's name and values, the lowest first.
#[derive(Clone, Default)]
pub(crate) struct Layers(Vec<(String, Values)>);

impl Layers {
    pub(crate) fn load(home: &Home, workspace: &Path, flags: &Options) -> Result<Layers> {
        let mut layers = Layers::default();
        if let Some(user) = read(&home.config)? {
            layers.0.push((home.config.display().to_string(), values(&user)));
        }
        if let Some((file, project)) = trust::project(workspace)? {
            let admitted = trust::admit(home, &file, &project, &layers.resolve()?)?;
            layers.0.push((file.display().to_string(), admitted));
        }
        let here = std::env::current_dir()?;
        layers.0.push(("the environment".into(), values(&environment()?.anchored(&here))));
        layers.0.push(("a flag".into(), values(&flags.clone().anchored(&here))));
        Ok(layers)
    }

    /// Adds what a session has logged. All of it beats all but flags when the session is `continued`;
    /// for a new prompt only its model counts, and only over the files.
    pub(crate) fn with_session(mut self, mut logged: Values, continued: bool) -> Layers {
        logged.retain(|key, _| {
            all_keys().contains_key(key) && (continued || OF_PROVIDER.contains(&key.as_str()))
        });
        self.0.insert(self.0.len() - if continued { 1 } else { 2 }, ("the session".into(), logged));
        self
    }

    pub(crate) fn resolve(&self) -> Result<Options> {
        let merged = self.merge().into_iter().map(|(key, (value, _))| (key, value));
        serde_json::from_value(merged.collect()).context("the session's settings cannot be read")
    }

    /// The text of `minidsh config`.
    pub(crate) fn describe(&self) -> String {
        let merged = self.merge();
        let line = |key: &String| {
            let default = || {
                (
                    DEFAULTS
                        .iter()
                        .find(|(of, _)| of == key)
                        .map_or("(unset)", |(_, value)| value)
                        .into(),
                    "default".into(),
                )
            };
            let (value, source): (String, String) =
                merged.get(key).map_or_else(default, |(value, sources)| {
                    let hidden = key == "header"
                        || SECRET.contains(&key.as_str()) && value.to_string().contains("://");
                    (if hidden { "(hidden)".into() } else { value.to_string() }, sources.join(", "))
                });
            format!("{key:<18} {value:<32} {source}\n")
        };
        text::plain(&all_keys().keys().map(line).collect::<String>())
    }

    /// Each value with its sources. Lists add up.
    fn merge(&self) -> std::collections::BTreeMap<String, (Value, Vec<&str>)> {
        let mut merged = std::collections::BTreeMap::<String, (Value, Vec<&str>)>::new();
        for (source, values) in &self.0 {
            let named =
                |key: &str| merged.get(key).zip(values.get(key)).map(|((old, _), new)| old != new);
            let (other_provider, other_model) = (named("provider"), named("model"));
            if other_provider == Some(true) {
                merged.retain(|key, _| !OF_PROVIDER.contains(&key.as_str()));
            } else if other_model == Some(true) {
                merged.retain(|key, (_, sources)| {
                    sources[..] != ["the session"]
                        || !["context-window", "prices"].contains(&key.as_str())
                });
            }
            for (key, value) in values {
                match (merged.get_mut(key), value) {
                    (Some((Value::Array(all), sources)), Value::Array(more)) => {
                        all.extend(Vec::from_iter(
                            more.iter().filter(|item| !all.contains(item)).cloned(),
                        ));
                        sources.push(source);
                    }
                    _ => _ = merged.insert(key.clone(), (value.clone(), vec![source])),
                }
            }
        }
        merged
    }
}

fn all_keys() -> Values {
    json!(Options::default()).as_object().cloned().unwrap_or_default()
}

/// The settings that are set.
pub(crate) fn values(options: &Options) -> Values {
    let Value::Object(mut values) = json!(options) else { return Values::new() };
    values.retain(|_, value| !value.is_null() && *value != json!([]));
    values
}

/// The settings that a session logs.
pub(crate) fn to_log(options: &Options) -> Values {
    let mut values = values(options);
    values.retain(|key, _| !SECRET.contains(&key.as_str()));
    values.entry("provider").or_insert("openai".into());
    // Logged even when they are the defaults, so that a later change of a file cannot widen them.
    for (key, default) in [("permissions", "ask"), ("sandbox", "on")] {
        values.entry(key).or_insert(default.into());
    }
    values
}

/// Reads a TOML file, if it is there.
pub(crate) fn read(file: &Path) -> Result<Option<Options>> {
    let Some(source) = text::read_file(file)? else { return Ok(None) };
    let options: Options = toml::from_str(&source).map_err(|error| {
        let span = error.span().unwrap_or_default();
        let line = source.get(..span.start).unwrap_or_default().matches('\n').count() + 1;
        let mut why = error.message().trim().to_owned();
        if why.starts_with("unknown field") {
            let key = why.split('`').nth(1).unwrap_or_default().to_owned();
            let likeness =
                |known: &String| strsim::jaro_winkler(known, &key.to_lowercase().replace('_', "-"));
            let likely = all_keys()
                .keys()
                .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
                .filter(|k| likeness(k) > 0.75)
                .cloned();
            let hint = likely.map_or("`minidsh config` lists the settings".into(), |likely| {
                format!("did you mean `{likely}`?")
            });
            why = format!("there is no setting `{key}`; {hint}");
        }
        Usage(format!("{}, line {line}: {why}", file.display()))
    })?;
    Ok(Some(options.anchored(file.parent().unwrap_or(file))))
}

/// `MINIDSH_MAX_STEPS=5` is read as `--max-steps=5`.
fn environment() -> Result<Options> {
    let flag = |key: &String| {
        let value =
            std::env::var(format!("MINIDSH_{}", key.to_uppercase().replace('-', "_"))).ok()?;
        (!value.trim().is_empty()).then(|| format!("--{key}={}", value.trim()))
    };
    let flags = Vec::from_iter(all_keys().keys().filter_map(flag));
    if flags.is_empty() {
        return Ok(Options::default());
    }
    let parsed = Options::augment_args(clap::Command::new("minidsh").no_binary_name(true))
        .try_get_matches_from(flags);
    let wrong = |e: clap::Error| {
        Usage(format!(
            "in a MINIDSH_ variable: {}",
            e.to_string().lines().next().unwrap_or_default()
        ))
    };
    Ok(parsed.and_then(|matches| Options::from_arg_matches(&matches)).map_err(wrong)?)
}
