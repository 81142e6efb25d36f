//! From the settings to a model, and to the configuration that a session logs.

use crate::connection::{Connection, Key, has_other_url};
use crate::error::CodingError;
use crate::home::Home;
use crate::providers::{DEFAULT_PROVIDER, Entry, Providers};
use crate::settings::Settings;
use crate::warning::Warning;
use crate::window::usual_window;
use minidsh::agent_api::Agent;
use minidsh::context::{Context, Mounted, Plugin};
use minidsh::llm::{Fallback, Retry};
use minidsh::llm_api::ModelConfig;
use minidsh::models::{self, Ability, Catalogue};
use minidsh::session_api::{SessionConfig, State};
use std::path::Path;
use std::sync::Arc;

/// The key in a logged policy for the workspace, where that is not the session's first.
pub(crate) const WORKSPACE_KEY: &str = "workspace";

const OPENAI_URL: &str = "https://api.openai.com/v1";

/// A model that the settings name in full. Making one checks them, and connects to nothing.
pub(crate) struct ModelChoice {
    connection: Connection,
    catalogue: Catalogue,
    fallback: Option<ModelConfig>,
    config: SessionConfig,
}

/// The adapter and its middleware, which a change of model replaces together.
struct MountedModel(Mounted);

impl ModelChoice {
    pub(crate) fn new(
        settings: &Settings,
        providers: &Providers,
        home: &Home,
    ) -> Result<ModelChoice, CodingError> {
        let name = settings.model.as_deref().unwrap_or_default().trim();
        if name.is_empty() {
            return Err(CodingError::NoModel { config_file: home.config_file().to_owned() });
        }
        let catalogue = settings.catalogue();
        let providers = providers.with_endpoints(settings);
        let entry = entry_for(settings, &providers, &catalogue)?;
        let provider = entry.name();

        let connection = Connection::new(entry, settings)?;
        if let Key::Missing(what_to_do) = &connection.key {
            // A misspelt name may be why this provider was chosen at all.
            return Err(CodingError::NoKey(match catalogue.advice_on_name(provider, name) {
                Some(advice) => format!("{what_to_do}\nAs for the model, {advice}"),
                None => what_to_do.clone(),
            }));
        }

        let mut config = config_for(settings, &catalogue, provider, name)?;
        let mut fallback = None;
        if let Some(name) = &settings.fallback_model {
            fallback = Some(config_for(settings, &catalogue, provider, name)?.model);
            let known = catalogue.find(provider, name);
            config.rates.extend(known.map(|model| model.rates(name)).unwrap_or_default());
        }
        set_limits(&mut config, settings)?;
        Ok(ModelChoice {
            connection,
            catalogue,
            fallback,
            config: config.policy(settings.to_policy()),
        })
    }

    pub(crate) fn describe(&self) -> String {
        let ModelConfig { provider, name, .. } = &self.config.model;
        match &self.connection.key {
            Key::From(source) => {
                format!("{provider} {name}, with a key from {source}; it was not tried")
            }
            Key::None | Key::Missing(_) => format!("{provider} {name}, with no key"),
        }
    }

    /// What the catalogue holds against this choice. The provider has the last word, so it is tried.
    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let ModelConfig { provider, name, reasoning_effort, .. } = &self.config.model;
        let Some(known) = self.catalogue.find(provider, name) else { return Vec::new() };
        let mut warnings = Vec::new();
        if Catalogue::is_retired(&known) {
            warnings
                .extend(self.catalogue.advice_on_name(provider, name).map(Warning::RetiredModel));
        }
        if reasoning_effort.as_deref() == Some("none") && known.can(Ability::AlwaysReasons) {
            warnings.push(Warning::AlwaysReasons(name.clone()));
        }
        warnings
    }

    /// Gives `agent` this model in place of any earlier choice, and logs the settings if they differ.
    pub(crate) async fn apply(
        mut self,
        agent: &Agent,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        self.fit_to_session(&agent.session().state(), workspace);

        let ctx = agent.context();
        if let Ok(earlier) = ctx.get::<MountedModel>() {
            earlier.0.unmount();
        }
        let group = ctx.group();
        self.mount(group.context());
        ctx.provide(Arc::new(MountedModel(group)));

        if self.config.context_window.is_none() {
            self.config.context_window = models::served_window(ctx, &self.config.model).await;
        }
        Ok(agent.configure(|config| *config = self.config).await?)
    }

    fn fit_to_session(&mut self, state: &State, workspace: &Path) {
        let config = &mut self.config;
        let workspace = workspace.to_string_lossy();
        if state.start().and_then(|start| start.workspace.as_deref()) != Some(&workspace) {
            config.policy.insert(WORKSPACE_KEY.to_owned(), workspace.into());
        }
        // Any other server may refuse the field, and would gain nothing by it.
        if self.catalogue.find(&config.model.provider, &config.model.name).is_some() {
            config.model.cache_key = state.start().map(|start| start.uid.clone());
        }
        let logged = state.config();
        let is_same_server = logged.policy.get("base-url") == config.policy.get("base-url");
        if is_same_server && logged.model.origin() == config.model.origin() {
            config.model.left_out.clone_from(&logged.model.left_out);
        }
    }

    fn mount(&self, ctx: &Context) {
        ctx.add_named(&self.config.model.provider, self.connection.adapter.clone());
        self.catalogue.clone().mount(ctx);
        if let Some(model) = &self.fallback {
            Fallback::new(model.clone()).mount(ctx);
        }
        Retry::default().mount(ctx);
    }
}

/// The provider that the settings name. At OpenAI itself, a model that needs Responses gets them.
fn entry_for<'a>(
    settings: &Settings,
    providers: &'a Providers,
    catalogue: &Catalogue,
) -> Result<&'a Entry, CodingError> {
    let entry = providers.find(settings.provider_or_default())?;
    let mut models = settings.model.iter().chain(&settings.fallback_model);
    // An extra body is written for one protocol.
    if let Entry::Service(provider) = entry
        && provider.name() == DEFAULT_PROVIDER
        && provider.base_url() == OPENAI_URL
        && !has_other_url(provider, settings)
        && settings.extra_body.is_none()
        && models.any(|model| catalogue.needs_responses(model.trim()))
    {
        return providers.find("openai-responses");
    }
    Ok(entry)
}

/// What the settings and the catalogue say of the model `name`. The settings win.
fn config_for(
    settings: &Settings,
    catalogue: &Catalogue,
    provider: &str,
    name: &str,
) -> Result<SessionConfig, CodingError> {
    let mut config = SessionConfig::new();
    config.context_window = settings.context_window.map(u64::from);
    config.prices = settings.prices;
    config.model.max_output_tokens = settings.max_output_tokens.map(u64::from);
    config.model.reasoning_effort =
        settings.reasoning_effort.as_ref().map(|effort| effort.trim().to_lowercase());
    if let Some(json) = &settings.extra_body {
        config.model.extra = serde_json::from_str(json).map_err(|error| {
            CodingError::Settings(format!("extra-body must be a JSON object: {error}"))
        })?;
    }
    catalogue.choose(&mut config, provider, name);
    if config.context_window.is_none() && !models::is_local(provider) {
        config.context_window = Some(usual_window(name));
    }
    Ok(config)
}

fn set_limits(config: &mut SessionConfig, settings: &Settings) -> Result<(), CodingError> {
    if settings.max_cost.is_some_and(|cost| cost <= 0.0) {
        return Err(CodingError::settings("--max-cost takes an amount above 0"));
    }
    if settings.max_cost.is_some() && config.prices.is_none() {
        let model = &config.model.name;
        return Err(CodingError::Settings(format!(
            "--max-cost needs --prices, since those of {model} are not known"
        )));
    }
    if let Some(steps) = settings.max_steps {
        config.limits.steps = steps.get();
    }
    config.limits.tokens = settings.max_tokens.map(u64::from);
    config.limits.cost = settings.max_cost;
    config.limits.time_ms = settings.max_time.map(|seconds| seconds.get().saturating_mul(1000));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh::providers::Provider;

    fn choose(toml: &str) -> Result<SessionConfig, CodingError> {
        let settings = toml::from_str(toml).unwrap();
        let mut providers = Providers::default();
        let hosted = Provider::new(
            "hosted",
            "https://127.0.0.1:1/v1",
            "MINIDSH_TEST_KEY_THAT_IS_NOT_SET",
            minidsh::llm_openai::ChatCompletions::new,
        );
        providers.add(Entry::Service(hosted));
        let choice = ModelChoice::new(&settings, &providers, &Home::at("/home").unwrap())?;
        Ok(choice.config)
    }

    #[test]
    fn the_window_goes_by_the_models_name_unless_it_is_set() {
        let cases = [
            ("model = 'claude-x'", 200_000),
            ("model = 'google/gemini-x'", 1_000_000),
            ("model = 'unheard-of'", 128_000),
            ("model = 'claude-x'\ncontext-window = 5", 5),
        ];
        for (toml, expected) in cases {
            let config = choose(&format!("base-url = 'http://127.0.0.1:1'\n{toml}")).unwrap();
            assert_eq!(config.context_window, Some(expected), "{toml}");
        }
    }

    #[test]
    fn limits_and_the_models_settings_reach_the_session() {
        let config = choose(
            "base-url = 'http://127.0.0.1:1'\nmodel = ' m '\nmax-output-tokens = 1\n\
             reasoning-effort = 'low'\nmax-steps = 2\nmax-tokens = 3\nmax-time = 4\n\
             max-cost = 0.5\nprices = '6,7'",
        )
        .unwrap();
        assert_eq!(config.model.provider, "openai");
        assert_eq!(config.model.name, "m");
        assert_eq!(config.model.max_output_tokens, Some(1));
        assert_eq!(config.model.reasoning_effort.as_deref(), Some("low"));
        assert_eq!(config.limits.steps, 2);
        assert_eq!(config.limits.tokens, Some(3));
        assert_eq!(config.limits.time_ms, Some(4000));
        assert_eq!(config.limits.cost, Some(0.5));
        assert_eq!(config.prices.unwrap().output, 7.0);
    }

    #[test]
    fn a_fallback_has_its_own_prices_and_limit_and_the_same_effort_and_extra_body() {
        let settings = "base-url = 'http://127.0.0.1:1'\nprovider = 'anthropic'\nreasoning-effort = 'Low'\n\
            model = 'claude-opus-5-6'\nfallback-model = 'claude-haiku-4-5'\nextra-body = '{\"a\": 1}'";
        let settings = toml::from_str(settings).unwrap();
        let choice =
            ModelChoice::new(&settings, &Providers::default(), &Home::at("/home").unwrap())
                .unwrap();

        let fallback = choice.fallback.unwrap();
        assert_eq!(fallback.reasoning_effort.as_deref(), Some("low"));
        assert_eq!(fallback.extra["a"], 1);
        assert_eq!(fallback.max_output_tokens, Some(50_000), "a quarter of its window");
        let cost_of = |model| choice.config.cost_of(model, minidsh::llm_api::Usage::new(1000, 0));
        assert!(cost_of("claude-haiku-4-5") < cost_of("claude-opus-5-6"));
    }

    #[test]
    fn settings_that_cannot_work_say_what_to_do() {
        let local = "base-url = 'http://127.0.0.1:1'\nmodel = 'm'";
        let cases = [
            ("model = ' '".to_owned(), "no model is set"),
            (
                "provider = 'hosted'\nmodel = 'm'".to_owned(),
                "hosted needs a key: set MINIDSH_TEST_",
            ),
            ("base-url = 'nowhere'\nmodel = 'm'".to_owned(), "the base URL must be"),
            (format!("{local}\nheader = ['no colon']"), "write a header as"),
            (format!("{local}\nextra-body = '[]'"), "extra-body must be a JSON object"),
            (format!("{local}\nmax-cost = 1.0"), "needs --prices"),
            (format!("{local}\nmax-cost = 0.0\nprices = '1,2'"), "an amount above 0"),
        ];
        for (toml, expected) in cases {
            let error = choose(&toml).unwrap_err();
            assert!(error.to_string().contains(expected), "{toml}: {error}");
            assert!(error.is_usage(), "{toml}");
        }
    }
}
