//! The usual provider of [`ctx.llm()`](llm_api::LlmContext::llm), with middleware and test models.
//!
//! - [`LlmRouter`] sends each request to the adapter that is registered under its provider's name.
//!   On the way the request passes the handlers of the [`CallModel`](llm_api::CallModel) hook,
//!   which are called middleware.
//! - [`Retry`] and [`Fallback`] are middleware that tries again, with the same model or another.
//! - [`EchoModel`] and [`ScriptedModel`] are models that need no network.
//!
//! ```
//! use minidsh_llm::context::Scope;
//! use minidsh_llm::llm_api::{AsAdapter, ErrorKind, Header, LlmContext, ModelError, Request};
//! use minidsh_llm::message::{History, Message};
//! use minidsh_llm::{LlmRouter, Retry, Scripted, ScriptedModel};
//! use std::time::Duration;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let model = ScriptedModel::new([
//!     Scripted::from(ModelError::new(ErrorKind::Overloaded, "try later")),
//!     Scripted::from(Message::assistant("Hello")),
//! ]);
//!
//! let ctx = Scope::new();
//! ctx.mount(LlmRouter)?;
//! ctx.mount(Retry::default().with_first_wait(Duration::from_millis(1)))?;
//! ctx.add_adapter("scripted", AsAdapter::new(model.clone()));
//!
//! let request = Request::new(Header::default(), History::from_iter([Message::user("Hi")]));
//! let reply = ctx.llm()?.call(&ctx, request).await?;
//! assert_eq!(reply.message.content, "Hello");
//! assert_eq!(model.calls().len(), 2);
//! # Ok(()) }
//! ```
//!
//! The model sees nothing of this crate: each attempt shows it the same prompt, tools and messages.
//! Attempts are counted in memory, so after a restart the count begins again. The adapters for real
//! providers are crates of their own, such as `minidsh-llm-anthropic`.

mod fallback;
#[cfg(test)]
mod fixture;
mod retry;
mod router;
mod scripted;

pub use fallback::Fallback;
pub use retry::Retry;
pub use router::LlmRouter;
pub use scripted::{EchoModel, RecordedCall, Scripted, ScriptedModel};

pub use minidsh_context as context;
pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
