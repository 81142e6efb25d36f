//! The seam for tools: [`Tool`], [`Guard`], [`Approver`] and [`Scheduler`], and the hooks of the
//! pipeline that every call goes through:
//!
//! [`BeforeTool`] → schema check → guards → approval → [`ExecuteTool`] → [`AfterTool`] → size cap
//!
//! With the `typed` feature, `tool` makes a tool from a closure and its argument's type.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_eventbus::EventBus;
//! use minidsh_tools_api::{Call, ExecuteTool, ToolsContext, Verdict};
//!
//! let ctx = Scope::new();
//! ctx.add_guard(|call: &Call| match call.name() {
//!     "refund" => Verdict::Ask("it moves money".into()),
//!     _ => Verdict::Allow,
//! });
//! ctx.around(ExecuteTool, |call, next| async move {
//!     println!("running {}", call.name());
//!     next.run(call).await
//! });
//! ```

mod call;
mod description;
mod guard;
pub mod meta;
mod output;
mod runtime;
mod schedule;
mod tool;
#[cfg(feature = "typed")]
mod typed;

pub use async_trait::async_trait;
pub use call::{Call, ToolProgress};
pub use description::{ApprovalScope, CallDescription, CallKind, PreviewForm};
pub use guard::{Approver, Guard, Intent, Verdict};
pub use minidsh_session_api::{Effect, ToolOutcome};
pub use output::ToolOutput;
pub use runtime::{AfterTool, BeforeTool, ExecuteTool, Tools, ToolsContext};
pub use schedule::{ExecutionMode, Footprint, Job, JobEnd, Scheduler};
pub use serde_json;
pub use tokio_util::sync::CancellationToken;
pub use tool::{BoxError, Tool};
#[cfg(feature = "typed")]
pub use typed::{FnTool, schema_of, tool, tool_with};
