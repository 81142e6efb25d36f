//! The registry of providers: the names that the setting `provider` may have.

use crate::error::CodingError;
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
    /// An adapter that is made already, such as a scripted model's.
    Ready { name: &'static str, adapter: Arc<dyn LlmAdapter> },
}

impl Entry {
    pub(crate) fn name(&self) -> &str {
        match self {
            Entry::Service(provider) => provider.name(),
            Entry::Ready { name, .. } => name,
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

    /// The provider of this name, in any letter case.
    pub(crate) fn find(&self, name: &str) -> Result<&Entry, CodingError> {
        let name = name.trim();
        match self.entries.iter().find(|entry| entry.name().eq_ignore_ascii_case(name)) {
            Some(entry) => Ok(entry),
            None => {
                Err(CodingError::Settings(format!("the providers are {}", self.names().join(", "))))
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
