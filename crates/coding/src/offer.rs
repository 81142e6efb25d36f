//! The models that a provider offers, with what the catalogue knows of each.

use crate::coding::Coding;
use crate::connection::{Connection, Key};
use crate::error::CodingError;
use crate::settings::Settings;
use minidsh::models::{Catalogue, ModelInfo};
use std::time::Duration;

/// How long a person is kept waiting for a list of models.
const BRIEF_WAIT: Duration = Duration::from_secs(2);

/// What [`Coding::offered_models`] has found.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ModelOffer {
    /// In order of provider and name.
    pub models: Vec<OfferedModel>,
    /// Why these are the catalogue's models, if no provider was asked for its own.
    pub why_not_asked: Option<String>,
}

/// One model of a [`ModelOffer`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct OfferedModel {
    /// What to give as the setting `provider`.
    pub provider: String,
    /// What to give as the setting `model`.
    pub name: String,
    /// Its entry in the catalogue.
    pub known: Option<ModelInfo>,
}

impl OfferedModel {
    /// Its window and its prices, in a few words. It is empty for a model that is not known.
    pub fn describe(&self) -> String {
        let Some(known) = &self.known else { return String::new() };
        let mut facts = Vec::new();
        if let Some(window) = known.context_window {
            facts.push(format!("{}k window", window / 1000));
        }
        if let Some(prices) = known.prices {
            facts.push(format!("${:.2} in, ${:.2} out", prices.input, prices.output));
        }
        facts.join(", ")
    }

    /// The catalogue's models of `provider` that are not retired.
    pub(crate) fn known_of(provider: &str, catalogue: &Catalogue) -> Vec<OfferedModel> {
        let mut models = from_catalogue(catalogue.of_provider(provider), String::new()).models;
        for model in &mut models {
            provider.clone_into(&mut model.provider);
        }
        models
    }
}

impl Coding {
    /// The models that `provider` lists, if it does so at once.
    pub(crate) async fn ask_briefly(
        &self,
        provider: &str,
        settings: &Settings,
    ) -> Option<Vec<OfferedModel>> {
        let providers = self.providers.with_endpoints(settings);
        let connection = Connection::new(providers.find(provider).ok()?, settings).ok()?;
        if matches!(connection.key, Key::Missing(_)) {
            return None;
        }
        let asked = tokio::time::timeout(BRIEF_WAIT, connection.adapter.offered_models()).await;
        let names = asked.ok()?.ok()??;
        Some(with_what_is_known(provider, names, &settings.catalogue()))
    }

    /// Asks the provider that the settings name for its models, as `minidsh models` does. With no
    /// provider or no key, it gives the catalogue's models that are not retired.
    ///
    /// # Errors
    ///
    /// If the settings are wrong, or the provider cannot be reached or refuses.
    pub async fn offered_models(&self) -> Result<ModelOffer, CodingError> {
        let settings = self.settings()?;
        let catalogue = settings.catalogue();
        let providers = self.providers.with_endpoints(&settings);
        let entry = providers.find(settings.provider_or_default())?;
        if settings.provider.is_none()
            && settings.base_url.is_none()
            && entry.url_from_variable().is_none()
        {
            return Ok(from_catalogue(catalogue.all(), "no provider is set".to_owned()));
        }

        let provider = entry.name();
        let connection = Connection::new(entry, &settings)?;
        if let Key::Missing(what_to_do) = connection.key {
            return Ok(from_catalogue(catalogue.of_provider(provider), what_to_do));
        }
        let asked = connection.adapter.offered_models().await;
        let Some(names) = asked.map_err(|error| CodingError::Provider(Box::new(error)))? else {
            let why = format!("{provider} gives no list of its models");
            return Ok(from_catalogue(catalogue.of_provider(provider), why));
        };

        Ok(ModelOffer {
            models: with_what_is_known(provider, names, &catalogue),
            why_not_asked: None,
        })
    }
}

fn with_what_is_known(
    provider: &str,
    mut names: Vec<String>,
    catalogue: &Catalogue,
) -> Vec<OfferedModel> {
    names.sort();
    let offered = |name: String| OfferedModel {
        provider: provider.to_owned(),
        known: catalogue.find(provider, &name),
        name,
    };
    names.into_iter().map(offered).collect()
}

fn from_catalogue(known: Vec<ModelInfo>, why: String) -> ModelOffer {
    let mut models = Vec::new();
    for model in known.into_iter().filter(|model| !Catalogue::is_retired(model)) {
        models.push(OfferedModel {
            provider: model.provider.clone(),
            name: model.name.clone(),
            known: Some(model),
        });
    }
    ModelOffer { models, why_not_asked: Some(why) }
}
