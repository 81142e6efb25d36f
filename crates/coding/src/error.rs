//! What can go wrong, and whether it is the user's mistake.

use minidsh::agent_api::AgentError;
use minidsh::context::MissingService;
use minidsh::replay::ReplayError;
use minidsh::session_api::SessionError;
use minidsh_checkpoints::RewindError;
use minidsh_instructions::text::TextError;
use std::path::{Path, PathBuf};
use std::{fmt, io};

const HOW_TO_NAME_A_MODEL: &str = "no model is set. Name one, with its key in the environment:

  ANTHROPIC_API_KEY=... minidsh --model claude-sonnet-5-6
  OPENAI_API_KEY=...    minidsh --model gpt-6.2-sol
  GEMINI_API_KEY=...    minidsh --model gemini-3.8-flash

or use a local server:

  minidsh --provider ollama --model qwen3
  minidsh --provider llama.cpp --model local

`minidsh models` lists more. To keep the choice, put `provider = \"...\"` and `model = \"...\"` in";

/// Why the coding agent could not be put together, or a session could not be dealt with.
///
/// Each message is complete, and names settings as the command's flags. `Debug` prints the same as
/// `Display`, since that is what a `?` in `main` shows.
///
/// [`Builder::build`](minidsh::Builder::build) can fail only with an [`AgentError`], so it wraps
/// this error in one. `CodingError::from` unwraps it again.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum CodingError {
    /// No source of settings names a model.
    #[error("{HOW_TO_NAME_A_MODEL} {}", config_file.display())]
    #[non_exhaustive]
    NoModel {
        /// The user's own file of settings.
        config_file: PathBuf,
    },
    /// A setting is wrong, or does not go with another.
    #[error("{0}")]
    Settings(String),
    /// The settings that a session has logged are not ones that this release knows.
    #[error("the session's settings cannot be read: {0}")]
    SessionSettings(String),
    /// The provider could not be asked for its models.
    #[error("{0}")]
    Provider(Box<minidsh::llm_api::ModelError>),
    /// There is no project file to trust.
    #[error("this project has no .minidsh.toml")]
    NoProjectFile,
    /// No session has worked in this folder.
    #[error("there is no session of {} to continue", .0.display())]
    NothingToContinue(PathBuf),
    /// The system knows no home folder for the user.
    #[error("there is no home folder; set MINIDSH_HOME: {0}")]
    NoHome(String),
    /// The folder to work in is missing, or cannot be entered.
    #[error("cannot work in {}; name another folder with --workspace: {cause}", folder.display())]
    #[non_exhaustive]
    Workspace {
        /// The folder, as it was named.
        folder: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// The provider needs a key, and there is none. The text says what to do.
    #[error("{0}")]
    NoKey(String),
    /// What was given for a session's id begins the ids of several.
    #[error("{prefix} could be any of these sessions: {}", ids.join(", "))]
    #[non_exhaustive]
    AmbiguousSession {
        /// What was given.
        prefix: String,
        /// The latest few that begin so.
        ids: Vec<String>,
    },
    /// A file of settings, instructions or MCP servers cannot be read.
    #[error(transparent)]
    Text(#[from] TextError),
    /// A log or its store failed.
    #[error(transparent)]
    Session(#[from] SessionError),
    /// The agent failed.
    #[error(transparent)]
    Agent(AgentError),
    /// A rewind failed for a reason of its own.
    #[error(transparent)]
    Rewind(RewindError),
    /// A replay diverged, or could not run.
    #[error(transparent)]
    Replay(#[from] ReplayError),
    /// A file or a folder could not be used.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl CodingError {
    /// Whether the user asked for something wrong, so that trying again would not help. The command
    /// exits with 2 for these.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            CodingError::NoModel { .. }
                | CodingError::Settings(_)
                | CodingError::NoProjectFile
                | CodingError::NothingToContinue(_)
                | CodingError::NoKey(_)
                | CodingError::AmbiguousSession { .. }
                | CodingError::Text(TextError::TooLarge { .. } | TextError::NotText { .. })
        )
    }

    pub(crate) fn settings(why: impl fmt::Display) -> Self {
        CodingError::Settings(why.to_string())
    }

    /// A mistake in a file of settings, rules, hooks or MCP servers.
    pub(crate) fn in_file(file: &Path, why: impl fmt::Display) -> Self {
        CodingError::Settings(format!("{}: {why}", file.display()))
    }
}

impl fmt::Debug for CodingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<AgentError> for CodingError {
    fn from(error: AgentError) -> Self {
        match error {
            AgentError::Session(error) => CodingError::Session(error),
            AgentError::Plugin(error) => match error.downcast() {
                Ok(wrapped) => *wrapped,
                Err(other) => CodingError::Agent(AgentError::Plugin(other)),
            },
            other => CodingError::Agent(other),
        }
    }
}

/// An error of the agent or of its log keeps its kind, by which a worker decides whether to try again.
impl From<CodingError> for AgentError {
    fn from(error: CodingError) -> Self {
        match error {
            CodingError::Agent(error) => error,
            CodingError::Session(error) => AgentError::Session(error),
            other => AgentError::Plugin(Box::new(other)),
        }
    }
}

impl From<RewindError> for CodingError {
    fn from(error: RewindError) -> Self {
        match error {
            RewindError::Session(error) => error.into(),
            RewindError::Agent(error) => error.into(),
            other => CodingError::Rewind(other),
        }
    }
}

impl From<MissingService> for CodingError {
    fn from(missing: MissingService) -> Self {
        CodingError::Agent(missing.into())
    }
}
