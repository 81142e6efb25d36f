//! A plugin that counts and times every model call and tool call, failed ones too.
//!
//! [`Metrics`] wraps the hooks around those calls, so the loop knows nothing of it and the model sees
//! nothing of it. Mount a clone, and keep one to read:
//!
//! ```
//! use minidsh_metrics::Metrics;
//! use minidsh_metrics::context::Scope;
//!
//! let metrics = Metrics::new();
//! let ctx = Scope::new();
//! ctx.mount(metrics.clone())?;
//! assert!(metrics.tools().is_empty());
//! # Ok::<(), minidsh_metrics::context::MissingService>(())
//! ```
//!
//! It then counts for every agent in that scope or below it. With the builder of the crate `minidsh`:
//!
//! ```
//! use minidsh::prelude::*;
//! use minidsh_metrics::Metrics;
//! use minidsh_testkit::{Map, ScriptedModel, call, json, say};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let metrics = Metrics::new();
//! let agent = Agent::builder()
//!     .plugin(metrics.clone())
//!     .model(ScriptedModel::new([call("weather", json!({})), say("Take a coat.")]))
//!     .tool(tool("weather", "Today's weather", async |_: Map| Ok("rain")))
//!     .build()
//!     .await?;
//! agent.run("What shall I wear?").await?;
//!
//! assert_eq!(metrics.tools()["weather"].calls, 1);
//! assert_eq!(metrics.models()["model"].calls, 2);
//! # Ok(()) }
//! ```
//!
//! # What it cannot do
//!
//! The figures are in memory: they are not logged, and begin at zero in each process. Tokens and
//! costs are not among them, since the session's log has those.

mod plugin;
mod tally;
#[cfg(test)]
mod tests;

pub use plugin::Metrics;
pub use tally::Tally;

pub use minidsh_context as context;
