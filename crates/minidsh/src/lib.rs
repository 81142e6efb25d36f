//! An agent harness whose runs survive anything without repeating a side effect, and replay as tests.
//!
//! This crate is a builder over the small `minidsh-*` crates, which it re-exports as modules. It
//! hides nothing: [`Builder::context`] and [`Agent::context`](agent_api::Agent::context) give the
//! context in which every part can be swapped.
//!
//! ```
//! use minidsh::prelude::*;
//! use minidsh::llm::EchoModel;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Add { a: i64, b: i64 }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let add = tool("add", "Adds two numbers", async |Add { a, b }| Ok(a + b));
//! // For a real model: `.provider("anthropic", "claude-sonnet-4-5")`.
//! let agent = Agent::builder().model(EchoModel::new()).tool(add).build().await?;
//! assert_eq!(agent.run("Hello").await?.text(), "echo: Hello");
//! # Ok(()) }
//! ```
//!
//! Typed tools and answers need `serde` and `schemars` 1 among your own dependencies.
//!
//! Each optional crate has a feature of its name. On by default are `llm-openai`, `llm-anthropic`,
//! `session-jsonl`, `compaction`, `repeats`, `subagent` and `replay`, and `jsonschema` for full
//! checks of tool arguments. For tests, add `minidsh-testkit` as a dev-dependency.

mod agent;
mod ask;
mod builder;
#[cfg(any(feature = "llm-anthropic", feature = "llm-openai"))]
pub mod providers;

pub use agent::{Agent, AgentEvent};
pub use ask::AskError;
pub use builder::Builder;
pub use minidsh_tools_api::BoxError;

/// What most programs need, with the traits that give a [`Context`](context::Context) its methods.
pub mod prelude {
    pub use crate::agent_api::{AgentError, Input, Outcome};
    pub use crate::context::{Context, Plugin, Scope};
    pub use crate::eventbus::EventBus;
    pub use crate::fs_api::FsContext;
    pub use crate::llm_api::{Delta, LlmContext, Model};
    pub use crate::message::{Block, Message};
    pub use crate::prompt_api::{PromptContext, Section};
    pub use crate::session_api::{ApprovalDecision, EndReason, Event, Record, SessionContext};
    pub use crate::tools_api::{
        AfterTool, BeforeTool, Call, Effect, ExecuteTool, Tool, ToolOutput, ToolsContext,
    };
    pub use crate::tools_api::{Verdict, tool, tool_with};
    pub use crate::{Agent, AgentEvent, BoxError, Builder};
}

pub use minidsh_agent_api as agent_api;
pub use minidsh_agent_loop as agent_loop;
pub use minidsh_context as context;
pub use minidsh_eventbus as eventbus;
pub use minidsh_fs_api as fs_api;
pub use minidsh_llm as llm;
pub use minidsh_llm_api as llm_api;
pub use minidsh_message as message;
pub use minidsh_prompt as prompt;
pub use minidsh_prompt_api as prompt_api;
pub use minidsh_scheduler as scheduler;
pub use minidsh_session as session;
pub use minidsh_session_api as session_api;
pub use minidsh_shell_api as shell_api;
pub use minidsh_tools as tools;
pub use minidsh_tools_api as tools_api;

#[cfg(feature = "compaction")]
pub use minidsh_compaction as compaction;
#[cfg(feature = "fs")]
pub use minidsh_fs as fs;
#[cfg(feature = "llm-anthropic")]
pub use minidsh_llm_anthropic as llm_anthropic;
#[cfg(feature = "llm-openai")]
pub use minidsh_llm_openai as llm_openai;
#[cfg(feature = "metrics")]
pub use minidsh_metrics as metrics;
#[cfg(feature = "permission")]
pub use minidsh_permission as permission;
#[cfg(feature = "repeats")]
pub use minidsh_repeats as repeats;
#[cfg(feature = "replay")]
pub use minidsh_replay as replay;
#[cfg(feature = "report")]
pub use minidsh_report as report;
#[cfg(feature = "session-jsonl")]
pub use minidsh_session_jsonl as session_jsonl;
#[cfg(feature = "session-postgres")]
pub use minidsh_session_postgres as session_postgres;
#[cfg(feature = "shell")]
pub use minidsh_shell as shell;
#[cfg(feature = "subagent")]
pub use minidsh_subagent as subagent;
#[cfg(feature = "tools-fs")]
pub use minidsh_tools_fs as tools_fs;
#[cfg(feature = "tools-mcp")]
pub use minidsh_tools_mcp as tools_mcp;
#[cfg(feature = "tools-shell")]
pub use minidsh_tools_shell as tools_shell;
