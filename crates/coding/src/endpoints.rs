//! The endpoints that a user names in `config.toml`, each of which is then a provider.

use minidsh::llm_anthropic::Anthropic;
use minidsh::llm_google::Google;
use minidsh::llm_openai::{ChatCompletions, Responses};
use minidsh::providers::Provider;
use serde::Deserialize;

/// A table `[endpoints.NAME]`.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) struct NamedEndpoint {
    protocol: Protocol,
    base_url: String,
    pub(crate) key_variable: Option<String>,
    /// A line for `sh` that prints the key.
    pub(crate) key_command: Option<String>,
    /// Whether the key goes as a bearer token, and not in the protocol's own header.
    #[serde(default)]
    pub(crate) bearer: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
enum Protocol {
    Chat,
    Responses,
    Anthropic,
    AnthropicVertex,
    Google,
}

impl TryFrom<String> for Protocol {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        match name.trim().to_lowercase().as_str() {
            "chat" => Ok(Protocol::Chat),
            "responses" => Ok(Protocol::Responses),
            "anthropic" => Ok(Protocol::Anthropic),
            "anthropic-vertex" => Ok(Protocol::AnthropicVertex),
            "google" => Ok(Protocol::Google),
            _ => Err("the protocols are chat, responses, anthropic, anthropic-vertex and google"),
        }
    }
}

impl NamedEndpoint {
    /// It knows no variable but its own, so that no other service's key is sent to it.
    pub(crate) fn provider(&self, name: &str) -> Provider {
        let url = &self.base_url;
        let variable = self.key_variable.clone().unwrap_or_default();
        match self.protocol {
            Protocol::Chat => Provider::new(name, url, variable, ChatCompletions::new),
            Protocol::Responses => Provider::new(name, url, variable, Responses::new),
            Protocol::Anthropic => Provider::new(name, url, variable, Anthropic::new),
            Protocol::AnthropicVertex => Provider::new(name, url, variable, Anthropic::on_vertex),
            Protocol::Google => Provider::new(name, url, variable, Google::new),
        }
    }
}
