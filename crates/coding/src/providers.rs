//! The registry of providers: the names that the setting `provider` may have.

use crate::endpoints::NamedEndpoint;
use crate::error::CodingError;
use crate::settings::Settings;
use minidsh::llm_api::LlmAdapter;
use minidsh::providers::Provider;
use std::fmt;
use std::sync::Arc;

/// The provider where the settings name none.
pub(crate) const DEFAULT_PROVIDER: &str = "openai";

/// The providers that settings can name. The default is [`Provider::built_in`], and
/// [`Coding::with_provider`](crate::Coding::with_provider) adds to it.
#[derive(Clone)]
pub struct Providers {
    entries: Arc<Vec<Entry>>,
}

#[derive(Clone)]
pub(crate) enum Entry {
    /// Its adapter is made from the settings' URL, key and headers.
    Service(Provider),
    /// An endpoint of the user's `config.toml`.
    Named { name: String, endpoint: NamedEndpoint },
    /// An adapter that is made already, such as a scripted model's.
    Ready { name: &'static str, adapter: Arc<dyn LlmAdapter> },
}

impl Entry {
    pub(crate) fn name(&self) -> &str {
        match self {
            Entry::Service(provider) => provider.name(),
            Entry::Named { name, .. } => name,
            Entry::Ready { name, .. } => name,
        }
    }

    /// The variable of its official SDK that names another base URL, and that URL, if it is set.
    pub(crate) fn url_from_variable(&self) -> Option<(&'static str, String)> {
        match self {
            Entry::Service(provider) => provider.sdk_variables().base_url(),
            Entry::Named { .. } | Entry::Ready { .. } => None,
        }
    }
}

impl Providers {
    /// Their names, in the order in which they were added.
    pub fn names(&self) -> Vec<&str> {
        self.entries.iter().map(Entry::name).collect()
    }

    /// Adds `entry`, in place of any that has its name.
    pub(crate) fn add(&mut self, entry: Entry) {
        let entries = Arc::make_mut(&mut self.entries);
        entries.retain(|old| !old.name().eq_ignore_ascii_case(entry.name()));
        entries.push(entry);
    }

    /// These, and the endpoints that `settings` name.
    pub(crate) fn with_endpoints(&self, settings: &Settings) -> Providers {
        let mut providers = self.clone();
        for (name, endpoint) in &settings.endpoints {
            providers.add(Entry::Named { name: name.clone(), endpoint: endpoint.clone() });
        }
        providers
    }

    /// The provider of this name, in any letter case.
    pub(crate) fn find(&self, name: &str) -> Result<&Entry, CodingError> {
        let name = name.trim();
        match self.entries.iter().find(|entry| entry.name().eq_ignore_ascii_case(name)) {
            Some(entry) => Ok(entry),
            None => {
                let names = self.names().join(", ");
                Err(CodingError::Settings(format!("the providers are {names}, and not {name:?}")))
            }
        }
    }
}

impl Default for Providers {
    fn default() -> Self {
        let entries = Provider::built_in().into_iter().map(Entry::Service).collect();
        Providers { entries: Arc::new(entries) }
    }
}

impl fmt::Debug for Providers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Providers").field(&self.names()).finish()
    }
}
