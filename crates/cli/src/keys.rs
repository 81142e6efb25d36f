//! The keyboard while a turn runs: a line steers it, and Ctrl-C or Esc cancels it.

use crate::screen::Style;
use crate::signals;
use crate::view::View;
use anyhow::Result;
use crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyEventKind, KeyModifiers,
};
use crossterm::{execute, terminal};
use minidsh::Agent;
use std::time::Duration;
use std::{fmt, io};

const POLL_INTERVAL: Duration = Duration::from_millis(40);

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
        // Made before the next step, so that its failure still leaves raw mode.
        let raw_mode = RawMode;
        execute!(io::stdout(), EnableBracketedPaste)?;
        Ok(raw_mode)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        _ = execute!(io::stdout(), DisableBracketedPaste);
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
        given_up = read_keys(agent, view, typed) => given_up.map(|()| None),
        () = signals::stop_requested() => Err(Signalled.into()),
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
                Keystroke::Send if typed.trim().is_empty() => {}
                Keystroke::Send => {
                    let line = std::mem::take(typed);
                    view.note(Style::Bold, &format!("> {line}"));
                    agent.steer(line).await?;
                }
                Keystroke::Cancel if agent.session().state().turn().is_none() => return Ok(()),
                Keystroke::Cancel => agent.cancel().await?,
            }
        }
        view.redraw(typed);
        tokio::time::sleep(POLL_INTERVAL).await;
    }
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
        KeyCode::Char('u') => Some(Keystroke::ClearLine),
        // A line feed, which is how an Enter arrives that was typed before raw mode began.
        KeyCode::Char('j') => Some(Keystroke::Send),
        _ => None,
    }
}
