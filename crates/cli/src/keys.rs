//! Reading the answer to a question outside the chat, as one line.

use crate::{output, signals, text};
use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;
use std::io::{self, IsTerminal};
use std::time::Duration;
use unicode_width::UnicodeWidthStr;

const POLL_INTERVAL: Duration = Duration::from_millis(40);

const MARK_PASTES: &str = "\x1b[?2004h";
const STOP_MARKING_PASTES: &str = "\x1b[?2004l";
const ERASE_COLUMN: &str = "\x08 \x08";

/// The terminal is in raw mode until this is dropped.
struct RawMode;

impl RawMode {
    fn enter() -> io::Result<RawMode> {
        terminal::enable_raw_mode()?;
        output::eprint(MARK_PASTES);
        Ok(RawMode)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        output::eprint(STOP_MARKING_PASTES);
        _ = terminal::disable_raw_mode();
    }
}

/// What a key or a paste asks for.
enum Keystroke {
    Insert(String),
    Backspace,
    ClearLine,
    Send,
    Cancel,
    EndOfInput,
}

/// What a question got.
pub(crate) enum Answer {
    Line(String),
    /// Ctrl-C or Esc.
    Cancel,
    /// Ctrl-D.
    EndOfInput,
}

/// Whether there is a terminal to ask on.
pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks `question` and reads a line. Unlike a line editor, it can be dropped while it waits.
pub(crate) async fn ask(question: &str) -> io::Result<Answer> {
    output::written().await;
    let _raw_mode = RawMode::enter()?;
    discard_typed_keys()?;
    output::eprint(question);
    let _line_end = LineEnd;
    read_answer().await
}

/// Ends the question's line when it is dropped, so also if no answer came.
struct LineEnd;

impl Drop for LineEnd {
    fn drop(&mut self) {
        output::eprint("\r\n");
    }
}

/// Keys that were typed before a question was on the screen must not answer it.
fn discard_typed_keys() -> io::Result<()> {
    #[cfg(unix)]
    rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    while event::poll(Duration::ZERO)? {
        event::read()?;
    }
    Ok(())
}

async fn read_answer() -> io::Result<Answer> {
    let mut line = String::new();
    loop {
        if !event::poll(Duration::ZERO)? {
            tokio::time::sleep(POLL_INTERVAL).await;
            continue;
        }
        let Some(keystroke) = interpret(event::read()?) else { continue };
        match keystroke {
            Keystroke::Insert(typed) => {
                let typed = text::plain(&typed).replace(['\n', '\t'], " ");
                line.push_str(&typed);
                output::eprint(typed);
            }
            Keystroke::Backspace => erase(&line.pop().map(String::from).unwrap_or_default()),
            Keystroke::ClearLine => erase(&std::mem::take(&mut line)),
            Keystroke::Send => return Ok(Answer::Line(line)),
            Keystroke::Cancel => return Ok(Answer::Cancel),
            Keystroke::EndOfInput if line.is_empty() => return Ok(Answer::EndOfInput),
            Keystroke::EndOfInput => {}
        }
    }
}

/// Takes `echoed`, which stands before the cursor, off the screen.
fn erase(echoed: &str) {
    output::eprint(ERASE_COLUMN.repeat(echoed.width()));
}

fn interpret(event: Event) -> Option<Keystroke> {
    let key = match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => key,
        Event::Paste(text) => {
            return Some(Keystroke::Insert(text.replace("\r\n", "\n").replace('\r', "\n")));
        }
        _ => return None,
    };
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        KeyCode::Esc => Some(Keystroke::Cancel),
        KeyCode::Enter => Some(Keystroke::Send),
        KeyCode::Backspace => Some(Keystroke::Backspace),
        KeyCode::Char(c) if !has_control => Some(Keystroke::Insert(c.into())),
        KeyCode::Char('c') => Some(Keystroke::Cancel),
        KeyCode::Char('d') => Some(Keystroke::EndOfInput),
        KeyCode::Char('h') => Some(Keystroke::Backspace),
        KeyCode::Char('u') => Some(Keystroke::ClearLine),
        // A line feed, which is how an Enter arrives that was typed before raw mode began.
        KeyCode::Char('j') => Some(Keystroke::Send),
        _ => None,
    }
}

/// Whether the user answers `question` with a yes.
pub(crate) async fn confirm(question: &str) -> Result<bool> {
    let answer = tokio::select! {
        biased;
        () = signals::stop_requested() => return Ok(false),
        answer = ask(question) => answer?,
    };
    let Answer::Line(line) = answer else { return Ok(false) };
    Ok(matches!(line.trim().to_lowercase().as_str(), "y" | "yes"))
}
