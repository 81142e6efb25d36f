//! Opening a chat, and its options.

use crate::activity::Activity;
use crate::conversation::{Conversation, Inbox, Opener};
use crate::input::History;
use crate::row::style;
use minidsh_agent_api::Agent;
use minidsh_session_api::SessionId;
use minidsh_tools_api::BoxError;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

/// Chats with `agent` in the terminal until the user leaves, and then closes it.
///
/// # Errors
///
/// Those of [`Chat::run`].
pub async fn chat(agent: impl Into<Agent>) -> io::Result<Ended> {
    Chat::new().run(agent).await
}

/// How a chat came to its end.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ended {
    /// The session that was open last.
    pub session: SessionId,
    /// Whether a signal ended it, and not the user.
    pub by_signal: bool,
}

/// A chat with options.
///
/// ```no_run
/// # async fn example(agent: minidsh::Agent) -> std::io::Result<()> {
/// let chat = minidsh_chat::Chat::new().with_history("history.txt").with_prompt("Hello!");
/// chat.notes().say("This is the help desk.");
/// chat.run(agent).await?;
/// # Ok(()) }
/// ```
#[derive(Default)]
#[must_use]
pub struct Chat {
    history: Option<PathBuf>,
    prompt: Option<String>,
    opener: Option<Opener>,
    inbox: Arc<Inbox>,
}

impl Chat {
    /// A chat that keeps no history, and stays in one session.
    pub fn new() -> Chat {
        Chat::default()
    }

    /// Keeps what the user sends in `file`, for the arrow keys and Ctrl-R in later chats.
    pub fn with_history(self, file: impl Into<PathBuf>) -> Chat {
        Chat { history: Some(file.into()), ..self }
    }

    /// Begins as if the user had typed `prompt`.
    pub fn with_prompt(self, prompt: impl Into<String>) -> Chat {
        Chat { prompt: Some(prompt.into()), ..self }
    }

    /// Lets a command [switch](minidsh_agent_api::front_end::Action::Switch) to another session. `open`
    /// is given the present agent, and the session to open or `None` for a new one.
    pub fn with_opener<F>(
        self,
        open: impl Fn(Agent, Option<SessionId>) -> F + Send + Sync + 'static,
    ) -> Chat
    where
        F: Future<Output = Result<Agent, BoxError>> + Send + 'static,
    {
        Chat { opener: Some(Box::new(move |agent, id| Box::pin(open(agent, id)))), ..self }
    }

    /// A way to show lines in this chat, before it runs and while it does.
    pub fn notes(&self) -> Notes {
        Notes(self.inbox.clone())
    }

    /// Chats with `agent` until the user leaves or a signal comes, and then closes the agent that is
    /// open. A turn that is running then is cancelled, and one that waits for an approval goes on waiting.
    ///
    /// # Errors
    ///
    /// If standard input and output are no terminal, or it fails. A turn's failure is only shown.
    pub async fn run(self, agent: impl Into<Agent>) -> io::Result<Ended> {
        let history = History::load(self.history);
        Conversation::open(agent.into(), self.inbox, history, self.opener)?.run(self.prompt).await
    }
}

impl fmt::Debug for Chat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chat").field("history", &self.history).finish_non_exhaustive()
    }
}

/// Shows lines in a chat, from any task or thread. Control characters in them are spelt out.
#[derive(Clone)]
pub struct Notes(Arc<Inbox>);

impl Notes {
    /// Shows `text`, dimmed.
    pub fn say(&self, text: &str) {
        self.0.show(Activity::note(style::DIM, text));
    }

    /// Shows `text` as a warning, unless it was the last one too.
    pub fn warn(&self, text: &str) {
        self.0.warn(text);
    }

    /// Takes the text of the notes that no chat has shown, as when its agent could not be opened.
    pub fn take_unshown(&self) -> Vec<String> {
        self.0.take_notes()
    }
}

impl fmt::Debug for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notes").finish_non_exhaustive()
    }
}
