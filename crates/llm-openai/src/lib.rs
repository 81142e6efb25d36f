//! Adapters for OpenAI's two protocols, and for the many services that speak them.
//!
//! An *adapter* turns minidsh's requests into a provider's, and its streamed answers into replies. An
//! agent finds it in its context, under the provider name that the session's settings give.
//!
//! | Type | What it is |
//! |---|---|
//! | [`ChatCompletions`] | the adapter for the protocol that most services and local servers speak |
//! | [`Responses`] | the adapter for OpenAI's newer protocol, which can carry reasoning from step to step |
//! | [`Preset`] | what one service does differently in Chat Completions |
//! | [`Endpoint`] | a server's address, key and extra headers |
//!
//! ```
//! use minidsh_llm_openai::llm_api::{AsModel, Model, ModelConfig};
//! use minidsh_llm_openai::message::Message;
//! use minidsh_llm_openai::{ChatCompletions, Endpoint, Preset};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), minidsh_llm_openai::llm_api::ModelError> {
//! let base_url = "http://127.0.0.1:8080/v1";
//! # use minidsh_test_support::{provider::Provider, streams};
//! # let base_url = &Provider::answering([streams::chat_says("Paris")]).url;
//! let preset = Preset::named("llama.cpp").expect("a known preset");
//! let adapter = ChatCompletions::new(Endpoint::new(base_url)?).with_preset(preset);
//!
//! // An agent takes the adapter as it is. `AsModel` is for asking it directly.
//! let model = AsModel::new(adapter, ModelConfig::new("local", "qwen"));
//! let question = Message::user("Name the capital of France in one word.");
//! let reply = model.complete(&[question], &[]).await?;
//! assert_eq!(reply.message.content, "Paris");
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! The conversation, mended wherever the service would refuse it:
//!
//! - A call keeps its provider's id where that is valid and unique, and otherwise gets a new one.
//! - An empty reply is left out, and any other blank message reads `(empty)`.
//! - Reasoning goes back only to the model that wrote it.
//! - In Chat Completions, the images and documents of results follow in a user message. Where a preset needs the
//!   roles to alternate, the reply `Noted.` goes before a user message that follows no reply. Where it
//!   takes no schema for the answer, the schema is added to the system prompt.
//!
//! # What it cannot do
//!
//! It always asks for a stream, and reads only a reply's first choice. It does not retry a failure;
//! `minidsh-llm` does.

mod chat;
mod conventions;
mod field;
mod local;
mod optional;
mod presets;
mod responses;
#[cfg(test)]
mod tests;

pub use chat::ChatCompletions;
pub use minidsh_llm_http::{Endpoint, SdkVariables};
pub use presets::Preset;
pub use responses::Responses;

pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
