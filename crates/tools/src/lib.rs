//! The pipeline that runs a model's tool calls: [`ToolPipeline`], the service behind `ctx.tools()`.
//!
//! Each call goes through seven stages: pre, schema, guards, approval, execute, post and finalize.
//! [`tools_api`] explains them, and has the traits for tools and guards. The agent loop hands the
//! pipeline each step's calls, but it also works alone, with no model and no session:
//!
//! ```
//! use minidsh_tools::context::Scope;
//! use minidsh_tools::message::{ToolCall, ToolSpec};
//! use minidsh_tools::tools_api::{BoxError, Call, Tool, ToolOutput, ToolsContext, Verdict};
//! use minidsh_tools::{ToolPipeline, serde_json::json, tools_api::async_trait};
//! use std::sync::Arc;
//!
//! struct Pay(Arc<ToolSpec>);
//!
//! #[async_trait]
//! impl Tool for Pay {
//!     fn spec(&self) -> Arc<ToolSpec> {
//!         self.0.clone()
//!     }
//!
//!     async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
//!         Ok(ToolOutput::ok(format!("Paid {}.", call.args()["cents"])))
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let ctx = Scope::new();
//! ctx.mount(ToolPipeline::default())?;
//! let schema = json!({"type": "object", "required": ["cents"]});
//! ctx.add_tool(Pay(Arc::new(ToolSpec::new("pay", "Pays", schema))));
//! ctx.add_guard(|call: &Call| match call.args()["cents"].as_u64() {
//!     Some(..1000) => Verdict::Allow,
//!     _ => Verdict::Deny("that is too much".into()),
//! });
//!
//! let calls = [
//!     ToolCall::new("1", "pay", json!({"cents": 5})),
//!     ToolCall::new("2", "pay", json!({"cents": 5000})),
//!     ToolCall::new("3", "pay", json!({})),
//! ];
//! let outputs = ctx.tools()?.call(&ctx, &calls).await;
//! assert_eq!(outputs[0].text, "Paid 5.");
//! assert_eq!(outputs[1].text, "Permission denied: that is too much");
//! assert_eq!(outputs[2].text, "Not run: invalid arguments: `cents` is required");
//! # Ok(()) }
//! ```
//!
//! # Arguments are fully checked only with the feature `jsonschema`
//!
//! **By default this crate checks only that the arguments are an object with the schema's
//! `required` fields.** A wrong type, a value outside an `enum` and a number above its `maximum` all
//! reach the guards and the tool. Turn on the feature `jsonschema` to have the whole schema checked.
//! The crate `minidsh` has it on by default.
//!
//! | Build | Schema | What is checked | Warning, through `tracing` |
//! |---|---|---|---|
//! | without the feature | any | required fields | once for a pipeline, when it first lists or calls a tool whose schema asks for more |
//! | with the feature | compiles | the whole schema | none |
//! | with the feature | does not compile | required fields | once for the tool, at its first call |
//!
//! # What the model sees
//!
//! Every call ends in exactly one result. An unknown tool, bad arguments, a denial, a panic, a
//! timeout and a cancellation each give one that says what happened. A text longer than 64 KiB
//! loses its middle.
//!
//! # After a crash
//!
//! In a session, a call's start is logged before its tool runs. If the process dies, the next one
//! finds a start without a result, and goes by the tool's [effect](tools_api::Effect). A call that
//! is safe to repeat runs again, with the same arguments and idempotency key. Any other gets the
//! outcome `unknown`, and the model is told to check before it repeats the call.
//!
//! # Limits
//!
//! The pipeline stops a tool by dropping its future, so it cannot stop one that blocks its thread.
//! It runs calls one by one unless a [`Scheduler`](tools_api::Scheduler) is provided, such as the
//! one in `minidsh-scheduler`.
//!
//! # Features
//!
//! - `jsonschema`: arguments are checked against the whole schema. Without it, they are checked
//!   only for required fields.
//! - `typed`: `tools_api::tool`, which makes a tool from a closure. The example `tools_alone` uses
//!   it.

mod approval;
mod ask_user;
mod batch;
mod edit;
mod execute;
mod finalize;
mod guards;
mod job;
mod offer;
mod panics;
mod pipeline;
mod post;
mod recovery;
mod schema;
mod seal;
#[cfg(feature = "jsonschema")]
mod validators;

pub use ask_user::AskUser;
pub use batch::ToolPipeline;

pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_message as message;
pub use minidsh_session_api as session_api;
pub use minidsh_tools_api as tools_api;
pub use serde_json;
