//! The environment variables by which a provider's official SDK is sent elsewhere.

use crate::endpoint::Endpoint;
use std::env;

/// The variables, besides that of the key, which a provider's official SDK reads.
///
/// Someone who has set them for a gateway has that gateway's key in the usual variable too. To
/// ignore them would send that key to the provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SdkVariables {
    url: Option<&'static str>,
    /// What the SDK puts after that URL, and minidsh counts as part of a base URL.
    version: &'static str,
    other_key: Option<&'static str>,
    token: Option<&'static str>,
}

impl SdkVariables {
    /// No variables.
    pub const NONE: Self = SdkVariables { url: None, version: "", other_key: None, token: None };

    /// The base URL is in the variable `url`, but for a last part `version`, such as `/v1`.
    pub const fn with_url(url: &'static str, version: &'static str) -> Self {
        SdkVariables { url: Some(url), version, ..Self::NONE }
    }

    /// Where the usual variable has no key, this one may.
    #[must_use]
    pub const fn or_key(self, variable: &'static str) -> Self {
        SdkVariables { other_key: Some(variable), ..self }
    }

    /// Where there is no key, this variable may have a [bearer token](Endpoint::with_key_as_bearer).
    #[must_use]
    pub const fn or_token(self, variable: &'static str) -> Self {
        SdkVariables { token: Some(variable), ..self }
    }

    /// The variable that names a base URL, and that URL, if it is set.
    pub fn base_url(&self) -> Option<(&'static str, String)> {
        let variable = self.url?;
        let value = env::var_os(variable)?;
        let value = value.to_string_lossy();
        let url = value.trim().trim_end_matches('/');
        if url.is_empty() {
            return None;
        }
        let root = url.strip_suffix(self.version).unwrap_or(url);
        Some((variable, format!("{root}{}", self.version)))
    }

    /// `endpoint` with the key from `key_variable`, or else with the other key or the token.
    pub fn add_key(&self, endpoint: Endpoint, key_variable: &str) -> Endpoint {
        let with_usual_key = endpoint.clone().with_key_from(key_variable);
        if with_usual_key.key().is_some() {
            return with_usual_key;
        }
        if let Some(variable) = self.other_key {
            let with_other_key = endpoint.clone().with_key_from(variable);
            if with_other_key.key().is_some() {
                return with_other_key;
            }
        }
        if let Some(variable) = self.token {
            let with_token = endpoint.with_key_from(variable).with_key_as_bearer();
            if with_token.key().is_some() {
                return with_token;
            }
        }
        // It has no key, but its errors name the usual variable.
        with_usual_key
    }

    /// The service where the environment says that it is, or else at `usual_url`, with its key.
    ///
    /// If the variable holds no URL, every request fails with an error that names it.
    ///
    /// # Panics
    ///
    /// If `usual_url` is no URL.
    pub fn endpoint(&self, usual_url: &str, key_variable: &str) -> Endpoint {
        let usual = Endpoint::new(usual_url).expect("the usual URL is valid");
        let endpoint = match self.base_url() {
            None => usual,
            Some((variable, url)) => Endpoint::new(&url).unwrap_or_else(|error| {
                usual.failing(error.with_advice(format!("check {variable}")))
            }),
        };
        self.add_key(endpoint, key_variable)
    }
}
