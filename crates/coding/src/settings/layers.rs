//! Which source of settings wins. From the lowest: the user's file, the project's files, the
//! environment, and what the caller gives. A session's logged settings go in between.

mod by_model;

use super::table::Setting;
use super::trust::ProjectFile;
use super::values::{ProjectServers, Settings, Values};
use super::{environment, file};
use crate::error::CodingError;
use crate::home::Home;
use crate::providers::{DEFAULT_PROVIDER, Providers};
use crate::saved_rules;
use crate::stores::SCHEME_END;
use crate::warning::Warning;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

/// What belongs to one provider, and is dropped when a higher layer names another. Otherwise one
/// provider's headers would be sent to another.
const PROVIDER_KEYS: [&str; 10] = [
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
/// What a session has logged about its model, and is dropped when a higher layer names another.
const MODEL_KEYS: [&str; 2] = ["context-window", "prices"];

/// One setting as it stands, for people to read.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SettingReport {
    /// Such as `max-steps`.
    pub key: &'static str,
    /// Its value as JSON, or `(unset)`, or `(hidden)` if it may hold a secret.
    pub value: String,
    /// Where the value came from, such as `the environment` or `default`. A list may have several.
    pub sources: Vec<String>,
}

/// How much of what a session has logged counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum SessionRole {
    /// For a new prompt: only its model, and only over the files.
    #[default]
    ModelOnly,
    /// For work that goes on: all of it, over everything but what the caller gives.
    Whole,
    /// For a log that may come from anywhere: nothing. Its URL would be sent the user's key.
    Nothing,
}

#[derive(Clone, PartialEq)]
enum Source {
    File(PathBuf),
    Environment,
    Session,
    Caller,
    /// It gives the provider of a model that is named alone.
    Catalogue,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::File(path) => path.display().fmt(f),
            Source::Environment => f.write_str("the environment"),
            Source::Session => f.write_str("the session"),
            Source::Caller => f.write_str("a flag"),
            Source::Catalogue => f.write_str("the model's name"),
        }
    }
}

#[derive(Clone)]
struct Layer {
    source: Source,
    values: Values,
}

/// The settings of each source.
#[derive(Clone)]
pub(crate) struct Layers {
    /// The lowest first.
    layers: Vec<Layer>,
    /// With the user's endpoints.
    providers: Providers,
    /// The user's own file, for what only that may hold.
    user: Settings,
    /// The project's file, if it is not trusted.
    untrusted_file: Option<PathBuf>,
    project_servers: Option<ProjectServers>,
}

impl Layers {
    /// Reads the files and the environment that count in `workspace`, and puts `given` on top.
    pub(crate) fn load(
        home: &Home,
        workspace: &Path,
        given: &Settings,
        providers: &Providers,
        warn: &dyn Fn(Warning),
    ) -> Result<Layers, CodingError> {
        let user = file::read(home.config_file(), providers)?.unwrap_or_default();
        let providers = &providers.with_endpoints(&user);
        let values = user.clone().with_meant_denials().to_values();
        let mut layers = Layers {
            layers: Vec::new(),
            providers: providers.clone(),
            user,
            untrusted_file: None,
            project_servers: None,
        };
        layers.push(Source::File(home.config_file().to_owned()), values);
        for path in [home.rules_file(), saved_rules::file_of(home, workspace)] {
            if let Some(rules) = file::read(&path, providers)? {
                layers.push(Source::File(path), rules.with_meant_denials().to_values());
            }
        }
        layers.push_project(home, workspace, warn)?;

        let current_folder = std::env::current_dir()?;
        let mut variables = environment::read(|name| std::env::var(name).ok(), providers)?;
        variables.anchor(&current_folder);
        layers.push(Source::Environment, variables.with_meant_denials().to_values());

        let mut given = given.clone();
        given.normalise_provider(providers)?;
        given.anchor(&current_folder);
        layers.push(Source::Caller, given.with_meant_denials().to_values());
        Ok(layers)
    }

    /// `providers`, and the endpoints of the user's own file.
    pub(crate) fn users_providers(
        home: &Home,
        providers: &Providers,
    ) -> Result<Providers, CodingError> {
        let user = file::read(home.config_file(), providers)?.unwrap_or_default();
        Ok(providers.with_endpoints(&user))
    }

    fn push_project(
        &mut self,
        home: &Home,
        workspace: &Path,
        warn: &dyn Fn(Warning),
    ) -> Result<(), CodingError> {
        let nearest = ProjectFile::find(workspace, &self.providers)?;
        let is_trusted = nearest.as_ref().is_some_and(|nearest| nearest.is_trusted(home));
        for outer in ProjectFile::find_outer(workspace, nearest.as_ref(), &self.providers)? {
            let values = outer.values_as_outer(&self.resolve()?, is_trusted)?;
            self.push(Source::File(outer.path), values);
        }

        let Some(nearest) = nearest else { return Ok(()) };
        let values = if is_trusted {
            nearest.values()?
        } else {
            self.untrusted_file = Some(nearest.path.clone());
            nearest.harmless_values(&self.resolve()?, warn)?
        };
        self.project_servers = nearest.servers(is_trusted);
        self.push(Source::File(nearest.path), values);
        Ok(())
    }

    /// Adds the `policy` that a session has logged.
    pub(crate) fn with_session(mut self, mut policy: Values, role: SessionRole) -> Layers {
        // A later release may have logged settings that this one lacks.
        policy.retain(|key, _| Setting::all().iter().any(|setting| setting.key() == key));
        // The first release logged a project's MCP file, which may have changed since it was trusted.
        if let Some(servers) = &self.project_servers
            && policy.get("mcp-config").and_then(Value::as_str) == servers.file.to_str()
        {
            policy.shift_remove("mcp-config");
        }
        let next_above = match role {
            SessionRole::Whole => Source::Caller,
            SessionRole::Nothing => return self,
            SessionRole::ModelOnly => {
                policy.retain(|key, _| PROVIDER_KEYS.contains(&key.as_str()));
                Source::Environment
            }
        };
        let place = self.layers.iter().take_while(|layer| layer.source != next_above).count();
        self.layers.insert(place, Layer { source: Source::Session, values: policy });
        self
    }

    /// The settings that win. Only a session's layer can make this fail, since the others were
    /// checked as they were read.
    pub(crate) fn resolve(&self) -> Result<Settings, CodingError> {
        let values = self.merge().0.into_iter().map(|(key, merged)| (key, merged.value));
        let mut settings: Settings = serde_json::from_value(values.collect())
            .map_err(|error| CodingError::SessionSettings(error.to_string()))?;
        settings
            .normalise_provider(&self.providers)
            .map_err(|error| CodingError::SessionSettings(error.to_string()))?;
        let is_in_use = |servers: &ProjectServers| {
            servers.is_trusted && settings.mcp_config.as_ref() == Some(&servers.file)
        };
        settings.endpoints = self.user.endpoints.clone();
        settings.models = self.user.models.clone();
        settings.project_servers = self.project_servers.clone().filter(is_in_use);
        Ok(settings)
    }

    /// Whether some source gives this very deny rule.
    pub(crate) fn has_denial(&self, rule: &str) -> bool {
        let lists = self.layers.iter().filter_map(|layer| layer.values.get("deny")?.as_array());
        lists.flatten().any(|given| given == rule)
    }

    /// Every setting, with where it came from.
    pub(crate) fn report(&self) -> Vec<SettingReport> {
        let merged = self.merge();
        let mut reports: Vec<SettingReport> =
            Setting::all().iter().map(|setting| merged.report(setting.key())).collect();
        // It is no setting of minidsh's, so it is never logged, but it says where requests go.
        if !merged.0.contains_key("base-url")
            && let Some((variable, url)) =
                self.url_from_variable(merged.text("provider").unwrap_or(DEFAULT_PROVIDER))
            && let Some(report) = reports.iter_mut().find(|report| report.key == "base-url")
        {
            report.value = Value::from(url).to_string();
            report.sources = vec![variable.to_owned()];
        }
        reports
    }

    fn push(&mut self, source: Source, values: Values) {
        self.layers.push(Layer { source, values });
    }

    fn merge(&self) -> Merged<'_> {
        let mut merged = Merged(BTreeMap::new());
        for (index, layer) in self.layers.iter().enumerate() {
            if by_model::names_a_model_alone(&self.layers[index..]) {
                self.settle_provider(&mut merged, layer);
            }
            merged.drop_what_is_replaced_by(layer);
            for (key, value) in &layer.values {
                merged.set(key, value, &layer.source);
            }
        }
        if let Some(provider) = self.missing_provider(&merged) {
            merged.set("provider", &provider.into(), &Source::Catalogue);
        }
        merged
    }
}

/// The values of the layers so far, by key.
struct Merged<'a>(BTreeMap<String, MergedValue<'a>>);

struct MergedValue<'a> {
    value: Value,
    sources: Vec<&'a Source>,
}

impl<'a> Merged<'a> {
    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.value.as_str()
    }

    fn drop_what_is_replaced_by(&mut self, layer: &Layer) {
        if self.is_changed_by(layer, "provider") {
            self.0.retain(|key, _| !PROVIDER_KEYS.contains(&key.as_str()));
        } else if self.is_changed_by(layer, "model") {
            self.0.retain(|key, merged| {
                let is_logged = merged.sources == [&Source::Session];
                !(is_logged && MODEL_KEYS.contains(&key.as_str()))
            });
        }
    }

    /// Whether `key` is set already, and `layer` sets it to something else.
    fn is_changed_by(&self, layer: &Layer, key: &str) -> bool {
        match (self.0.get(key), layer.values.get(key)) {
            (Some(old), Some(new)) => old.value != *new,
            _ => false,
        }
    }

    /// A list gains the items that it lacks. Any other value is replaced.
    fn set(&mut self, key: &str, value: &Value, source: &'a Source) {
        if let Some(MergedValue { value: Value::Array(list), sources }) = self.0.get_mut(key)
            && let Value::Array(items) = value
        {
            let known: HashSet<&Value> = list.iter().collect();
            let new: Vec<Value> =
                items.iter().filter(|item| !known.contains(item)).cloned().collect();
            list.extend(new);
            sources.push(source);
        } else {
            let merged = MergedValue { value: value.clone(), sources: vec![source] };
            self.0.insert(key.to_owned(), merged);
        }
    }

    fn report(&self, key: &'static str) -> SettingReport {
        let Some(merged) = self.0.get(key) else {
            let value = shown_default(key).to_owned();
            return SettingReport { key, value, sources: vec!["default".to_owned()] };
        };
        let mut value = merged.value.to_string();
        // A store's folder is no secret, but its URL may hold a password.
        if key == "header" || (key == "store" && value.contains(SCHEME_END)) {
            value = "(hidden)".to_owned();
        }
        let sources = merged.sources.iter().map(ToString::to_string).collect();
        SettingReport { key, value, sources }
    }
}

fn shown_default(key: &str) -> &'static str {
    match key {
        "provider" => r#""openai""#,
        "max-steps" => "200",
        "permissions" => r#""ask""#,
        "sandbox" | "network" => r#""on""#,
        "store" => r#""home""#,
        _ => "(unset)",
    }
}

#[cfg(test)]
mod tests;
