//! Which source of settings wins. From the lowest: the user's file, the project's files, the
//! environment, and what the caller gives. A session's logged settings go in between.

use super::table::Setting;
use super::trust::ProjectFile;
use super::values::{ProjectServers, Settings, Values};
use super::{environment, file};
use crate::error::CodingError;
use crate::home::Home;
use crate::providers::{DEFAULT_PROVIDER, Providers};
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
            project_servers: None,
        };
        layers.push(Source::File(home.config_file().to_owned()), values);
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
            if let Some(provider) = self.better_provider(&merged, &self.layers[index..]) {
                merged.0.retain(|key, _| !PROVIDER_KEYS.contains(&key.as_str()));
                merged.set("provider", &provider.into(), &Source::Catalogue);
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

    /// The provider for a model that is named with neither a provider nor a base URL.
    fn missing_provider(&self, merged: &Merged) -> Option<String> {
        if merged.0.contains_key("provider") || merged.0.contains_key("base-url") {
            return None;
        }
        let provider = self.user.catalogue().provider_for(merged.text("model")?.trim())?;
        // A gateway that speaks OpenAI's protocol serves other makers' models too.
        let goes_to_gateway = self.url_from_variable(DEFAULT_PROVIDER).is_some()
            && self.url_from_variable(&provider).is_none();
        if goes_to_gateway { None } else { Some(provider) }
    }

    /// The provider for the model that the first of the `remaining` layers names, if the provider so
    /// far cannot have that model, and nothing says where to send it.
    fn better_provider(&self, merged: &Merged, remaining: &[Layer]) -> Option<String> {
        let layer = remaining.first()?;
        let model = layer.values.get("model")?.as_str()?;
        let provider = merged.text("provider")?;
        // A project's file may choose a model without trust, but not who gets the project's code.
        let is_users_own = matches!(layer.source, Source::Environment | Source::Caller);
        let is_said = |key: &str| remaining.iter().any(|layer| layer.values.contains_key(key));
        let has_url = is_said("base-url")
            || merged.0.contains_key("base-url")
            || self.url_from_variable(provider).is_some();
        if !is_users_own || has_url || is_said("provider") {
            return None;
        }
        self.user.catalogue().better_provider(provider, model.trim())
    }

    fn url_from_variable(&self, provider: &str) -> Option<(&'static str, String)> {
        self.providers.find(provider).ok()?.url_from_variable()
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
mod tests {
    use super::*;
    use serde_json::json;

    fn values(json: Value) -> Values {
        json.as_object().unwrap().clone()
    }

    fn layers(file: Value, environment: Value, given: Value) -> Layers {
        let mut layers = Layers {
            layers: Vec::new(),
            providers: Providers::default(),
            user: Settings::default(),
            project_servers: None,
        };
        layers.push(Source::File("config.toml".into()), values(file));
        layers.push(Source::Environment, values(environment));
        layers.push(Source::Caller, values(given));
        layers
    }

    #[track_caller]
    fn check(layers: Layers, expected: Value) {
        assert_eq!(Value::from(layers.resolve().unwrap().to_values()), expected);
    }

    #[test]
    fn the_higher_layer_wins_and_lists_add_up() {
        let layers = layers(
            json!({"max-steps": 9, "max-time": 9, "max-tokens": 9, "deny": ["a", "b"]}),
            json!({"max-steps": 8, "max-time": 8}),
            json!({"max-steps": 7, "deny": ["b", "c"]}),
        );
        check(
            layers,
            json!({"max-steps": 7, "max-time": 8, "max-tokens": 9, "deny": ["a", "b", "c"]}),
        );
    }

    #[test]
    fn another_provider_gets_nothing_of_the_one_below() {
        let file = json!({"provider": "vllm", "model": "m", "header": ["k: v"], "max-steps": 9});
        let other = layers(file.clone(), json!({}), json!({"provider": "ollama"}));
        check(other, json!({"provider": "ollama", "max-steps": 9}));

        let same = layers(file.clone(), json!({}), json!({"provider": "vllm"}));
        check(same, file);
    }

    #[test]
    fn work_that_goes_on_keeps_the_sessions_settings_unless_the_caller_differs() {
        let logged = values(json!({"permissions": "ask", "max-steps": 5, "of-a-later-release": 1}));
        let layers = layers(json!({}), json!({"permissions": "all"}), json!({"max-steps": 7}));
        let layers = layers.with_session(logged, SessionRole::Whole);
        check(layers, json!({"permissions": "ask", "max-steps": 7}));
    }

    #[test]
    fn a_new_prompt_keeps_only_the_sessions_model_and_only_over_the_files() {
        let logged = json!({"model": "logged", "reasoning-effort": "low", "permissions": "all"});
        let layers =
            layers(json!({"model": "file"}), json!({"reasoning-effort": "high"}), json!({}));
        let layers = layers.with_session(values(logged), SessionRole::ModelOnly);
        check(layers, json!({"model": "logged", "reasoning-effort": "high"}));
    }

    #[test]
    fn another_model_drops_the_logged_window_and_keeps_a_files_prices() {
        let logged = values(json!({"model": "old", "context-window": 1000}));
        let layers = layers(json!({"prices": "1,2,1,1"}), json!({}), json!({"model": "new"}));
        let layers = layers.with_session(logged, SessionRole::Whole);
        check(layers, json!({"model": "new", "prices": "1,2,1,1"}));
    }

    #[test]
    fn a_logged_value_that_is_not_understood_is_no_mistake_of_the_users() {
        let logged = values(json!({"provider": "of-a-later-release"}));
        let layers =
            layers(json!({}), json!({}), json!({})).with_session(logged, SessionRole::Whole);
        let error = layers.resolve().unwrap_err();
        assert!(matches!(error, CodingError::SessionSettings(_)), "{error}");
    }

    #[test]
    fn the_report_names_sources_and_hides_secrets() {
        let file = json!({"deny": ["a"], "header": ["k: secret"], "store": "postgres://secret"});
        let report = layers(file, json!({"deny": ["b"]}), json!({})).report();
        let cases = [
            ("deny", r#"["a","b"] from config.toml, the environment"#),
            ("header", "(hidden) from config.toml"),
            ("store", "(hidden) from config.toml"),
            ("max-steps", "200 from default"),
            ("model", "(unset) from default"),
        ];
        for (key, expected) in cases {
            let row = report.iter().find(|row| row.key == key).unwrap();
            assert_eq!(format!("{} from {}", row.value, row.sources.join(", ")), expected, "{key}");
        }
    }

    #[test]
    fn a_model_named_alone_chooses_its_provider() {
        let claude = json!({"model": "claude-sonnet-5-6"});
        let cases = [
            (json!({}), claude.clone(), Some("anthropic")),
            (
                json!({"provider": "deepseek", "header": ["a: b"]}),
                claude.clone(),
                Some("anthropic"),
            ),
            (json!({"provider": "openrouter"}), claude.clone(), Some("openrouter")),
            (json!({"provider": "ollama"}), json!({"model": "deepseek-r1"}), Some("ollama")),
            (json!({"base-url": "http://127.0.0.1:1"}), claude.clone(), None),
            (claude, json!({"provider": "xai"}), Some("xai")),
            (json!({}), json!({"model": "m"}), None),
        ];
        for (file, given, provider) in cases {
            let settings = layers(file.clone(), json!({}), given.clone()).resolve().unwrap();
            assert_eq!(settings.provider.as_deref(), provider, "{given} over {file}");
            assert!(settings.model.is_some() && settings.header.is_empty(), "{settings:?}");
        }
    }
}
