//! The seam for language models: the traits and data that stand between the code that wants a reply
//! and the code that speaks to a provider, so that neither imports the other.
//!
//! To **be** a model, implement one of two traits:
//!
//! - [`Model`] is the simple one: messages in, one reply out.
//! - [`LlmAdapter`] gets the whole [`Request`], with its settings, and streams the reply.
//!
//! [`AsAdapter`] and [`AsModel`] let either stand in for the other.
//!
//! To **use** a model, call neither. Ask [`ctx.llm()`](LlmContext::llm) for the [`Llm`] service,
//! which passes the request through the [`CallModel`] hook to the adapter that is registered under
//! its provider's name. The crate `minidsh-llm` provides that service.
//!
//! ```
//! use minidsh_llm_api::message::{History, Message, ToolSpec};
//! use minidsh_llm_api::{AsAdapter, Header, LlmAdapter, Request};
//! use minidsh_llm_api::{Model, ModelError, ModelResponse, async_trait};
//!
//! struct Counter;
//!
//! #[async_trait]
//! impl Model for Counter {
//!     async fn complete(
//!         &self,
//!         messages: &[Message],
//!         _: &[ToolSpec],
//!     ) -> Result<ModelResponse, ModelError> {
//!         Ok(Message::assistant(format!("{} messages", messages.len())).into())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), ModelError> {
//! let messages = History::from_iter([Message::user("Hello"), Message::user("Anyone there?")]);
//! let adapter: &dyn LlmAdapter = &AsAdapter::new(Counter);
//! let reply = adapter.reply(Request::new(Header::default(), messages)).await?;
//! assert_eq!(reply.message.content, "2 messages");
//! # Ok(()) }
//! ```
//!
//! The model sees a request's [`Header`], which has the system prompt and the tools, and its
//! messages. This crate adds nothing to them, and has no HTTP client and no tokenizer.

mod bridge;
mod error;
mod protocol;
mod request;
mod response;
mod runtime;

pub use bridge::{AsAdapter, AsModel};
pub use error::{ErrorKind, ModelError};
pub use protocol::{Chunk, ChunkStream, Inquiry, LlmAdapter, Model};
pub use request::{Header, ModelConfig, Request, ToolChoice};
pub use response::{Delta, ModelResponse, StopReason, Usage};
pub use runtime::{CallModel, Llm, LlmContext, TraceContent};

pub use async_trait::async_trait;
pub use futures_util;
pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_message as message;
pub use serde;
pub use serde_json;
