//! A tool with which a model hands a task to a subagent.
//!
//! A subagent is a second agent with a conversation and a log of its own. It is given one prompt,
//! works until it has an answer, and that answer is the result of the call. What it read along the
//! way never enters its parent's conversation, which therefore stays short.
//!
//! ```
//! use minidsh_subagent::SubagentTool;
//! use minidsh_subagent::context::Scope;
//! use minidsh_subagent::tools_api::{Tool, ToolsContext};
//!
//! let ctx = Scope::new();
//! ctx.add_tool(SubagentTool::default());
//!
//! // A specialist: the child's scope can be given its own prompt, tools and guards.
//! let reviewer = SubagentTool::new("review", "Reviews a change without touching it")
//!     .with_setup(|child| child.mask::<dyn Tool>("write_file"));
//! ctx.add_tool(reviewer);
//!
//! let tools = ctx.all_named::<dyn Tool>();
//! let names: Vec<&str> = tools.iter().map(|(name, _)| &**name).collect();
//! assert_eq!(names, ["task", "review"]);
//! ```
//!
//! [`SubagentTool`] shows a whole run.
//!
//! # How it fits
//!
//! The child runs in a scope below its parent's, and finds its loop, its store and its model there.
//! This crate therefore depends only on their traits. From its parent the child gets:
//!
//! - **Tools.** It has its parent's, unless [`with_setup`](SubagentTool::with_setup) changes them.
//! - **Guards.** It has all of its parent's, and cannot shed one.
//! - **Settings.** It has its parent's model and step limit, unless
//!   [`with_settings`](SubagentTool::with_settings) gives it its own.
//! - **A budget.** It may spend at most the tokens and money that its parent's turn has left, and
//!   what it spends counts against the parent.
//! - **Cancels.** Cancelling the parent's turn cancels the child's.
//!
//! An approval that the child needs suspends the parent, and is answered through the parent. After
//! a crash the child goes on from its own log, and does not start again.
//!
//! # What the model sees
//!
//! The parent's model sees one tool, named `task` by default, whose one argument is `prompt`. The
//! result is the child's answer, or an error that says why it has none. The child's model sees the
//! system prompt and that prompt, and nothing of the parent's conversation.
//!
//! With [`Kinds`], the one tool can start several sorts of child, each with its own prompt and tools.
//!
//! # What it cannot do
//!
//! The call lasts until the child has finished, so a child cannot work in the background, and the
//! parent cannot ask it a second question. The tool works only in an agent with a session. If a
//! parent's log is moved without its child's, the call fails and the child is not started again.

mod child;
mod kind;
mod limits;
mod tool;

pub use kind::{Kind, Kinds};
pub use tool::SubagentTool;

pub use minidsh_context as context;
pub use minidsh_message as message;
pub use minidsh_tools_api as tools_api;
pub use serde_json;
