//! The chat's prompt between turns: a line editor with a history.

use crate::{keys, output, signals};
use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::Mutex;

pub(crate) struct Prompt {
    /// It blocks, so it is used on another thread, and MCP servers and signals are still served.
    editor: Arc<Mutex<DefaultEditor>>,
    history_file: PathBuf,
}

/// How the wait at the prompt ended.
pub(crate) enum Entered {
    /// It is empty after Ctrl-C.
    Line(String),
    /// Ctrl-D.
    EndOfInput,
    /// The prompt cannot be used after this, since its editor still waits for a key.
    Signal,
}

impl Prompt {
    pub(crate) fn new(history_file: PathBuf) -> Result<Prompt> {
        let mut editor = DefaultEditor::new()?;
        // The first chat has none.
        _ = editor.load_history(&history_file);
        Ok(Prompt { editor: Arc::new(Mutex::new(editor)), history_file })
    }

    /// Reads a line that begins as `typed`.
    pub(crate) async fn read(&mut self, typed: String) -> Result<Entered> {
        let terminal = TerminalSettings::save()?;
        let reading = async {
            // The editor writes for itself, and must not overtake what is queued.
            output::written().await;
            self.with_editor(move |editor| editor.readline_with_initial("> ", (&typed, ""))).await
        };
        let line = tokio::select! {
            biased;
            () = signals::stop_requested() => {
                terminal.restore();
                return Ok(Entered::Signal);
            }
            line = reading => line?,
        };
        match line {
            Ok(line) => Ok(Entered::Line(line)),
            Err(ReadlineError::Interrupted) => Ok(Entered::Line(String::new())),
            Err(ReadlineError::Eof) => Ok(Entered::EndOfInput),
            Err(error) => Err(error.into()),
        }
    }

    /// Adds `line` to the history.
    pub(crate) async fn remember(&mut self, line: &str) -> Result<()> {
        self.editor.lock().await.add_history_entry(line)?;
        let file = self.history_file.clone();
        // A chat is still of use where its history cannot be saved.
        self.with_editor(move |editor| _ = editor.append_history(&file)).await
    }

    async fn with_editor<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut DefaultEditor) -> T + Send + 'static,
    ) -> Result<T> {
        let mut editor = self.editor.clone().lock_owned().await;
        Ok(tokio::task::spawn_blocking(move || work(&mut editor)).await?)
    }
}

/// The terminal as it was before the editor changed it. An editor that is left waiting cannot put it back.
struct TerminalSettings {
    #[cfg(unix)]
    termios: rustix::termios::Termios,
}

impl TerminalSettings {
    fn save() -> std::io::Result<TerminalSettings> {
        Ok(TerminalSettings {
            #[cfg(unix)]
            termios: rustix::termios::tcgetattr(std::io::stdin())?,
        })
    }

    fn restore(self) {
        #[cfg(unix)]
        {
            use rustix::termios::{OptionalActions, tcsetattr};
            _ = tcsetattr(std::io::stdin(), OptionalActions::Now, &self.termios);
        }
        output::print(format!("{}\n", keys::STOP_MARKING_PASTES));
    }
}
