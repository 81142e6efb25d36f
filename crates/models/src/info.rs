//! One model's entry.

use minidsh_llm_api::ModelConfig;
use minidsh_session_api::{Prices, Rate};
use serde::{Deserialize, Serialize};

/// What Anthropic advises for a model that thinks.
const ADVISED_REPLY_TOKENS: u64 = 64_000;

/// What is known about one model of one provider. All but those two names may be missing.
///
/// It is read from JSON or TOML with its keys in kebab case:
///
/// ```
/// let entry = r#"{"provider": "acme", "name": "large", "context-window": 64000, "prices": {"input": 1, "output": 4}}"#;
/// let model: minidsh_models::ModelInfo = serde_json::from_str(entry)?;
/// assert_eq!(model.prices.unwrap().cache_read, 1.0);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelInfo {
    /// Who serves it, such as `anthropic`.
    pub provider: String,
    /// That provider's name for it.
    pub name: String,
    /// The protocol in which it can do all that it can.
    pub protocol: Option<Protocol>,
    /// The most tokens in a request.
    pub context_window: Option<u64>,
    /// The most tokens in a reply.
    pub max_output_tokens: Option<u64>,
    /// The prices of a million tokens. A price of the cache that is not given is that of other input.
    #[serde(default, with = "written_prices")]
    pub prices: Option<Prices>,
    /// A request with more input than this is a long one.
    pub long_above: Option<u64>,
    /// The prices for the whole of a long request.
    #[serde(default, with = "written_prices")]
    pub long_prices: Option<Prices>,
    /// What it can do.
    #[serde(default)]
    pub abilities: Vec<Ability>,
    /// The day on which it was or will be shut down, such as `2027-01-14`.
    pub retires: Option<String>,
    /// The earlier model whose output limit and abilities are assumed, where no source gives its own.
    pub assumed_like: Option<String>,
}

/// How a model is spoken to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Protocol {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's own.
    Google,
}

/// Something that a model can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ability {
    /// It calls tools.
    Tools,
    /// It sees images.
    Images,
    /// It reads PDFs.
    Pdfs,
    /// It reasons before it answers.
    Reasoning,
    /// Its reasoning cannot be turned off.
    AlwaysReasons,
}

impl ModelInfo {
    /// An entry with nothing but the two names.
    pub fn new(provider: impl Into<String>, name: impl Into<String>) -> Self {
        ModelInfo {
            provider: provider.into(),
            name: name.into(),
            protocol: None,
            context_window: None,
            max_output_tokens: None,
            prices: None,
            long_above: None,
            long_prices: None,
            abilities: Vec::new(),
            retires: None,
            assumed_like: None,
        }
    }

    /// Whether it has `ability`.
    pub fn can(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    /// Gives `model` the settings under which this model works best, in a window of `window` tokens.
    /// A limit on the reply that is set stays.
    pub(crate) fn set_defaults(&self, model: &mut ModelConfig, window: Option<u64>) {
        model.show_reasoning = self.can(Ability::Reasoning);
        // A model that cannot reason refuses even to be told not to.
        if !self.abilities.is_empty() && !self.can(Ability::Reasoning) {
            model.reasoning_effort.take_if(|effort| effort == "none");
        }
        model.stream_arguments = self.protocol == Some(Protocol::Anthropic);
        if model.max_output_tokens.is_none() {
            model.max_output_tokens = self.reply_limit(window);
        }
    }

    /// Its prices, for a session that asks for it as `name`.
    pub fn rates(&self, name: &str) -> Vec<Rate> {
        let mut rates = Vec::new();
        if let Some(prices) = self.prices {
            rates.push(Rate::new(name, 0, prices));
        }
        if let (Some(tokens), Some(prices)) = (self.long_above, self.long_prices) {
            rates.push(Rate::new(name, tokens.saturating_add(1), prices));
        }
        rates
    }

    /// Only Anthropic's protocol needs a limit. The others allow the model's most without one.
    pub(crate) fn reply_limit(&self, window: Option<u64>) -> Option<u64> {
        if self.protocol != Some(Protocol::Anthropic) {
            return None;
        }
        // The room for the reply is taken from the window.
        let room = window.or(self.context_window).map_or(u64::MAX, |window| window / 4);
        Some(self.max_output_tokens?.min(ADVISED_REPLY_TOKENS).min(room).max(1))
    }
}

mod written_prices {
    use minidsh_session_api::Prices;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "kebab-case", deny_unknown_fields)]
    struct Written {
        input: f64,
        output: f64,
        cache_read: Option<f64>,
        cache_write: Option<f64>,
    }

    pub(super) fn serialize<S: Serializer>(
        prices: &Option<Prices>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let written = prices.map(|prices| Written {
            input: prices.input,
            output: prices.output,
            cache_read: Some(prices.cache_read),
            cache_write: Some(prices.cache_write),
        });
        written.serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Prices>, D::Error> {
        let Some(written) = Option::<Written>::deserialize(from)? else { return Ok(None) };
        let mut prices = Prices::new(written.input, written.output);
        prices.cache_read = written.cache_read.unwrap_or(written.input);
        prices.cache_write = written.cache_write.unwrap_or(written.input);
        Ok(Some(prices))
    }
}
