//! The registry of slash commands: lines such as `/rewind 2` that are not for the model.

use crate::error::CodingError;
use futures_util::future::BoxFuture;
use minidsh::session_api::SessionId;
use minidsh::{Agent, BoxError};
use std::fmt;
use std::sync::Arc;

type Handler = dyn Fn(Invocation) -> BoxFuture<'static, Result<Action, BoxError>> + Send + Sync;

/// What a slash command is called with.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Invocation {
    /// The agent of the conversation. [`Coding::of`](crate::Coding::of) gives what it was made from.
    pub agent: Agent,
    /// The words after the command's name.
    pub arguments: Vec<String>,
}

/// What the front end is to do about a line.
///
/// A command does its quick work itself. What takes long, or needs the screen, it leaves to the
/// front end, which can show progress and let the user cancel.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Show this text to the user.
    Show(String),
    /// Run a turn with this prompt.
    Prompt(String),
    /// Go on with the turn that was stopped.
    Resume,
    /// Summarise the conversation, with [`compact_now`](minidsh::compaction::Compaction::compact_now).
    Compact,
    /// Show these turns, so that the user can choose one to rewind to.
    ListTurns(Vec<TurnPrompt>),
    /// Open this session, and close the present one.
    Switch(SessionId),
}

/// A turn, and the prompt that began it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TurnPrompt {
    /// The turn's number, from 1.
    pub number: u64,
    /// The whole prompt.
    pub prompt: String,
}

/// A command that the user types as `/NAME`.
///
/// ```
/// use minidsh_coding::{Action, Invocation, SlashCommand};
///
/// let review = SlashCommand::new("review", "review a file", async |call: Invocation| {
///     Ok(Action::Prompt(format!("Review {}.", call.arguments.join(" "))))
/// });
/// assert_eq!(review.with_arguments("FILE").usage(), "/review FILE");
/// ```
#[derive(Clone)]
#[must_use]
pub struct SlashCommand {
    name: String,
    summary: String,
    arguments: String,
    max_arguments: usize,
    handler: Arc<Handler>,
}

impl SlashCommand {
    /// A command that takes no arguments. `name` has no slash, and `summary` is its line of help.
    pub fn new<F>(
        name: impl Into<String>,
        summary: impl Into<String>,
        handler: impl Fn(Invocation) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Action, BoxError>> + Send + 'static,
    {
        SlashCommand {
            name: name.into(),
            summary: summary.into(),
            arguments: String::new(),
            max_arguments: 0,
            handler: Arc::new(move |call| Box::pin(handler(call))),
        }
    }

    /// Lets it take any number of words, which its help shows as `form`.
    pub fn with_arguments(self, form: impl Into<String>) -> Self {
        SlashCommand { arguments: form.into(), max_arguments: usize::MAX, ..self }
    }

    /// Like [`with_arguments`](Self::with_arguments), for one word at most.
    pub(crate) fn with_one_argument(self, form: &str) -> Self {
        SlashCommand { max_arguments: 1, ..self.with_arguments(form) }
    }

    /// Its name, without the slash.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it is typed, such as `/rewind [N]`.
    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }

    /// What it does, in a few words.
    pub fn summary(&self) -> &str {
        &self.summary
    }
}

impl fmt::Debug for SlashCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SlashCommand").field(&self.usage()).finish()
    }
}

/// The slash commands of a conversation. [`Coding::commands`](crate::Coding::commands) gives them,
/// and a front end may add its own.
#[derive(Debug, Clone, Default)]
pub struct Commands {
    commands: Vec<SlashCommand>,
}

impl Commands {
    /// Adds `command` at the end, or in the place of one that has its name.
    pub fn add(&mut self, command: SlashCommand) {
        match self.commands.iter_mut().find(|old| old.name == command.name) {
            Some(old) => *old = command,
            None => self.commands.push(command),
        }
    }

    /// All of them, in the order for a help text.
    pub fn all(&self) -> &[SlashCommand] {
        &self.commands
    }

    /// Runs the command in a `line` that the user typed. Any other line is an [`Action::Prompt`].
    ///
    /// # Errors
    ///
    /// If the command fails, or the line looks like a command and none fits it.
    pub async fn run(&self, agent: &Agent, line: &str) -> Result<Action, CodingError> {
        let mut words = line.split_whitespace();
        let Some(name) = words.next().and_then(|first| first.strip_prefix('/')) else {
            return Ok(Action::Prompt(line.to_owned()));
        };
        let arguments: Vec<String> = words.map(str::to_owned).collect();

        if let Some(command) = self.commands.iter().find(|command| command.name == name)
            && arguments.len() <= command.max_arguments
        {
            let call = Invocation { agent: agent.clone(), arguments };
            return (command.handler)(call).await.map_err(CodingError::Command);
        }
        if name.chars().all(char::is_alphabetic) {
            return Err(CodingError::UnknownCommand(line.to_owned()));
        }
        // It begins with a path, such as /etc/hosts.
        Ok(Action::Prompt(line.to_owned()))
    }
}
