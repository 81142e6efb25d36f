//! Slash commands: lines such as `/rewind 2`, which are not for the model.

use crate::Agent;
use minidsh_session_api::SessionId;
use minidsh_tools_api::BoxError;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

type Running = Pin<Box<dyn Future<Output = Result<Action, BoxError>> + Send>>;

/// What a slash command is called with.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Invocation {
    /// The agent of the conversation.
    pub agent: Agent,
    /// All that follows the command's name, without the spaces around it.
    pub arguments: String,
}

impl Invocation {
    /// The arguments, split at spaces.
    pub fn words(&self) -> Vec<&str> {
        self.arguments.split_whitespace().collect()
    }
}

/// What the front end is to do once a command has done its own work.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Show this text.
    Show(String),
    /// Show this unified diff.
    ShowDiff(String),
    /// Let the user choose a line to run.
    Choose(Menu),
    /// Run a turn with this prompt.
    Prompt(String),
    /// Go on with the turn that was stopped.
    Resume,
    /// Open this session, or a new one, and close the present one.
    Switch(Option<SessionId>),
}

/// Lines that the user may choose one of. A front end that has no menus lists them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Menu {
    /// What is shown before the items. Its last line is the menu's title.
    pub text: String,
    /// The choices.
    pub items: Vec<MenuItem>,
}

impl Menu {
    /// A menu of `items`, below `text`.
    pub fn new(text: impl Into<String>, items: Vec<MenuItem>) -> Self {
        Menu { text: text.into(), items }
    }
}

/// One choice of a [`Menu`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct MenuItem {
    /// What is chosen.
    pub label: String,
    /// More about it. It may be empty.
    pub detail: String,
    /// What choosing it does, as if the user had typed it, such as `/rewind 2`.
    pub line: String,
}

impl MenuItem {
    /// A choice that runs `line`.
    pub fn new(
        label: impl Into<String>,
        detail: impl Into<String>,
        line: impl Into<String>,
    ) -> Self {
        MenuItem { label: label.into(), detail: detail.into(), line: line.into() }
    }
}

/// A command that the user types as `/NAME`.
#[derive(Clone)]
#[must_use]
pub struct SlashCommand {
    name: String,
    summary: String,
    arguments: Option<String>,
    runs_during_turns: bool,
    is_cancellable: bool,
    handler: Arc<dyn Fn(Invocation) -> Running + Send + Sync>,
}

impl SlashCommand {
    /// A command that takes no arguments. `name` has no slash, and `summary` is its line of help.
    ///
    /// If it is typed during a turn, it runs once that has stopped.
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
            arguments: None,
            runs_during_turns: false,
            is_cancellable: false,
            handler: Arc::new(move |call| Box::pin(handler(call))),
        }
    }

    /// Lets it take arguments, which its help shows as `form`.
    pub fn with_arguments(self, form: impl Into<String>) -> Self {
        SlashCommand { arguments: Some(form.into()), ..self }
    }

    /// Lets it run at once, even in the middle of a turn.
    pub fn during_turns(self) -> Self {
        SlashCommand { runs_during_turns: true, ..self }
    }

    /// Lets the user give it up. Its future is then dropped wherever it waits.
    pub fn cancellable(self) -> Self {
        SlashCommand { is_cancellable: true, ..self }
    }

    /// Its name, without the slash.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does, in a few words.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// The form of its arguments, if it takes any.
    pub fn arguments(&self) -> Option<&str> {
        self.arguments.as_deref()
    }

    /// How it is typed, such as `/rewind [N]`.
    pub fn usage(&self) -> String {
        match &self.arguments {
            Some(form) => format!("/{} {form}", self.name),
            None => format!("/{}", self.name),
        }
    }

    /// See [`during_turns`](Self::during_turns).
    pub fn runs_during_turns(&self) -> bool {
        self.runs_during_turns
    }

    /// See [`cancellable`](Self::cancellable).
    pub fn is_cancellable(&self) -> bool {
        self.is_cancellable
    }

    /// Runs it.
    ///
    /// # Errors
    ///
    /// If it takes no arguments and was given some, or its handler fails.
    pub async fn run(&self, agent: &Agent, arguments: &str) -> Result<Action, BoxError> {
        if self.arguments.is_none() && !arguments.is_empty() {
            return Err(format!("/{} takes nothing after its name", self.name).into());
        }
        let call = Invocation { agent: agent.clone(), arguments: arguments.to_owned() };
        (self.handler)(call).await
    }
}

impl fmt::Debug for SlashCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SlashCommand").field(&self.usage()).finish()
    }
}

/// A line looks like a command, and none has its name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("/{0} is not a command; /help lists them")]
pub struct UnknownCommand(String);

/// What a line that the user typed is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Line {
    /// Words for the model.
    Prompt,
    /// A command, and its arguments.
    Command(Arc<SlashCommand>, String),
}

impl Line {
    /// Reads `line` by the commands in the context of `agent`. A name may be in any letter case.
    ///
    /// # Errors
    ///
    /// If it begins with a slash and a name that no command has. A path, such as `/etc/hosts`, is no name.
    pub fn read(agent: &Agent, line: &str) -> Result<Line, UnknownCommand> {
        let Some(called) = line.trim().strip_prefix('/') else {
            return Ok(Line::Prompt);
        };
        let (name, arguments) = called.split_once(char::is_whitespace).unwrap_or((called, ""));
        let ctx = agent.context();
        let command = ctx.named(name).or_else(|| ctx.named(&name.to_lowercase()));
        match command {
            Some(command) => Ok(Line::Command(command, arguments.trim().to_owned())),
            None if name.contains(['/', '.']) => Ok(Line::Prompt),
            None => Err(UnknownCommand(name.to_owned())),
        }
    }
}
