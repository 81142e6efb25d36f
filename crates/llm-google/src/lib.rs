//! The adapter for Gemini's own protocol, `generateContent`.
//!
//! An *adapter* turns minidsh's requests into a provider's, and its streamed answers into replies. An
//! agent finds it in its context, under the provider name that the session's settings give.
//! [`Google::from_env`] talks to the Gemini API. [`Google::new`] takes the [`Endpoint`] of Vertex AI
//! or of a gateway:
//!
//! ```
//! use minidsh_llm_google::llm_api::{AsModel, Model, ModelConfig};
//! use minidsh_llm_google::message::Message;
//! use minidsh_llm_google::{Endpoint, Google};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), minidsh_llm_google::llm_api::ModelError> {
//! let base_url = "http://127.0.0.1:4000/v1beta";
//! # use minidsh_test_support::{provider::Provider, streams};
//! # let answer = streams::google(&Message::assistant("Paris").into());
//! # let base_url = &Provider::answering([answer]).url;
//! let adapter = Google::new(Endpoint::new(base_url)?.with_key_from("GATEWAY_KEY"));
//!
//! // An agent takes the adapter as it is. `AsModel` is for asking it directly.
//! let model = AsModel::new(adapter, ModelConfig::new("google", "gemini-3.8-flash"));
//! let question = Message::user("Name the capital of France in one word.");
//! let reply = model.complete(&[question], &[]).await?;
//! assert_eq!(reply.message.content, "Paris");
//! # Ok(()) }
//! ```
//!
//! # What the model sees
//!
//! The conversation, mended wherever Gemini would refuse it:
//!
//! - The results of one reply's calls go back together, in the order of the calls.
//! - A *thought signature*, which stands for the model's reasoning, goes back on the part that it
//!   came with. Another model's call gets the stand-in that Google provides for that.
//! - An empty reply is left out, and any other blank message reads `(empty)`.
//! - Before Gemini 3, an answer's schema goes into the system prompt if there are tools too.
//!
//! # What it cannot do
//!
//! It reads only a reply's first candidate, and uploads no files: images and documents go inside the
//! request. It does not retry a failure; `minidsh-llm` does.

mod adapter;
mod request;
mod settings;
mod stream;
#[cfg(test)]
mod tests;

pub use adapter::Google;
pub use minidsh_llm_http::{Endpoint, SdkVariables};

pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
