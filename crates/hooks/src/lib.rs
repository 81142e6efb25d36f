//! Runs a user's own commands at an agent's events, from a `hooks.json` in the form that Claude Code
//! and Codex share.
//!
//! A hook gets the event as JSON on its standard input. It blocks with the exit status 2, and its
//! standard error is then the reason. With 0 it may print JSON that says more.
//!
//! ```
//! use minidsh::{Agent, BoxError, llm::EchoModel, shell::LocalShell};
//! use minidsh_hooks::Hooks;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
//! let file = r#"{"hooks": {"UserPromptSubmit": [{"hooks": [
//!     {"type": "command", "command": "echo The build is red."}
//! ]}]}}"#;
//! let agent = Agent::builder()
//!     .model(EchoModel::new())
//!     .plugin(LocalShell::new("."))
//!     .plugin(Hooks::new(".").with_file(file)?)
//!     .build()
//!     .await?;
//!
//! assert_eq!(agent.run("Hello").await?.text(), "echo: The build is red.");
//! # Ok(()) }
//! ```
//!
//! Hooks run outside any sandbox, so mount only those that the user trusts. They are started by the
//! [`Supervisor`](minidsh_shell_api::Supervisor) in the context, which `LocalShell` provides.
//!
//! Each answer is logged. So a hook that has answered does not run again after a crash, and a replay
//! takes the answers from its recording. For a replay, mount [`Hooks`] even if it has no file.
//!
//! # What the model sees
//!
//! | Event | Blocking it | Context that a hook adds |
//! |---|---|---|
//! | `SessionStart` | is only reported | a message |
//! | `UserPromptSubmit` | ends the turn, and withholds the prompt | a message |
//! | `PreToolUse` | denies the call, with the reason | follows the result |
//! | `PostToolUse` | adds the reason to the result | follows the result |
//! | `PreCompact` | keeps the conversation as it is | none |
//! | `Stop` | sends the model back with the reason, at most eight times in a turn | none |
//!
//! # Limits
//!
//! - A hook cannot allow a call. What it rewrites still passes every guard.
//! - Only hooks of the type `command` run, one after another. Others are named by [`Hooks::problems`].
//! - A hook that fails or times out blocks nothing, and is reported in a notice.
//! - A subagent's calls pass the two hooks of tools, and it has no other events.

mod answer;
mod calls;
mod config;
mod occasion;
mod process;
mod turns;

pub use config::{Hooks, HooksError};

pub use minidsh_context as context;
