//! The keyboard while a turn runs, where a line steers it, and at a question.

use crate::screen::Style;
use crate::view::View;
use crate::{output, signals, text};
use anyhow::Result;
use crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use crossterm::terminal;
use minidsh::Agent;
use std::fmt;
use std::io::{self, IsTerminal};
use std::time::Duration;
use tokio::task::coop::unconstrained;
use unicode_width::UnicodeWidthStr;

const POLL_INTERVAL: Duration = Duration::from_millis(40);

const MARK_PASTES: &str = "\x1b[?2004h";
pub(crate) const STOP_MARKING_PASTES: &str = "\x1b[?2004l";
const ERASE_COLUMN: &str = "\x08 \x08";

/// A signal from outside asked the command to stop. In raw mode, Ctrl-C is a key and no signal.
#[derive(Debug)]
pub(crate) struct Signalled;

impl fmt::Display for Signalled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted by a signal")
    }
}

impl std::error::Error for Signalled {}

/// The terminal is in raw mode until this is dropped.
struct RawMode;

impl RawMode {
    fn enter() -> io::Result<RawMode> {
        terminal::enable_raw_mode()?;
        show(MARK_PASTES);
        Ok(RawMode)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        show(STOP_MARKING_PASTES);
        _ = terminal::disable_raw_mode();
    }
}

/// Writes to the terminal. `run` has one on standard error, and the chat at least on standard output.
fn show(text: impl Into<String>) {
    if io::stderr().is_terminal() { output::eprint(text) } else { output::print(text) }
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

/// Runs `work` while reading keys. What is typed but not sent stays in `typed`.
///
/// Gives `None` if the user cancelled work that is not a turn, and [`Signalled`] at a signal.
pub(crate) async fn during<T>(
    agent: &Agent,
    view: &View,
    typed: &mut String,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let _raw_mode = RawMode::enter()?;
    let finished = tokio::select! {
        biased;
        output = work => Ok(Some(output)),
        // Busy work, such as a search, uses up the task's budget each time, and would starve these.
        given_up = unconstrained(read_keys(agent, view, typed)) => given_up.map(|()| None),
        () = unconstrained(signals::stop_requested()) => Err(Signalled.into()),
    };
    view.settle();
    finished
}

/// Acts on keys and keeps the screen fresh. Returns when the user cancels and no turn is open.
async fn read_keys(agent: &Agent, view: &View, typed: &mut String) -> Result<()> {
    loop {
        while event::poll(Duration::ZERO)? {
            let Some(keystroke) = interpret(event::read()?) else { continue };
            match keystroke {
                Keystroke::Insert(text) => typed.push_str(&text),
                Keystroke::Backspace => _ = typed.pop(),
                Keystroke::ClearLine => typed.clear(),
                Keystroke::EndOfInput => {}
                Keystroke::Send if typed.trim().is_empty() => {}
                Keystroke::Send => {
                    let line = std::mem::take(typed);
                    view.note(Style::Bold, &format!("> {line}"));
                    agent.steer(line).await?;
                }
                Keystroke::Cancel => {
                    agent.interrupt().await?;
                    if agent.session().state().turn().is_none() {
                        return Ok(());
                    }
                }
            }
        }
        // A terminal that has stalled would be sent frame after frame.
        if output::is_written() {
            view.redraw(typed);
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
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
    show(question);
    let _line_end = LineEnd;
    read_answer().await
}

/// Ends the question's line when it is dropped, so also if no answer came.
struct LineEnd;

impl Drop for LineEnd {
    fn drop(&mut self) {
        show("\r\n");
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
                show(typed);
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
    show(ERASE_COLUMN.repeat(echoed.width()));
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
