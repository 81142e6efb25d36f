//! The seam for language models.
//!
//! [`Model`] is the simple protocol and [`LlmAdapter`] the streaming one. [`AsAdapter`] and
//! [`AsModel`] let either stand in for the other. Consumers call neither: they ask
//! [`ctx.llm()`](LlmContext::llm), which routes by provider through the [`CallModel`] hook.
//!
//! ```
//! use minidsh_llm_api::{Model, ModelError, ModelResponse, async_trait};
//! use minidsh_message::{Message, ToolSpec};
//!
//! struct Counter;
//!
//! #[async_trait]
//! impl Model for Counter {
//!     async fn complete(&self, messages: &[Message], _: &[ToolSpec]) -> Result<ModelResponse, ModelError> {
//!         Ok(Message::assistant(format!("{} messages", messages.len())).into())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), ModelError> {
//! let reply = Counter.complete(&[Message::user("hi")], &[]).await?;
//! assert_eq!(reply.message.content, "1 messages");
//! # Ok(()) }
//! ```

mod error;
mod protocol;
mod request;
mod response;
mod runtime;

pub use async_trait::async_trait;
pub use error::{ErrorKind, ModelError};
pub use protocol::{AsAdapter, AsModel, Chunk, ChunkStream, LlmAdapter, Model};
pub use request::{Header, ModelConfig, Request, ToolChoice};
pub use response::{Delta, ModelResponse, StopReason, Usage};
pub use runtime::{CallModel, Llm, LlmContext, TraceContent};
