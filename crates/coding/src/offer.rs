//! The models that a provider offers, with what the catalogue knows of each.

use crate::coding::Coding;
use crate::connection::{Connection, Key};
use crate::error::CodingError;
use crate::providers::DEFAULT_PROVIDER;
use minidsh::models::{Catalogue, ModelInfo};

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

impl Coding {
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
        let entry = providers.find(settings.provider.as_deref().unwrap_or(DEFAULT_PROVIDER))?;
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
        let Some(mut names) = asked.map_err(|error| CodingError::Provider(Box::new(error)))? else {
            let why = format!("{provider} gives no list of its models");
            return Ok(from_catalogue(catalogue.of_provider(provider), why));
        };

        names.sort();
        let offered = |name: String| OfferedModel {
            provider: provider.to_owned(),
            known: catalogue.find(provider, &name),
            name,
        };
        Ok(ModelOffer { models: names.into_iter().map(offered).collect(), why_not_asked: None })
    }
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
