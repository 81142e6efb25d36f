//! From the settings to an adapter, and to the configuration that a session logs.

use crate::error::CodingError;
use crate::home::Home;
use crate::providers::{DEFAULT_PROVIDER, Entry, Providers};
use crate::settings::Settings;
use crate::window::usual_window;
use minidsh::Agent;
use minidsh::context::{Context, Mounted, Plugin};
use minidsh::llm::{Fallback, Retry};
use minidsh::llm_api::{LlmAdapter, ModelConfig, ModelError};
use minidsh::providers::{Endpoint, Provider};
use minidsh::session_api::SessionConfig;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// Over a century, and still small enough to add to the present time.
const MAX_IDLE_SECONDS: u64 = u32::MAX as u64;

/// The key in a logged policy for the workspace, where that is not the session's first.
pub(crate) const WORKSPACE_KEY: &str = "workspace";

/// A model that the settings name in full. Making one checks them, and connects to nothing.
pub(crate) struct ModelChoice {
    adapter: Arc<dyn LlmAdapter>,
    fallback_model: Option<String>,
    config: SessionConfig,
    /// The variable that the key is read from, if there is a key.
    key_variable: Option<String>,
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
        let entry = providers.find(settings.provider.as_deref().unwrap_or(DEFAULT_PROVIDER))?;
        let mut key_variable = None;
        let adapter = match entry {
            Entry::Service(provider) => {
                let endpoint = endpoint(provider, settings)?;
                key_variable = endpoint.key().map(|_| provider.key_variable().to_owned());
                provider.adapter(endpoint)
            }
            Entry::Ready { adapter, .. } => adapter.clone(),
        };
        let config = session_config(settings, ModelConfig::new(entry.name(), name))?;
        Ok(ModelChoice {
            adapter,
            fallback_model: settings.fallback_model.clone(),
            config,
            key_variable,
        })
    }

    pub(crate) fn describe(&self) -> String {
        let ModelConfig { provider, name, .. } = &self.config.model;
        match &self.key_variable {
            Some(variable) => {
                format!("{provider} {name}, with a key from {variable}; it was not tried")
            }
            None => format!("{provider} {name}, with no key"),
        }
    }

    /// Gives `agent` this model in place of any earlier choice, and logs the settings if they differ.
    pub(crate) async fn apply(
        mut self,
        agent: &Agent,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        let state = agent.session().state();
        let workspace = workspace.to_string_lossy();
        if state.start().and_then(|start| start.workspace.as_deref()) != Some(&workspace) {
            self.config.policy.insert(WORKSPACE_KEY.to_owned(), workspace.into());
        }

        let ctx = agent.context();
        if let Ok(earlier) = ctx.get::<MountedModel>() {
            earlier.0.unmount();
        }
        let group = ctx.group();
        self.mount(group.context());
        ctx.provide(Arc::new(MountedModel(group)));
        Ok(agent.configure(|config| *config = self.config).await?)
    }

    fn mount(&self, ctx: &Context) {
        let provider = &self.config.model.provider;
        ctx.add_named(provider, self.adapter.clone());
        if let Some(model) = &self.fallback_model {
            Fallback::new(ModelConfig::new(provider, model)).mount(ctx);
        }
        Retry::default().mount(ctx);
    }
}

fn endpoint(provider: &Provider, settings: &Settings) -> Result<Endpoint, CodingError> {
    let invalid = |error: ModelError| CodingError::Settings(error.message);
    let url = settings.base_url.as_deref().unwrap_or(provider.base_url());
    let variable = provider.key_variable();
    let mut endpoint = Endpoint::new(url).map_err(invalid)?.with_key_from(variable);

    // A local server, or one that the user names, may well need no key.
    let is_hosted = settings.base_url.is_none() && url.starts_with("https:");
    if is_hosted && endpoint.key().is_none() {
        return Err(CodingError::Settings(format!(
            "{} needs a key: set {variable}, or name another server with --base-url",
            provider.name()
        )));
    }

    for header in &settings.header {
        let Some((name, value)) = header.split_once(':') else {
            return Err(CodingError::settings("write a header as `Name: value`"));
        };
        endpoint = endpoint.with_header(name, value).map_err(invalid)?;
    }
    if let Some(seconds) = settings.idle_timeout {
        let seconds = seconds.get().min(MAX_IDLE_SECONDS);
        endpoint = endpoint.with_idle_timeout(Duration::from_secs(seconds));
    }
    Ok(endpoint)
}

fn session_config(
    settings: &Settings,
    mut model: ModelConfig,
) -> Result<SessionConfig, CodingError> {
    model.max_output_tokens = settings.max_output_tokens.map(u64::from);
    model.reasoning_effort = settings.reasoning_effort.clone();
    if let Some(json) = &settings.extra_body {
        model.extra = serde_json::from_str(json).map_err(|error| {
            CodingError::Settings(format!("extra-body must be a JSON object: {error}"))
        })?;
    }
    let window = match settings.context_window {
        Some(window) => window.get(),
        None => usual_window(&model.name),
    };
    if let Some(cost) = settings.max_cost
        && (cost <= 0.0 || settings.prices.is_none())
    {
        return Err(CodingError::settings(
            "--max-cost takes an amount above 0, and needs --prices",
        ));
    }

    let mut config =
        SessionConfig::new().model(model).context_window(window).policy(settings.to_policy());
    config.prices = settings.prices;
    if let Some(steps) = settings.max_steps {
        config.limits.steps = steps.get();
    }
    config.limits.tokens = settings.max_tokens.map(u64::from);
    config.limits.cost = settings.max_cost;
    config.limits.time_ms = settings.max_time.map(|seconds| seconds.get().saturating_mul(1000));
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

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
