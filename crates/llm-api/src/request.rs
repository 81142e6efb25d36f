//! What a model is asked, in no provider's format.

use crate::Delta;
use minidsh_message::{History, Origin, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;
use std::sync::Arc;

/// Whether the model may, must or must not call a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolChoice {
    /// It decides.
    Auto,
    /// It must answer in text.
    None,
    /// It must call some tool.
    Required,
    /// It must call this one.
    Tool(String),
}

/// A model and its settings. What is unset is left to the provider.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ModelConfig {
    /// The adapter's name. It may be empty when only one is registered.
    pub provider: String,
    /// The provider's name for the model.
    pub name: String,
    /// The most tokens in one reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u64>,
    /// The sampling temperature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// How hard to reason, in the provider's words, such as `low` or `high`. `none` turns it off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    /// Whether to call tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_choice: Option<ToolChoice>,
    /// A JSON Schema that the reply's text must follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// Fields to set in the request's body as they are. They are logged, so put no secret here.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
    /// Whether to ask for the model's reasoning in a form that can be shown.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub show_reasoning: bool,
    /// Whether to ask for a call's arguments as they are written. Some providers hold a long one
    /// back, and the connection then seems dead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stream_arguments: bool,
    /// Tells the provider which requests begin alike, so that they meet the same cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_key: Option<String>,
    /// Optional fields that the adapter leaves out, since the server has
    /// [refused them](crate::ModelError::refused_field).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

impl ModelConfig {
    /// A model with the provider's own settings.
    pub fn new(provider: impl Into<String>, name: impl Into<String>) -> Self {
        ModelConfig { provider: provider.into(), name: name.into(), ..Self::default() }
    }

    /// Whether the adapter may send the optional `field`, which is so unless it is
    /// [left out](Self::left_out).
    pub fn takes(&self, field: &str) -> bool {
        !self.left_out.iter().any(|left_out| left_out == field)
    }

    /// How this model's replies are marked.
    pub fn origin(&self) -> Origin {
        Origin::new(&self.provider, &self.name)
    }
}

/// All of a request but its messages.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Header {
    /// The model and its settings.
    pub model: ModelConfig,
    /// The system prompt.
    pub system: String,
    /// The tools on offer.
    pub tools: Vec<Arc<ToolSpec>>,
}

impl Header {
    /// Puts a header together.
    pub fn new(model: ModelConfig, system: impl Into<String>, tools: Vec<Arc<ToolSpec>>) -> Self {
        Header { model, system: system.into(), tools }
    }
}

type Listener = dyn Fn(Delta) + Send + Sync;

/// One call of a model. It clones in constant time.
///
/// Middleware can send it to another model, but cannot change what the model is shown.
#[derive(Clone)]
pub struct Request {
    header: Arc<Header>,
    messages: History,
    listener: Option<Arc<Listener>>,
}

impl Request {
    /// A request. The system prompt is in the header, not among the messages.
    pub fn new(header: impl Into<Arc<Header>>, messages: History) -> Self {
        Request { header: header.into(), messages, listener: None }
    }

    /// The model, system prompt and tools.
    pub fn header(&self) -> &Arc<Header> {
        &self.header
    }

    /// The conversation.
    pub fn messages(&self) -> &History {
        &self.messages
    }

    /// The same request, for another model.
    #[must_use]
    pub fn routed_to(mut self, model: ModelConfig) -> Self {
        Arc::make_mut(&mut self.header).model = model;
        self
    }

    /// Has `listener` told of the reply as it arrives, in place of any earlier listener.
    #[must_use]
    pub fn on_delta(self, listener: impl Fn(Delta) + Send + Sync + 'static) -> Self {
        Request { listener: Some(Arc::new(listener)), ..self }
    }

    /// Tells the listener, if there is one.
    pub fn notify(&self, delta: Delta) {
        if let Some(listener) = &self.listener {
            listener(delta);
        }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("header", &self.header)
            .field("messages", &self.messages)
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_message::Message;
    use std::sync::mpsc;

    #[test]
    fn routing_changes_the_model_of_one_request_and_nothing_else() {
        let (sender, heard) = mpsc::channel();
        let header = Header::new(ModelConfig::new("acme", "large"), "Be brief.", Vec::new());
        let request = Request::new(header, History::from_iter([Message::user("Hello")]));
        let request = request.on_delta(move |delta| sender.send(delta).unwrap());

        let routed = request.clone().routed_to(ModelConfig::new("spare", "small"));
        routed.notify(Delta::Discard);

        assert_eq!(request.header().model.origin(), Origin::new("acme", "large"));
        assert_eq!(routed.header().model.origin(), Origin::new("spare", "small"));
        assert_eq!(routed.header().system, "Be brief.");
        assert_eq!(routed.messages(), request.messages());
        assert_eq!(heard.try_recv(), Ok(Delta::Discard));
    }

    #[test]
    fn a_model_is_logged_without_its_unset_settings() {
        let logged = serde_json::to_string(&ModelConfig::new("acme", "large")).unwrap();
        assert_eq!(logged, r#"{"provider":"acme","name":"large"}"#);
    }
}
