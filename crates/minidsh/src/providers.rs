//! The table of providers: the services that can be chosen by name.
//!
//! [`Builder::provider`](crate::Builder::provider) and the `minidsh` command both read it. This
//! module needs the feature `llm-openai` or `llm-anthropic`, and the table has the rows of the
//! features that are on.
//!
//! ```
//! use minidsh::providers::Provider;
//!
//! for provider in Provider::built_in() {
//!     assert!(provider.key_variable().ends_with("_API_KEY"), "{provider:?}");
//! }
//! ```

use crate::llm_api::LlmAdapter;
use std::fmt;
use std::sync::Arc;

#[cfg(feature = "llm-anthropic")]
use crate::llm_anthropic::Anthropic;
#[cfg(feature = "llm-openai")]
use crate::llm_openai::{ChatCompletions, Preset, Responses};

// Both adapters export the same type.
#[cfg(not(feature = "llm-openai"))]
pub use crate::llm_anthropic::Endpoint;
#[cfg(feature = "llm-openai")]
pub use crate::llm_openai::Endpoint;

/// After a preset's name, this asks for the Responses protocol in place of Chat Completions.
#[cfg(feature = "llm-openai")]
const RESPONSES_SUFFIX: &str = "-responses";

type MakeAdapter = dyn Fn(Endpoint) -> Arc<dyn LlmAdapter> + Send + Sync;

/// A service that serves models: its name, its usual URL, the variable that holds its key, and the
/// adapter that speaks its protocol.
#[derive(Clone)]
pub struct Provider {
    name: String,
    base_url: String,
    key_variable: String,
    make_adapter: Arc<MakeAdapter>,
}

impl Provider {
    /// Describes a service. `make_adapter` is given the endpoint that the adapter is to talk to.
    pub fn new<A: LlmAdapter>(
        name: impl Into<String>,
        base_url: impl Into<String>,
        key_variable: impl Into<String>,
        make_adapter: impl Fn(Endpoint) -> A + Send + Sync + 'static,
    ) -> Self {
        Provider {
            name: name.into(),
            base_url: base_url.into(),
            key_variable: key_variable.into(),
            make_adapter: Arc::new(move |endpoint| Arc::new(make_adapter(endpoint))),
        }
    }

    /// The table: `anthropic`, `openai-responses`, and each preset of Chat Completions, such as
    /// `openai` and `ollama`.
    pub fn built_in() -> Vec<Provider> {
        let mut table = vec![
            #[cfg(feature = "llm-anthropic")]
            Provider::anthropic(),
        ];
        table.extend(Provider::openai_family());
        table
    }

    /// Its name, such as `ollama`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where the service usually is, up to the route.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// The environment variable that holds its key.
    pub fn key_variable(&self) -> &str {
        &self.key_variable
    }

    /// Makes an adapter that speaks this service's protocol to `endpoint`.
    pub fn adapter(&self, endpoint: Endpoint) -> Arc<dyn LlmAdapter> {
        (self.make_adapter)(endpoint)
    }

    #[cfg(feature = "llm-anthropic")]
    fn anthropic() -> Provider {
        Provider::new("anthropic", Anthropic::BASE_URL, Anthropic::KEY_VARIABLE, Anthropic::new)
    }

    #[cfg(feature = "llm-openai")]
    fn openai_family() -> Vec<Provider> {
        let presets = Preset::all();
        // The first preset is OpenAI's own.
        let mut family = vec![Provider::responses(presets[0])];
        family.extend(presets.iter().copied().map(Provider::chat_completions));
        family
    }

    #[cfg(not(feature = "llm-openai"))]
    fn openai_family() -> Vec<Provider> {
        Vec::new()
    }

    #[cfg(feature = "llm-openai")]
    fn chat_completions(preset: Preset) -> Provider {
        let make_adapter = move |endpoint| ChatCompletions::new(endpoint).with_preset(preset);
        Provider::new(preset.name(), preset.base_url(), preset.key_variable(), make_adapter)
    }

    #[cfg(feature = "llm-openai")]
    fn responses(preset: Preset) -> Provider {
        let name = format!("{}{RESPONSES_SUFFIX}", preset.name());
        Provider::new(name, preset.base_url(), preset.key_variable(), Responses::new)
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("name", &self.name)
            .field("key_variable", &self.key_variable)
            .finish_non_exhaustive()
    }
}

/// The adapter for the built-in provider `name`, at its usual URL and with the key from its variable.
pub(crate) fn usual_adapter(name: &str) -> Option<Arc<dyn LlmAdapter>> {
    let provider = find(name)?;
    let endpoint = Endpoint::new(provider.base_url()).expect("a built-in provider has a valid URL");
    Some(provider.adapter(endpoint.with_key_from(provider.key_variable())))
}

/// The provider that a builder knows by `name`. A preset's name may be in any letter case, and any
/// preset may be asked for Responses, though the table lists that only for OpenAI.
fn find(name: &str) -> Option<Provider> {
    #[cfg(feature = "llm-anthropic")]
    if name == "anthropic" {
        return Some(Provider::anthropic());
    }
    #[cfg(feature = "llm-openai")]
    if let Some(preset) = name.strip_suffix(RESPONSES_SUFFIX) {
        return Preset::named(preset).map(Provider::responses);
    } else if let Some(preset) = Preset::named(name) {
        return Some(Provider::chat_completions(preset));
    }
    None
}
