//! The keyboard while a turn runs: a line steers it, and Ctrl-C or Esc cancels it.

use crate::{screen::Style, view::View};
use anyhow::Result;
use crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyEventKind, KeyModifiers,
};
use crossterm::{execute, terminal};
use minidsh::Agent;
use std::{io, time::Duration};

/// Raw mode, until it is dropped.
struct Raw;

impl Raw {
    fn enter() -> io::Result<Raw> {
        terminal::enable_raw_mode()?;
        let raw = Raw;
        execute!(io::stdout(), EnableBracketedPaste).map(|()| raw)
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        _ = execute!(io::stdout(), DisableBracketedPaste);
        _ = terminal::disable_raw_mode();
    }
}

/// Runs `work` while reading keys. What is typed but not sent stays in `typed`. Gives none if the
/// user cancelled work that is not a turn.
pub(crate) async fn during<T>(
    agent: &Agent,
    view: &View,
    typed: &mut String,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let _raw = Raw::enter()?;
    let done = tokio::select! {
        biased;
        done = work => Ok(Some(done)),
        stopped = read(agent, view, typed) => stopped.map(|()| None),
        () = crate::run::signalled() => Err(io::Error::from(io::ErrorKind::Interrupted).into()),
    };
    view.settle();
    done
}

async fn read(agent: &Agent, view: &View, typed: &mut String) -> Result<()> {
    loop {
        while event::poll(Duration::ZERO)? {
            let key = match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => key,
                Event::Paste(pasted) => {
                    typed.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
                    continue;
                }
                _ => continue,
            };
            match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                (KeyCode::Char('c'), true) | (KeyCode::Esc, _)
                    if agent.session().state().turn().is_none() =>
                {
                    return Ok(());
                }
                (KeyCode::Char('c'), true) | (KeyCode::Esc, _) => agent.cancel().await?,
                (KeyCode::Char('u'), true) => typed.clear(),
                (KeyCode::Enter, _) | (KeyCode::Char('j'), true) if !typed.trim().is_empty() => {
                    let line = std::mem::take(typed);
                    view.note(Style::Bold, &format!("> {line}"));
                    agent.steer(line).await?;
                }
                (KeyCode::Backspace, _) => _ = typed.pop(),
                (KeyCode::Char(c), false) => typed.push(c),
                _ => {}
            }
        }
        view.redraw(typed);
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
}
