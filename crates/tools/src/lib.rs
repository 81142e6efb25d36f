//! The pipeline behind `ctx.tools()`. Every call ends in exactly one result: an unknown tool, bad
//! arguments, a denial, a panic, a timeout and a cancellation too.
//!
//! With the `jsonschema` feature arguments are checked against the whole schema; without it, only
//! for required fields.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_message::ToolCall;
//! use minidsh_tools::ToolPipeline;
//! use minidsh_tools_api::{ToolOutcome, ToolsContext};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(ToolPipeline::default())?;
//!
//! let outputs = ctx.tools()?.call(&ctx, &[ToolCall::parse("1", "teleport", "{}")]).await;
//! assert_eq!(outputs[0].outcome, ToolOutcome::Error);
//! assert!(outputs[0].text.contains("no tool \"teleport\""));
//! # Ok(()) }
//! ```

mod batch;
mod execute;
mod finalize;
mod pipeline;
mod schema;

pub use batch::ToolPipeline;
