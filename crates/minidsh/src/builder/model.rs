//! The builder's methods that choose the model.

use super::{Builder, mistake};
use crate::llm_api::{AsAdapter, LlmAdapter, LlmContext, Model};
#[cfg(feature = "models")]
use crate::{context::Context, models::Catalogue};

/// What the log calls a model that was given to [`Builder::model`].
pub(super) const CUSTOM_PROVIDER: &str = "custom";
pub(super) const CUSTOM_MODEL: &str = "model";

impl Builder {
    /// Uses a [`Model`], such as a scripted one or your own.
    pub fn model(self, model: impl Model) -> Self {
        self.adapter(CUSTOM_PROVIDER, CUSTOM_MODEL, AsAdapter::new(model))
    }

    /// Uses the model named `model` through `adapter`, which is registered and logged under the
    /// name `provider`.
    pub fn adapter(self, provider: &str, model: &str, adapter: impl LlmAdapter) -> Self {
        self.scope.add_adapter(provider, adapter);
        self.choose_model(provider, model)
    }

    /// Uses the model named `model` of a service that is known by name.
    ///
    /// `provider` is the name of an adapter that the context has already, or else of a built-in
    /// service, which is reached as its official SDK would reach it, by the usual variables:
    ///
    /// - `anthropic` needs the feature `llm-anthropic`.
    /// - `google` needs the feature `llm-google`.
    /// - `openai`, `openai-responses` and presets such as `ollama` need the feature `llm-openai`.
    ///
    /// With a built-in service, a model in the catalogue gets its window, prices and best settings, and
    /// a local server is asked for its window. Any other name is an error when the agent is built.
    pub fn provider(self, provider: &str, model: &str) -> Self {
        #[cfg(any(feature = "llm-anthropic", feature = "llm-google", feature = "llm-openai"))]
        if let Some(provider) = crate::providers::mount_built_in(&self.scope, provider, model) {
            return self.choose_known_model(provider, model);
        }
        if !self.has_adapter(provider) {
            return self.fail(mistake(format!(
                "there is no provider {provider:?}; check its name and minidsh's features, or use `adapter`"
            )));
        }
        self.choose_model(provider, model)
    }

    /// Uses the model `name`, such as `claude-sonnet-5-6`, through the [provider](Self::provider) and
    /// the protocol that the catalogue has for it.
    ///
    /// That is the [`Catalogue`] that the context provides, or else the
    /// built-in one. If it has no provider for `name`, that is an error when the agent is built.
    ///
    /// Needs the feature `models`, which each adapter's feature brings.
    #[cfg(feature = "models")]
    pub fn model_named(self, name: &str) -> Self {
        let catalogue = catalogue_of(&self.scope);
        if let Some(provider) = catalogue.provider_for(name) {
            return self.provider(&provider, name);
        }
        let advice =
            catalogue.advice_on_name("", name).unwrap_or_else(|| "use `provider`".to_owned());
        self.fail(mistake(format!("the catalogue has no model {name:?}; {advice}")))
    }

    fn has_adapter(&self, provider: &str) -> bool {
        self.scope.named::<dyn LlmAdapter>(provider).is_some()
    }

    fn choose_model(mut self, provider: &str, model: &str) -> Self {
        // An earlier choice may have asked for one, and not every server takes it.
        self.wants_cache_key = false;
        let provider = provider.to_owned();
        let model = model.to_owned();
        self.configure(|config| {
            config.model.provider = provider;
            config.model.name = model;
        })
    }

    #[cfg(any(feature = "llm-anthropic", feature = "llm-google", feature = "llm-openai"))]
    fn choose_known_model(mut self, provider: String, model: &str) -> Self {
        let catalogue = catalogue_of(&self.scope);
        let model = model.to_owned();
        self.wants_cache_key = catalogue.find(&provider, &model).is_some();
        self.configure(move |config| catalogue.choose(config, &provider, &model))
    }
}

#[cfg(feature = "models")]
pub(crate) fn catalogue_of(ctx: &Context) -> Catalogue {
    ctx.get::<Catalogue>().map(std::sync::Arc::unwrap_or_clone).unwrap_or_default()
}
