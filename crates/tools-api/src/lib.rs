//! The seam for tools: what a tool is, who may stop a call of one, and the hooks on a call's way.
//!
//! A seam is a crate of traits, which lets those who use a service and those who provide it know
//! nothing of each other. Depend on this one to write a tool, a guard or a hook. `minidsh-tools`
//! has the pipeline that runs calls, and `minidsh-scheduler` the usual scheduler.
//!
//! | To | Implement |
//! |---|---|
//! | give a model something to do | [`Tool`] |
//! | allow a call, refuse it, or have a person asked | [`Guard`] |
//! | ask that person on the spot | [`Approver`] |
//! | choose which calls run together | [`Scheduler`] |
//! | replace the whole pipeline | [`Tools`] |
//!
//! Every call goes through these stages. Each hook's page says when it runs, and whether it may
//! run twice for one call.
//!
//! | Stage | What happens |
//! |---|---|
//! | pre | [`BeforeTool`] handlers may rewrite the arguments, or refuse the call. |
//! | schema | The arguments are checked. From here on they are *sealed*: nothing changes them. |
//! | guards | Each [`Guard`] gives a [`Verdict`], and the strictest wins. |
//! | approval | If a guard asked for it, a person decides. |
//! | execute | The tool runs, inside the [`ExecuteTool`] handlers. |
//! | post | [`AfterTool`] handlers may change the output. |
//! | finalize | The text is cut to size, and the result is logged. |
//!
//! The model sees a tool's [spec](Tool::spec), and the text and attachments of its
//! [output](ToolOutput). It sees no intent, description, preview or meta.
//!
//! ```
//! use minidsh_tools_api::{Call, Intent, ToolsContext, Verdict, context::Scope, serde_json::json};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let ctx = Scope::new();
//! ctx.add_guard(|call: &Call| match call.name() {
//!     "refund" => Verdict::Ask("it moves money".into()),
//!     _ => Verdict::Allow,
//! });
//!
//! let refund = Call::new(&ctx, "1", "refund", json!({"cents": 500}));
//! assert_eq!(refund.verdict(&Intent::Other).await, Verdict::Ask("it moves money".into()));
//! # }
//! ```
//!
//! # Features
//!
//! - `typed`: `tool` and `tool_with`, which make a tool from a closure, with its schema from the
//!   type of the closure's argument.

mod call;
mod description;
mod file_filter;
mod guard;
mod hooks;
pub mod meta;
mod names;
mod output;
mod runtime;
mod schedule;
mod tool;
#[cfg(feature = "typed")]
mod typed;
mod wait;

pub use call::{Call, ToolProgress};
pub use description::{ApprovalScope, CallDescription, CallKind, PreviewForm};
pub use file_filter::FileFilter;
pub use guard::{Approver, Guard, Intent, Verdict};
pub use hooks::{AfterTool, BeforeTool, ExecuteTool};
pub use names::{Alias, names_elsewhere, translate_names};
pub use output::{BoxError, ToolOutput};
pub use runtime::{Tools, ToolsContext};
pub use schedule::{ExecutionMode, Footprint, Job, JobEnd, Scheduler};
pub use tool::Tool;
#[cfg(feature = "typed")]
pub use typed::{FnTool, IntoOutput, schema_of, tool, tool_with};

pub use async_trait::async_trait;
pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
pub use minidsh_session_api as session_api;
pub use minidsh_session_api::{Effect, ToolOutcome};
/// Needs the feature `typed`.
#[cfg(feature = "typed")]
pub use schemars;
pub use serde;
pub use serde_json;
pub use tokio_util::sync::CancellationToken;
