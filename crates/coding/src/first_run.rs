//! The first run: finding models that would work here, and saving the user's choice.

use crate::coding::Coding;
use crate::connection::{Connection, Key};
use crate::error::CodingError;
use crate::home::replace_file;
use crate::offer::OfferedModel;
use crate::settings::Settings;
use futures_util::future::join_all;
use minidsh::models::is_local;
use minidsh::permission::Mode;
use minidsh_instructions::text;
use toml_edit::{DocumentMut, value};

impl Coding {
    /// The models that could be used at once: those of each provider whose key is in the environment,
    /// and those that a local server lists at its usual port. If the settings name a provider or a
    /// server, only that one counts.
    ///
    /// # Errors
    ///
    /// If the settings are wrong.
    pub async fn find_models(&self) -> Result<Vec<OfferedModel>, CodingError> {
        let settings = self.settings()?;
        let mut providers = Vec::new();
        if settings.provider.is_some() || settings.base_url.is_some() {
            providers.push(settings.provider_or_default().to_owned());
        } else {
            providers.extend(self.providers_with_keys());
            let local = self.providers.names().into_iter().filter(|name| is_local(name));
            providers.extend(local.map(str::to_owned));
        }
        let found =
            join_all(providers.iter().map(|name| self.usable_models(name, &settings))).await;
        Ok(found.concat())
    }

    /// Puts a model, and perhaps a mode, into the user's `config.toml`, and keeps all else that it
    /// has. Gives this value with the file read anew.
    ///
    /// # Errors
    ///
    /// If the file is no TOML, or cannot be written.
    pub fn save_choice(
        &self,
        model: &OfferedModel,
        mode: Option<Mode>,
    ) -> Result<Coding, CodingError> {
        let file = self.home().config_file();
        let source = text::read_file(file)?.unwrap_or_default();
        let mut document: DocumentMut =
            source.parse().map_err(|error| CodingError::in_file(file, error))?;
        document["provider"] = value(&model.provider);
        document["model"] = value(&model.name);
        if let Some(url) = &self.given_settings().base_url {
            document["base-url"] = value(url);
        }
        if let Some(mode) = mode {
            document["permissions"] = value(mode.to_string());
        }
        replace_file(file, document.to_string().as_bytes())?;
        Ok(self.reread())
    }

    /// This value, with its files read anew when they are next needed.
    #[must_use]
    pub fn reread(&self) -> Coding {
        self.clone().without_cache()
    }

    /// The hosted providers whose keys are in the environment. One that has two protocols is named once.
    pub(crate) fn providers_with_keys(&self) -> Vec<String> {
        let has_key = |name: &str| {
            let entry = self.providers.find(name);
            let connection = entry.and_then(|entry| Connection::new(entry, &Settings::default()));
            connection.is_ok_and(|connection| matches!(connection.key, Key::From(_)))
        };
        let mut names = self.providers.names();
        names.retain(|name| !is_local(name) && !name.ends_with("-responses") && has_key(name));
        names.into_iter().map(str::to_owned).collect()
    }

    /// A hosted provider's own list also has models that cannot chat, so the catalogue comes first.
    async fn usable_models(&self, provider: &str, settings: &Settings) -> Vec<OfferedModel> {
        let is_keyed = self.providers_with_keys().iter().any(|name| provider.starts_with(name));
        if is_keyed && settings.base_url.is_none() {
            let known = OfferedModel::known_of(provider, &settings.catalogue());
            if !known.is_empty() {
                return known;
            }
        }
        self.ask_briefly(provider, settings).await.unwrap_or_default()
    }
}
