//! The runtime behind `ctx.llm()`: it routes each request to its provider's adapter, through any
//! middleware. [`Retry`] and [`Fallback`] are such middleware; [`EchoModel`] and [`ScriptedModel`]
//! need no network.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_llm::{EchoModel, LlmRouter, Retry};
//! use minidsh_llm_api::{AsAdapter, Header, LlmContext, Request};
//! use minidsh_message::{History, Message};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(LlmRouter)?;
//! ctx.mount(Retry::default())?;
//! ctx.add_adapter("echo", AsAdapter::new(EchoModel::new()));
//!
//! let request = Request::new(Header::default(), History::from_iter([Message::user("hi")]));
//! assert_eq!(ctx.llm()?.call(&ctx, request).await?.message.content, "echo: hi");
//! # Ok(()) }
//! ```

mod retry;
mod router;
mod scripted;

pub use retry::{Fallback, Retry};
pub use router::LlmRouter;
pub use scripted::{EchoModel, RecordedCall, Scripted, ScriptedModel};
