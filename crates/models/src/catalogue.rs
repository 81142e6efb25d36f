//! Looking models up.

use crate::info::{ModelInfo, Protocol};
use crate::names::{self, RESPONSES_SUFFIX};
use minidsh_session_api::SessionConfig;
use serde::Deserialize;
use std::sync::{Arc, LazyLock};

/// The [`Provenance`] on one line, and then a model on each. `cargo xtask models` writes it.
const BUILT_IN: &str = include_str!("../catalogue.jsonl");

/// Each model's line from its name on, and the whole line. Only those that are asked for are parsed.
static NAMED_LINES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let with_name = |line: &'static str| Some((line.split_once(r#""name":""#)?.1, line));
    BUILT_IN.lines().skip(1).filter_map(with_name).collect()
});

/// The models that are known. The default has the built-in ones.
///
/// As a plugin, it adds the nearest names to the error for a model that is not found. It also warns,
/// by a [`Notice`](minidsh_agent_api::Notice), of a block that the model will not be able to see.
#[derive(Debug, Clone, Default)]
pub struct Catalogue {
    added: Arc<Vec<ModelInfo>>,
}

/// Where the built-in figures are from.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The day on which they were taken, such as `2026-12-29`.
    pub date: String,
    /// Each source, with its version.
    pub sources: Vec<String>,
}

impl Catalogue {
    /// Where the built-in figures are from.
    pub fn provenance() -> Provenance {
        let first_line = BUILT_IN.lines().next().unwrap_or_default();
        serde_json::from_str(first_line).expect("the catalogue begins with its provenance")
    }

    /// Adds `model`, in place of any of the same provider and name.
    #[must_use]
    pub fn with(mut self, model: ModelInfo) -> Self {
        Arc::make_mut(&mut self.added).insert(0, model);
        self
    }

    /// Every model, the added ones first.
    pub fn all(&self) -> Vec<ModelInfo> {
        let mut all: Vec<ModelInfo> = Vec::new();
        for model in self.beginning_with("") {
            if !all.iter().any(|known| known.name == model.name && known.provider == model.provider)
            {
                all.push(model);
            }
        }
        all
    }

    /// The models that `provider` serves, whichever protocol its name asks for.
    pub fn of_provider(&self, provider: &str) -> Vec<ModelInfo> {
        let service = names::service(provider);
        let mut models = self.all();
        models.retain(|model| names::service(&model.provider) == service);
        models
    }

    /// The model that `provider` serves as `name`.
    ///
    /// A gateway's name for a model finds its maker's entry. On a local server, only an added one counts.
    pub fn find(&self, provider: &str, name: &str) -> Option<ModelInfo> {
        let service = names::service(provider);
        let own = self.named(name).find(|model| names::service(&model.provider) == service);
        if own.is_some() || names::is_local(provider) {
            return own;
        }
        let name = names::at_its_maker(name);
        self.named(&name).find(|model| names::is_maker(&model.provider))
    }

    /// The provider to ask for the model `name`, such as `openai-responses`.
    ///
    /// A name that is not known, as of a model newer than the catalogue, goes by its first word.
    pub fn provider_for(&self, name: &str) -> Option<String> {
        let model = match self.named(name).next() {
            Some(model) => model,
            None => self.newest_of_family(names::family(name))?,
        };
        let service = &model.provider;
        if model.protocol == Some(Protocol::Responses) && names::is_maker(service) {
            return Some(format!("{}{RESPONSES_SUFFIX}", names::service(service)));
        }
        Some(model.provider)
    }

    /// The provider to ask for the model `name`, if that is not `provider`, which a user has set for
    /// other models. It is none if `provider` may well serve it, as a gateway or a local server may.
    pub fn better_provider(&self, provider: &str, name: &str) -> Option<String> {
        let better = self.provider_for(name)?;
        let serves_it = self
            .named(name)
            .any(|model| names::service(&model.provider) == names::service(provider));
        let is_another = names::service(&better) != names::service(provider);
        if names::is_maker(provider) && is_another && !serves_it { Some(better) } else { None }
    }

    /// Whether OpenAI's model `name` needs Responses to call tools and keep its reasoning.
    pub fn needs_responses(&self, name: &str) -> bool {
        self.provider_for(name).is_some_and(|provider| provider == "openai-responses")
    }

    /// Whether `model` had been shut down by the catalogue's date.
    pub fn is_retired(model: &ModelInfo) -> bool {
        model.retires.as_ref().is_some_and(|day| *day <= Catalogue::provenance().date)
    }

    /// The names of up to three models that are like `name` and are not due to retire, the likest first.
    pub fn nearest(&self, name: &str) -> Vec<String> {
        let current = self.all().into_iter().filter(|model| model.retires.is_none());
        let names = current.map(|model| model.name).filter(|name| !names::is_dated(name));
        names::nearest(name, names.collect())
    }

    /// Makes `config` ask `provider` for the model `name`, with its window, prices and best settings.
    ///
    /// What you have set yourself stays. What the catalogue gave the model before it does not.
    pub fn choose(&self, config: &mut SessionConfig, provider: &str, name: &str) {
        if config.model.provider != provider || config.model.name != name {
            self.take_back_figures(config);
            config.model.left_out.clear();
        }
        provider.clone_into(&mut config.model.provider);
        name.clone_into(&mut config.model.name);

        let Some(model) = self.find(provider, name) else { return };
        config.context_window = config.context_window.or(model.context_window);
        model.set_defaults(&mut config.model, config.context_window);
        if config.prices.is_none() {
            config.prices = model.prices;
            // The first rate is those prices, which must give way if someone sets others.
            config.rates.extend(model.rates(name).into_iter().skip(1));
        }
    }

    /// Unsets what the catalogue gave the model that `config` names. Other values are the user's.
    fn take_back_figures(&self, config: &mut SessionConfig) {
        let Some(earlier) = self.find(&config.model.provider, &config.model.name) else { return };
        if config.model.max_output_tokens == earlier.reply_limit(config.context_window) {
            config.model.max_output_tokens = None;
        }
        if config.context_window == earlier.context_window {
            config.context_window = None;
        }
        if config.prices == earlier.prices {
            config.prices = None;
        }
        config.rates.retain(|rate| rate.model != config.model.name);
        config.model.show_reasoning = false;
        config.model.stream_arguments = false;
    }

    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = ModelInfo> + 'a {
        self.beginning_with(&format!("{name}\"")).filter(move |model| model.name == name)
    }

    fn newest_of_family(&self, family: &str) -> Option<ModelInfo> {
        let kin = self.beginning_with(family).filter(|model| names::family(&model.name) == family);
        let current =
            kin.filter(|model| names::is_maker(&model.provider) && model.retires.is_none());
        current.max_by(|a, b| a.name.cmp(&b.name))
    }

    /// The added models, and the built-in ones whose name, with its closing quote, begins with `start`.
    /// Every start of the command looks a model up, so the other lines are not parsed.
    fn beginning_with(&self, start: &str) -> impl Iterator<Item = ModelInfo> + use<'_> {
        let start = start.to_owned();
        let lines = NAMED_LINES.iter().filter(move |(from_name, _)| from_name.starts_with(&start));
        let built_in =
            lines.map(|(_, line)| serde_json::from_str(line).expect("a test reads every line"));
        self.added.iter().cloned().chain(built_in)
    }
}
