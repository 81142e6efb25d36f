//! An agent harness whose runs survive a crash without repeating a side effect, and replay as tests.
//!
//! An agent is a loop that asks a language model, runs the tools that the model calls, and asks
//! again until there is an answer. A harness is all that surrounds that loop. In minidsh, everything
//! that happens is appended to a log, called the agent's *session*, and the loop decides what to do
//! next from that log alone. So a new process can open the log and go on where another one ended.
//!
//! ```
//! use minidsh::llm::ScriptedModel;
//! use minidsh::message::ToolCall;
//! use minidsh::prelude::*;
//! use minidsh::{schemars, serde, serde_json::json};
//!
//! // The tool's schema is made from the type of its argument.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! #[serde(crate = "minidsh::serde")] // Not needed if you depend on serde yourself.
//! struct Add {
//!     a: i64,
//!     b: i64,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let add = tool("add", "Adds two numbers", async |Add { a, b }| Ok(a + b));
//!
//! // For a real model, replace `.model(model)` with `.model_named("claude-sonnet-5-6")`.
//! let model = ScriptedModel::new([
//!     Message::assistant("").with_call(ToolCall::new("", "add", json!({"a": 2, "b": 3}))),
//!     Message::assistant("It is 5."),
//! ]);
//! let agent = Agent::builder().model(model).tool(add).build().await?;
//!
//! let outcome = agent.run("What is 2 + 3?").await?;
//! assert_eq!(outcome.text(), "It is 5.");
//!
//! // The model was given the tool's result.
//! assert_eq!(agent.session().derive_messages()[2].content, "5");
//! # Ok(()) }
//! ```
//!
//! An agent runs on tokio. For shorter scripts, snapshots and crash tests, add `minidsh-testkit` as
//! a dev-dependency.
//!
//! # How it fits
//!
//! minidsh is a set of small crates, and this one is their facade. It adds a [`Builder`] that puts
//! the usual parts together, an [`Agent`] with typed answers and one stream of events, and a
//! [`prelude`]. It re-exports the other crates as modules: `minidsh-session` is [`session`], and so
//! on. A module whose name ends in `_api` holds traits, and the others implement them.
//!
//! The parts of an agent are registered in its [`Context`](context::Context), where each can be
//! replaced. [`Builder::context`] and [`Agent::context`](agent_api::Agent::context) give it to you.
//!
//! # What the model sees
//!
//! The model sees the system prompt, the tools and the conversation that you give it. This crate adds
//! no prompt and no tool. Two of the default plugins can add messages: `compaction` replaces the old
//! part of a long conversation with a summary, and `repeats` warns a model that keeps making the
//! same call. [`Agent::ask`] sends a wrong answer back with the error.
//!
//! # What it does not do by default
//!
//! The log is kept in memory, so it ends with the process unless you give the agent a store. Any
//! tool may run unless you add a [guard](Builder::guard).
//!
//! # Features
//!
//! Each optional crate has a feature of its name, and is then a module here.
//!
//! | Feature | On by default | Adds |
//! |---|---|---|
//! | `llm-openai` | yes | adapters for OpenAI's protocols and the services that speak them |
//! | `llm-anthropic` | yes | the adapter for Anthropic's protocol |
//! | `llm-google` | yes | the adapter for Gemini's protocol |
//! | `models` | with any adapter | the catalogue of models |
//! | `mending` | no | plugins for what small models get wrong |
//! | `session-jsonl` | yes | logs as files, and `Builder::jsonl` |
//! | `compaction` | yes | shortening a conversation that outgrows the model's window |
//! | `handoff` | no | handing a conversation from one agent to another |
//! | `host` | yes | many sessions in one service, with tenants, streams and timers |
//! | `repeats` | yes | stopping a model that repeats itself |
//! | `subagent` | yes | a tool that hands a task to a child agent |
//! | `replay` | yes | a recorded log as a test, and `Builder::replay` |
//! | `jsonschema` | yes | full JSON Schema checks of tool arguments (no module) |
//! | `session-postgres` | no | logs in PostgreSQL |
//! | `fs` | no | file systems, on disk and in memory |
//! | `shell` | no | running commands, with a sandbox |
//! | `tools-fs` | no | tools that read, search and edit files |
//! | `tools-shell` | no | a tool that runs commands |
//! | `tools-mcp` | no | the tools of MCP servers |
//! | `permission` | no | rules and modes that say which calls may run |
//! | `metrics` | no | counts and times of calls |
//! | `report` | no | a session as Markdown or HTML |
//!
//! With the feature of an adapter there is also the module `providers`, the table of services
//! that [`Builder::provider`] knows by name.

mod agent;
mod ask;
mod builder;
mod defaults;
#[doc(hidden)]
pub mod json_answer;
#[cfg(any(feature = "llm-anthropic", feature = "llm-google", feature = "llm-openai"))]
pub mod providers;
#[cfg(feature = "replay")]
mod snapshot;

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
        AfterTool, BeforeTool, Call, Effect, ExecuteTool, Tool, ToolOutput, ToolsContext, Verdict,
        tool, tool_with,
    };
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

pub use schemars;
pub use serde;
pub use serde_json;

#[cfg(feature = "compaction")]
pub use minidsh_compaction as compaction;
#[cfg(feature = "fs")]
pub use minidsh_fs as fs;
#[cfg(feature = "handoff")]
pub use minidsh_handoff as handoff;
#[cfg(feature = "host")]
pub use minidsh_host as host;
#[cfg(feature = "llm-anthropic")]
pub use minidsh_llm_anthropic as llm_anthropic;
#[cfg(feature = "llm-google")]
pub use minidsh_llm_google as llm_google;
#[cfg(feature = "llm-openai")]
pub use minidsh_llm_openai as llm_openai;
#[cfg(feature = "mending")]
pub use minidsh_mending as mending;
#[cfg(feature = "metrics")]
pub use minidsh_metrics as metrics;
#[cfg(feature = "models")]
pub use minidsh_models as models;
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
