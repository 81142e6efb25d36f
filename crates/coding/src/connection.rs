//! From the settings to an adapter, with its address, key and headers.

use crate::endpoints::NamedEndpoint;
use crate::error::CodingError;
use crate::key_command::KeyedByCommand;
use crate::providers::Entry;
use crate::settings::Settings;
use minidsh::llm_api::{LlmAdapter, ModelError};
use minidsh::providers::{Endpoint, Provider};
use std::sync::Arc;
use std::time::Duration;

/// Over a century, and still small enough to add to the present time.
const MAX_IDLE_SECONDS: u64 = u32::MAX as u64;

/// The way to a provider. Making one connects to nothing.
pub(crate) struct Connection {
    pub(crate) adapter: Arc<dyn LlmAdapter>,
    pub(crate) key: Key,
}

pub(crate) enum Key {
    /// A local server, or one that the user names, may well need none.
    None,
    /// It is from this variable, or from a command.
    From(String),
    /// There is none, and one is needed. This says what to do.
    Missing(String),
}

impl Connection {
    pub(crate) fn new(entry: &Entry, settings: &Settings) -> Result<Connection, CodingError> {
        match entry {
            Entry::Service(provider) => Connection::to_service(provider, settings),
            Entry::Named { name, endpoint } => Connection::to_named(name, endpoint, settings),
            Entry::Ready { adapter, .. } => {
                Ok(Connection { adapter: adapter.clone(), key: Key::None })
            }
        }
    }

    fn to_service(provider: &Provider, settings: &Settings) -> Result<Connection, CodingError> {
        let endpoint = match (&settings.base_url, provider.sdk_variables().base_url()) {
            (Some(url), _) => provider.endpoint_at(url).map_err(invalid)?,
            (None, Some((variable, url))) => provider
                .endpoint_at(&url)
                .map_err(|error| CodingError::Settings(format!("{variable}: {}", error.message)))?,
            (None, None) => provider.endpoint_at(provider.base_url()).map_err(invalid)?,
        };
        let is_hosted =
            !has_other_url(provider, settings) && provider.base_url().starts_with("https:");
        let variable = endpoint.key_variable().unwrap_or_default();
        let key = match endpoint.key() {
            Some(_) => Key::From(variable.to_owned()),
            None if is_hosted => Key::Missing(format!(
                "{} needs a key: set {variable}, or name another server with --base-url",
                provider.name()
            )),
            None => Key::None,
        };
        Ok(Connection { adapter: provider.adapter(configured(endpoint, settings)?), key })
    }

    fn to_named(
        name: &str,
        named: &NamedEndpoint,
        settings: &Settings,
    ) -> Result<Connection, CodingError> {
        let provider = named.provider(name);
        let url = settings.base_url.as_deref().unwrap_or(provider.base_url());
        let mut endpoint = configured(Endpoint::new(url).map_err(invalid)?, settings)?;
        if named.bearer {
            endpoint = endpoint.with_key_as_bearer();
        }
        match (&named.key_variable, &named.key_command) {
            (Some(_), Some(_)) => Err(CodingError::Settings(format!(
                "the endpoint {name} has both a key-variable and a key-command"
            ))),
            (Some(variable), None) => {
                let endpoint = endpoint.with_key_from(variable);
                let key = match endpoint.key() {
                    Some(_) => Key::From(variable.clone()),
                    None => Key::Missing(format!("{name} needs a key: set {variable}")),
                };
                Ok(Connection { adapter: provider.adapter(endpoint), key })
            }
            (None, Some(line)) => {
                let adapter = Arc::new(KeyedByCommand::new(provider, endpoint, line.clone()));
                Ok(Connection { adapter, key: Key::From("its key-command".to_owned()) })
            }
            (None, None) => Ok(Connection { adapter: provider.adapter(endpoint), key: Key::None }),
        }
    }
}

/// Whether requests go to another server than the provider's own.
pub(crate) fn has_other_url(provider: &Provider, settings: &Settings) -> bool {
    settings.base_url.is_some() || provider.sdk_variables().base_url().is_some()
}

fn configured(mut endpoint: Endpoint, settings: &Settings) -> Result<Endpoint, CodingError> {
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

fn invalid(error: ModelError) -> CodingError {
    CodingError::Settings(error.message)
}
