//! From the settings to an adapter, and to the session's own settings.

use crate::{Usage, config, options::Options};
use anyhow::Result;
use minidsh::llm::Fallback;
use minidsh::llm_api::ModelConfig;
use minidsh::prelude::*;
use minidsh::providers::{self, Endpoint};
use minidsh::session_api::{Prices, SessionConfig};
use std::{fmt, str::FromStr, time::Duration};

const FIRST_RUN: &str = "no model is set. Name one, with its key in the environment:

  ANTHROPIC_API_KEY=... minidsh --provider anthropic --model claude-sonnet-4-5
  OPENAI_API_KEY=...    minidsh --provider openai-responses --model gpt-5

or use one on this machine:

  minidsh --provider ollama --model qwen3
  minidsh --provider llama.cpp --model local

To keep the choice, put `provider = \"...\"` and `model = \"...\"` in";

/// Windows by the start of a model's name. Where a family differs, this is its smallest.
const WINDOWS: [(&str, u64); 6] = [
    ("claude-", 200_000),
    ("gpt-4.1", 1_000_000),
    ("gpt-5", 272_000),
    ("o3", 200_000),
    ("o4", 200_000),
    ("gemini-", 1_000_000),
];

#[derive(Clone)]
pub(crate) struct Provider(providers::Provider);

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let table = providers::Provider::built_in();
        if let Some(found) = table.iter().find(|row| row.name().eq_ignore_ascii_case(name)) {
            return Ok(Provider(found.clone()));
        }
        let names: Vec<&str> = table.iter().map(|row| row.name()).collect();
        Err(format!("the providers are {}", names.join(", ")))
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

#[derive(Clone)]
pub(crate) struct PriceList(Prices);

impl FromStr for PriceList {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let price = |part: &str| {
            part.trim().parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0)
        };
        let all =
            text.split(',').map(price).collect::<Option<Vec<_>>>().filter(|all| all.len() <= 4);
        let Some([input, output, cached @ ..]) = all.as_deref() else {
            return Err(
                "give two to four prices with commas between them, such as 3,15 or 3,15,0.3,3.75",
            );
        };
        let mut prices = Prices::new(*input, *output);
        (prices.cache_read, prices.cache_write) =
            (*cached.first().unwrap_or(input), *cached.get(1).unwrap_or(input));
        Ok(PriceList(prices))
    }
}

impl fmt::Display for PriceList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.0.input, self.0.output, self.0.cache_read, self.0.cache_write)
    }
}

/// A model that the settings name in full.
pub(crate) struct Choice {
    provider: Provider,
    endpoint: Endpoint,
    fallback: Option<String>,
    pub(crate) config: SessionConfig,
}

impl Choice {
    pub(crate) fn of(options: &Options, config_file: &std::path::Path) -> Result<Choice> {
        let name = options.model.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| Usage(format!("{FIRST_RUN} {}", config_file.display())))?;
        let provider = match &options.provider {
            Some(provider) => provider.0.clone(),
            None => "openai".parse().map_err(Usage)?,
        };
        let usual_url = provider.0.base_url();
        let variable = provider.0.key_variable();
        let wrong = |error: minidsh::llm_api::ModelError| Usage(error.message);
        let mut endpoint = Endpoint::new(options.base_url.as_deref().unwrap_or(usual_url))
            .map_err(wrong)?
            .with_key_from(variable);
        if endpoint.key().is_none() && options.base_url.is_none() && usual_url.starts_with("https:")
        {
            return Err(Usage(format!(
                "{provider} needs a key: set {variable}, or name another server with --base-url"
            ))
            .into());
        }
        for header in &options.header {
            let (name, value) =
                header.split_once(':').ok_or(Usage("write a header as `Name: value`".into()))?;
            endpoint = endpoint.with_header(name, value).map_err(wrong)?;
        }
        if let Some(seconds) = options.idle_timeout {
            endpoint =
                endpoint.with_idle_timeout(Duration::from_secs(seconds.get().min(u32::MAX.into())));
        }
        let config = session_config(options, ModelConfig::new(provider.to_string(), name))?;
        Ok(Choice { provider, endpoint, fallback: options.fallback_model.clone(), config })
    }

    /// Registers the adapter, and what stands between it and the loop.
    pub(crate) fn mount(&self, ctx: &Context) {
        let (name, endpoint) = (&self.config.model.provider, self.endpoint.clone());
        ctx.add_named(name, self.provider.0.adapter(endpoint));
        if let Some(model) = &self.fallback {
            Fallback::new(ModelConfig::new(name, model)).mount(ctx);
        }
        minidsh::llm::Retry::default().mount(ctx);
    }
}

fn session_config(options: &Options, mut model: ModelConfig) -> Result<SessionConfig> {
    (model.max_output_tokens, model.reasoning_effort) =
        (options.max_output_tokens.map(u64::from), options.reasoning_effort.clone());
    if let Some(json) = &options.extra_body {
        model.extra = serde_json::from_str(json)
            .map_err(|e| Usage(format!("extra-body must be a JSON object: {e}")))?;
    }
    let family = model.name.rsplit('/').next().unwrap_or_default();
    let known =
        WINDOWS.iter().find(|(start, _)| family.starts_with(start)).map(|(_, window)| *window);
    let window = options.context_window.map(u64::from).or(known).unwrap_or(128_000);
    let mut config =
        SessionConfig::new().model(model).context_window(window).policy(config::to_log(options));
    config.prices = options.prices.as_ref().map(|prices| prices.0.0);
    config.limits.steps = options.max_steps.map_or(config.limits.steps, u64::from);
    (config.limits.tokens, config.limits.cost) =
        (options.max_tokens.map(u64::from), options.max_cost);
    config.limits.time_ms = options.max_time.map(|seconds| seconds.get().saturating_mul(1000));
    if config.limits.cost.is_some_and(|cost| config.prices.is_none() || cost <= 0.0) {
        return Err(Usage("--max-cost takes an amount above 0, and needs --prices".into()).into());
    }
    Ok(config)
}
