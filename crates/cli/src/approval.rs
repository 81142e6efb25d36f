//! Asking the person at the terminal.

use crate::{screen::Style, text, view::View};
use anyhow::Result;
use minidsh::prelude::*;
use minidsh::session_api::ApprovalRequest;
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};
use std::collections::HashSet;

/// What the user has approved for as long as this session stays open.
#[derive(Default)]
pub(crate) struct Approvals(HashSet<String>);

impl Approvals {
    /// Has each waiting call answered. Ctrl-C cancels the turn. False if the input has ended.
    pub(crate) async fn answer(&mut self, agent: &Agent, view: &View) -> Result<bool> {
        for ask in agent.waiting() {
            // "Always" covers one exact command, or any call of another tool.
            let is_command = ask.name == "shell";
            let kind = if is_command {
                format!("shell {}", ask.args["command"])
            } else {
                ask.name.clone()
            };
            let mut decision = self.0.contains(&kind).then(|| ApprovalDecision::new(&ask.id, true));
            if decision.is_none() {
                show(view, &ask);
            }
            let always = if is_command { "this command" } else { &text::brief(&ask.name, 64) };
            let prompt = format!("[y]es, [n]o and a reason, or [a]lways for {always}? ");
            while decision.is_none() {
                let line = match read_line(prompt.clone()).await? {
                    Err(ReadlineError::Interrupted) => {
                        return Ok(agent.cancel().await.map(|()| true)?);
                    }
                    Err(ReadlineError::Eof) => return Ok(false),
                    line => line?,
                };
                let (word, reason) =
                    line.trim().split_once([' ', ',', ':']).unwrap_or((line.trim(), ""));
                let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
                decision = match (word.to_lowercase().as_str(), &reason) {
                    ("y" | "yes", None) => Some(ApprovalDecision::new(&ask.id, true)),
                    ("n" | "no", _) => Some(ApprovalDecision::new(&ask.id, false).reason(reason)),
                    ("a" | "always", None) => {
                        self.0.insert(kind.clone()).then(|| ApprovalDecision::new(&ask.id, true))
                    }
                    _ => None,
                };
            }
            if let Some(decision) = decision {
                agent.decide(decision).await?;
            }
        }
        Ok(true)
    }
}

/// All of what would run, never cut short.
fn show(view: &View, ask: &ApprovalRequest) {
    let path = ask.args["path"].as_str().map(|path| format!(" {path}")).unwrap_or_default();
    view.note(
        Style::Yellow,
        &format!("Approve {}{path}? ({})", ask.name, text::brief(&ask.reason, 120)),
    );
    match &ask.preview {
        Some(diff) if ask.name != "shell" && diff.contains("\n@@") => view.note_diff(diff),
        Some(command) if ask.name == "shell" => view.note(
            Style::Bold,
            &format!("    {}", command.replace('\r', "\\r").replace('\n', "\n    ")),
        ),
        _ => view.note(Style::Bold, &format!("{:#}", ask.args)),
    }
}

async fn read_line(prompt: String) -> Result<Result<String, ReadlineError>> {
    let read = move || {
        let mut editor =
            DefaultEditor::with_config(Config::builder().behavior(Behavior::PreferTerm).build())?;
        // Keys typed before the question was on the screen must not answer it.
        #[cfg(unix)]
        rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush)
            .map_err(std::io::Error::from)?;
        editor.readline(&prompt)
    };
    Ok(tokio::task::spawn_blocking(read).await?)
}
