//! The table of providers: the services that can be chosen by name.
//!
//! [`Builder::provider`](crate::Builder::provider) and the `minidsh` command both read it. This
//! module needs the feature of an adapter, such as `llm-openai`, and the table has the rows of the
//! features that are on.
//!
//! ```
//! use minidsh::providers::Provider;
//!
//! for provider in Provider::built_in() {
//!     assert!(provider.key_variable().ends_with("_API_KEY"), "{provider:?}");
//! }
//! ```

use crate::builder::catalogue_of;
use crate::context::{Context, Plugin};
use crate::llm_api::{LlmAdapter, ModelError};
use crate::models::FitServer;
use std::fmt;
use std::sync::Arc;

#[cfg(feature = "llm-anthropic")]
use crate::llm_anthropic::Anthropic;
#[cfg(feature = "llm-google")]
use crate::llm_google::Google;
#[cfg(feature = "llm-openai")]
use crate::llm_openai::{ChatCompletions, Preset, Responses};

// Every adapter exports the same types.
#[cfg(all(feature = "llm-anthropic", not(feature = "llm-openai")))]
pub use crate::llm_anthropic::{Endpoint, SdkVariables};
#[cfg(not(any(feature = "llm-anthropic", feature = "llm-openai")))]
pub use crate::llm_google::{Endpoint, SdkVariables};
#[cfg(feature = "llm-openai")]
pub use crate::llm_openai::{Endpoint, SdkVariables};

/// The presets that the table also lists for Responses.
#[cfg(feature = "llm-openai")]
const WITH_RESPONSES: [&str; 2] = ["openai", "xai"];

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
    sdk_variables: SdkVariables,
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
            sdk_variables: SdkVariables::NONE,
            make_adapter: Arc::new(move |endpoint| Arc::new(make_adapter(endpoint))),
        }
    }

    /// Has it honour the variables of its official SDK too.
    #[must_use]
    pub fn with_sdk_variables(self, sdk_variables: SdkVariables) -> Self {
        Provider { sdk_variables, ..self }
    }

    /// The table: `anthropic`, `google`, `openai-responses`, `xai-responses`, and each preset of Chat
    /// Completions, such as `openai` and `ollama`.
    pub fn built_in() -> Vec<Provider> {
        let mut table = vec![
            #[cfg(feature = "llm-anthropic")]
            Provider::anthropic(),
            #[cfg(feature = "llm-google")]
            Provider::google(),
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

    /// The other variables that it honours.
    pub fn sdk_variables(&self) -> SdkVariables {
        self.sdk_variables
    }

    /// The service at `base_url`, with the key from the environment.
    ///
    /// # Errors
    ///
    /// If `base_url` is not one that [`Endpoint::new`] takes.
    pub fn endpoint_at(&self, base_url: &str) -> Result<Endpoint, ModelError> {
        Ok(self.sdk_variables.add_key(Endpoint::new(base_url)?, &self.key_variable))
    }

    /// Makes an adapter that speaks this service's protocol to `endpoint`.
    pub fn adapter(&self, endpoint: Endpoint) -> Arc<dyn LlmAdapter> {
        (self.make_adapter)(endpoint)
    }

    #[cfg(feature = "llm-anthropic")]
    fn anthropic() -> Provider {
        Provider::new("anthropic", Anthropic::BASE_URL, Anthropic::KEY_VARIABLE, Anthropic::new)
            .with_sdk_variables(Anthropic::SDK_VARIABLES)
    }

    #[cfg(feature = "llm-google")]
    fn google() -> Provider {
        Provider::new("google", Google::BASE_URL, Google::KEY_VARIABLE, Google::new)
            .with_sdk_variables(Google::SDK_VARIABLES)
    }

    #[cfg(feature = "llm-openai")]
    fn openai_family() -> Vec<Provider> {
        let presets = Preset::all();
        let with_responses =
            presets.iter().filter(|preset| WITH_RESPONSES.contains(&preset.name()));
        let mut family: Vec<Provider> = with_responses.copied().map(Provider::responses).collect();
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
            .with_sdk_variables(preset.sdk_variables())
    }

    #[cfg(feature = "llm-openai")]
    fn responses(preset: Preset) -> Provider {
        let name = format!("{}{RESPONSES_SUFFIX}", preset.name());
        Provider::new(name, preset.base_url(), preset.key_variable(), Responses::new)
            .with_sdk_variables(preset.sdk_variables())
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

/// Marks, under a provider's name, that its adapter is from the table.
struct FromTable;

/// Mounts what the built-in provider `name` needs to serve `model`, unless `ctx` has it already.
///
/// Returns the name of the adapter to ask. None if `name` is not built in, or is the user's own adapter.
pub(crate) fn mount_built_in(ctx: &Context, name: &str, model: &str) -> Option<String> {
    let is_users_own = |name: &str| {
        ctx.named::<dyn LlmAdapter>(name).is_some() && ctx.named::<FromTable>(name).is_none()
    };
    if is_users_own(name) {
        return None;
    }
    let catalogue = catalogue_of(ctx);
    let is_openai_itself = name == "openai" && find(name)?.sdk_variables.base_url().is_none();
    let name = if is_openai_itself && catalogue.needs_responses(model) {
        "openai-responses"
    } else {
        name
    };

    if ctx.named::<dyn LlmAdapter>(name).is_none() {
        let provider = find(name)?;
        if ctx.all_named::<FromTable>().is_empty() {
            FitServer.mount(ctx);
            catalogue.mount(ctx);
        }
        let endpoint =
            provider.sdk_variables.endpoint(provider.base_url(), provider.key_variable());
        ctx.add_named(name, provider.adapter(endpoint));
        ctx.add_named(name, Arc::new(FromTable));
    }
    Some(name.to_owned())
}

/// The provider that a builder knows by `name`. A preset's name may be in any letter case, and any
/// preset may be asked for Responses, though the table lists that only for some.
fn find(name: &str) -> Option<Provider> {
    #[cfg(feature = "llm-anthropic")]
    if name == "anthropic" {
        return Some(Provider::anthropic());
    }
    #[cfg(feature = "llm-google")]
    if name == "google" {
        return Some(Provider::google());
    }
    #[cfg(feature = "llm-openai")]
    if let Some(preset) = name.strip_suffix(RESPONSES_SUFFIX) {
        return Preset::named(preset).map(Provider::responses);
    } else if let Some(preset) = Preset::named(name) {
        return Some(Provider::chat_completions(preset));
    }
    None
}
