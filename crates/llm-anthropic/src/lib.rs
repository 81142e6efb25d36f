//! The adapter for Anthropic's protocol, Messages.
//!
//! An *adapter* turns minidsh's requests into a provider's, and its streamed answers into replies. An
//! agent finds it in its context, under the provider name that the session's settings give.
//! [`Anthropic::from_env`] talks to Anthropic itself. [`Anthropic::new`] takes the [`Endpoint`] of any
//! gateway or local server that speaks the protocol:
//!
//! ```
//! use minidsh_llm_anthropic::llm_api::{AsModel, Model, ModelConfig};
//! use minidsh_llm_anthropic::message::Message;
//! use minidsh_llm_anthropic::{Anthropic, Endpoint};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), minidsh_llm_anthropic::llm_api::ModelError> {
//! let base_url = "http://127.0.0.1:4000/v1";
//! # use minidsh_test_support::{provider::Provider, streams};
//! # let answer = streams::anthropic(&Message::assistant("Paris").into());
//! # let base_url = &Provider::answering([answer]).url;
//! let adapter = Anthropic::new(Endpoint::new(base_url)?.with_key_from("GATEWAY_KEY"));
//!
//! // An agent takes the adapter as it is. `AsModel` is for asking it directly.
//! let model = AsModel::new(adapter, ModelConfig::new("anthropic", "claude-sonnet-5-6"));
//! let question = Message::user("Name the capital of France in one word.");
//! let reply = model.complete(&[question], &[]).await?;
//! assert_eq!(reply.message.content, "Paris");
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! The conversation, mended wherever Anthropic would refuse it:
//!
//! - Neighbouring messages of one side are joined into one turn.
//! - A call keeps its provider's id where that is valid and unique, and otherwise gets a new one.
//! - An empty reply is left out, and any other blank message reads `(empty)`.
//! - Reasoning goes back only to the model that wrote it, and only if it is signed.
//! - Constraints in the answer's schema that Anthropic cannot enforce move into its descriptions.
//!
//! Anthropic caches a request only up to marks called *breakpoints*. There is one after the system
//! prompt and one after each of the user's last two turns, so each step finds the one before it cached.
//!
//! # What it cannot do
//!
//! The protocol requires a limit on a reply, so there is one of 16,384 tokens unless the settings give
//! another. The adapter always asks for a stream. It does not retry a failure; `minidsh-llm` does.

mod adapter;
mod field;
mod optional;
mod request;
mod schema;
mod server_calls;
mod settings;
mod stream;
#[cfg(test)]
mod tests;

pub use adapter::Anthropic;
pub use minidsh_llm_http::{Endpoint, SdkVariables};

pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
