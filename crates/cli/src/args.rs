//! The command line. The comments on these types are its help.

use crate::flags::SettingFlags;
use clap::{Args, Parser, Subcommand};
use minidsh::session_api::SessionId;
use serde_json::{Map, Value};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const EXIT_STATUS: &str = "With no command, minidsh chats in the terminal. `minidsh \"fix the bug\"` begins the chat with that prompt.
In place of a session's ID, the start of one or --continue will do.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 waiting for an approval or an answer, 4 a limit was reached, 130 interrupted.";

/// An agent whose runs survive anything and replay as tests.
#[derive(Parser)]
#[command(name = "minidsh", version, after_help = EXIT_STATUS)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) common: CommonFlags,
    #[command(flatten)]
    pub(crate) settings: SettingFlags,
    /// Choose a model and a mode from what this machine has, and save them
    #[arg(long, global = true, help_heading = "Options")]
    pub(crate) setup: bool,
    /// What the chat begins with.
    #[arg(skip)]
    pub(crate) prompt: Option<String>,
}

/// The flags that no configuration file can set.
#[derive(Args, Clone)]
#[command(about = None, long_about = None)]
pub(crate) struct CommonFlags {
    /// Create this session, or go on with it
    #[arg(long, global = true, value_name = "ID")]
    pub(crate) session: Option<SessionId>,
    /// Go on with this folder's latest session
    #[arg(
        long = "continue",
        short = 'c',
        short_alias = 'l',
        global = true,
        conflicts_with = "session"
    )]
    pub(crate) latest: bool,
    /// Work in this folder, not in the current one or the session's own
    #[arg(long, global = true, value_name = "FOLDER")]
    pub(crate) workspace: Option<PathBuf>,
    /// Print one JSON event a line
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run one turn; piped input is added to the prompt
    Run {
        prompt: Option<String>,
        /// Do not wait for piped input
        #[arg(long)]
        no_stdin: bool,
        /// Show the model this PNG, JPEG, GIF or WebP file
        #[arg(long = "image", value_name = "FILE")]
        images: Vec<PathBuf>,
        /// Show the model this PDF, image or text file
        #[arg(long = "file", value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Let the model ask questions, even with no one at a terminal
        #[arg(long)]
        ask_user: bool,
        /// Have the answer follow the JSON Schema in this file
        #[arg(long, value_name = "FILE")]
        output_schema: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Do what a session still owes, with no new prompt
    Resume {
        id: Option<SessionId>,
        #[command(flatten)]
        output: Output,
    },
    /// Approve what a session waits for, and go on
    Approve {
        #[command(flatten)]
        answer: Answer,
        /// Run the call with these arguments in place of the model's
        #[arg(long, value_name = "JSON", value_parser = json_object)]
        args: Option<Value>,
    },
    /// Deny what a session waits for, and go on
    Deny(Answer),
    /// Answer the model's question, and go on
    Answer {
        id: Option<String>,
        /// The answer; without it, piped input or the terminal gives it
        text: Option<String>,
        /// The question to answer, if there are several
        #[arg(long, value_name = "CALL")]
        call: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// List, show, check, copy and undo sessions
    #[command(subcommand)]
    Sessions(SessionsCommand),
    /// Run a log again with today's prompt and tools, but no model
    Replay(Replay),
    /// Score the agent on the cases of a TOML file
    Eval(Eval),
    /// List the models that the provider offers, or with no provider the known ones
    Models,
    /// Look at the MCP servers, and log in to them
    #[command(subcommand)]
    Mcp(McpCommand),
    /// Show each setting, and where it came from
    Config,
    /// Trust this version of the project's settings, hooks and MCP servers
    Trust,
    /// List and remove the permission rules that were saved
    #[command(subcommand)]
    Rules(RulesCommand),
    /// Convert the rules, hooks and MCP servers of Claude Code and Codex
    Import {
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Check the settings, the key and the store, and say which protections hold here
    Doctor,
    /// Serve an editor over the Agent Client Protocol
    Acp,
    /// Serve the agent over HTTP, with a console for what waits
    Serve(Serve),
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    #[cfg(feature = "temporal")]
    #[command(flatten)]
    Fleet(crate::fleet::FleetCommand),
}

impl Command {
    /// The first release's commands take `--json` even if they print none, as scripts may pass it.
    pub(crate) fn refuses_json(&self) -> bool {
        matches!(
            self,
            Command::Rules(_)
                | Command::Import { .. }
                | Command::Serve(_)
                | Command::Mcp(McpCommand::Login { .. } | McpCommand::Logout { .. })
                | Command::Sessions(SessionsCommand::Redact { .. })
        )
    }
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Output {
    /// Print the answer as text, or one JSON object with the status and the cost
    #[arg(long, value_name = "FORM", conflicts_with = "json")]
    output: Option<OutputForm>,
}

impl Output {
    pub(crate) fn form(self) -> OutputForm {
        self.output.unwrap_or(OutputForm::Text)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum OutputForm {
    Text,
    Json,
}

#[derive(Subcommand)]
pub(crate) enum RulesCommand {
    /// List those that count in this workspace
    List,
    /// Remove one, such as 'shell(cargo test *)'
    Remove { rule: String },
}

#[derive(Subcommand)]
pub(crate) enum McpCommand {
    /// Connect to each server, and say how it stands
    List,
    /// Log in to a remote server, in a browser
    Login { name: String },
    /// Forget a server's tokens
    Logout { name: String },
}

#[derive(Args)]
pub(crate) struct Serve {
    /// The address and port; a port alone is on loopback
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8788")]
    pub(crate) listen: String,
    /// The most sessions at work at once
    #[arg(long, value_name = "N", default_value = "256", conflicts_with = "temporal")]
    pub(crate) max_sessions: NonZeroUsize,
    /// How long a step may go on after SIGTERM
    #[arg(long, value_name = "SECONDS", default_value_t = 25)]
    pub(crate) grace: u32,
    /// Leave the work to the workers on this Temporal server
    #[arg(long, value_name = "HOST:PORT")]
    pub(crate) temporal: Option<String>,
    /// The task queue that those workers serve
    #[arg(long, value_name = "NAME", env = "TEMPORAL_TASK_QUEUE", default_value = "minidsh")]
    pub(crate) task_queue: String,
}

#[derive(Args)]
pub(crate) struct Eval {
    pub(crate) file: PathBuf,
    /// Keep the trials and the results here; a run goes on with what is there
    #[arg(long, value_name = "FOLDER", default_value = "eval-results")]
    pub(crate) out: PathBuf,
    /// Try each case this often
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(crate) repeat: u32,
    /// Run this many trials at once
    #[arg(long, value_name = "N", default_value = "4")]
    pub(crate) jobs: NonZeroUsize,
    /// Begin no trial once all together have cost this much
    #[arg(long, value_name = "AMOUNT")]
    pub(crate) max_total_cost: Option<f64>,
    /// Set the results in this folder beside the new ones
    #[arg(long, value_name = "FOLDER")]
    pub(crate) compare: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Replay {
    #[arg(value_name = "FILE|ID")]
    pub(crate) recording: Option<String>,
    /// Run the tools for real, and compare their results
    #[arg(long)]
    pub(crate) live_tools: bool,
    /// Let the system prompt differ from the recorded one
    #[arg(long)]
    pub(crate) ignore_prompt: bool,
    /// Keep the file up to its first difference, and record the rest with the real model and tools
    #[arg(long, conflicts_with = "live_tools")]
    pub(crate) update: bool,
    /// What the user says, in place of the recorded prompts; once for each turn
    #[arg(long = "prompt", value_name = "TEXT", requires = "update")]
    pub(crate) prompts: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Answer {
    pub(crate) id: Option<SessionId>,
    /// Answer only this call
    #[arg(long, value_name = "CALL")]
    pub(crate) call: Option<String>,
    /// Tell the model why
    #[arg(long, value_name = "TEXT")]
    pub(crate) reason: Option<String>,
    #[command(flatten)]
    pub(crate) output: Output,
}

fn json_object(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str::<Map<String, Value>>(text).map(Value::Object)
}

#[derive(Subcommand)]
pub(crate) enum SessionsCommand {
    /// List the sessions, the latest first
    List {
        /// Include those of subagents
        #[arg(long)]
        all: bool,
    },
    /// Print a session, and what it waits for
    Show { id: Option<SessionId> },
    /// Check a log's checksums and grammar
    Verify { id: Option<SessionId> },
    /// Make a new session from an old one, and print its id
    Fork {
        id: Option<SessionId>,
        /// Keep only this many turns
        #[arg(long, value_name = "N")]
        turn: Option<u64>,
    },
    /// Go back to the end of a turn, in the conversation and in the files
    Rewind {
        id: Option<SessionId>,
        /// The last turn to keep; 0 for none
        #[arg(long, value_name = "N")]
        turn: u64,
    },
    /// Print a report of a session
    #[command(group = clap::ArgGroup::new("format").required(true))]
    Export {
        id: Option<SessionId>,
        /// As one self-contained web page
        #[arg(long, group = "format")]
        html: bool,
        /// As Markdown
        #[arg(long, group = "format")]
        markdown: bool,
        /// As a trajectory for Harbor and Terminal-Bench
        #[arg(long, group = "format")]
        atif: bool,
    },
    /// Say what fills the window, why the prompt cache was missed, and what compactions dropped
    Explain { id: Option<SessionId> },
    /// Copy a session and its subagents to another store, record for record
    Copy {
        id: Option<SessionId>,
        /// A postgres:// URL, a folder, or `home`
        #[arg(long, value_name = "STORE")]
        to: String,
    },
    /// Write a copy of a session and its subagents without keys, to commit as a test
    Redact {
        id: Option<SessionId>,
        /// Also replace what this regular expression matches; may be repeated
        #[arg(long = "pattern", value_name = "REGEX")]
        patterns: Vec<String>,
        #[arg(long, value_name = "FOLDER")]
        to: PathBuf,
    },
    /// Delete a session, with its subagents, saved files and outputs
    Delete { id: SessionId },
    /// List the sessions that have not changed for long, and then delete them
    Prune(Prune),
}

#[derive(Args)]
pub(crate) struct Prune {
    /// How long, such as 30d, 2weeks or 12h
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    pub(crate) older_than: Duration,
    /// Only list them
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Do not ask first, even in a terminal
    #[arg(long, short, conflicts_with = "dry_run")]
    pub(crate) yes: bool,
}
