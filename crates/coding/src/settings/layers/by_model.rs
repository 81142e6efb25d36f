//! The provider for a model that is named alone.

use super::{Layer, Layers, Merged, PROVIDER_KEYS, Source};
use crate::providers::DEFAULT_PROVIDER;

/// Whether the first of `layers` names a model, and none of them says where to send it.
pub(super) fn names_a_model_alone(layers: &[Layer]) -> bool {
    let is_said = |key: &str| layers.iter().any(|layer| layer.values.contains_key(key));
    layers[0].values.contains_key("model") && !is_said("provider") && !is_said("base-url")
}

impl Layers {
    /// The provider for the model of `merged`, if that has neither a provider nor a base URL.
    pub(super) fn missing_provider(&self, merged: &Merged) -> Option<String> {
        if merged.0.contains_key("provider") || merged.0.contains_key("base-url") {
            return None;
        }
        let provider = self.user.catalogue().provider_for(merged.text("model")?.trim())?;
        // A gateway that speaks OpenAI's protocol serves other makers' models too.
        let goes_to_gateway = self.url_from_variable(DEFAULT_PROVIDER).is_some()
            && self.url_from_variable(&provider).is_none();
        if goes_to_gateway { None } else { Some(provider) }
    }

    /// For a `layer` that names a model alone: changes to that model's provider if the one so far
    /// cannot have it, and then drops what was meant for the one so far.
    pub(super) fn settle_provider(&self, merged: &mut Merged<'_>, layer: &Layer) {
        let Some(so_far) = self.provider_so_far(merged) else { return };
        // An untrusted project may choose a model, but not who gets its code.
        if matches!(&layer.source, Source::File(file) if self.untrusted_file.as_ref() == Some(file))
        {
            if !merged.0.contains_key("provider") {
                merged.set("provider", &so_far.into(), &Source::Catalogue);
            }
            return;
        }
        if self.url_from_variable(&so_far).is_none()
            && let Some(model) = layer.values["model"].as_str()
            && let Some(better) = self.user.catalogue().better_provider(&so_far, model.trim())
        {
            merged.0.retain(|key, _| !PROVIDER_KEYS.contains(&key.as_str()));
            merged.set("provider", &better.into(), &Source::Catalogue);
        }
    }

    /// The provider that `merged` would use. None if it names no model or provider, or has a base URL.
    fn provider_so_far(&self, merged: &Merged) -> Option<String> {
        if merged.0.contains_key("base-url") {
            return None;
        }
        if let Some(provider) = merged.text("provider") {
            return Some(provider.to_owned());
        }
        merged.text("model")?;
        Some(self.missing_provider(merged).unwrap_or_else(|| DEFAULT_PROVIDER.to_owned()))
    }

    pub(super) fn url_from_variable(&self, provider: &str) -> Option<(&'static str, String)> {
        self.providers.find(provider).ok()?.url_from_variable()
    }
}
