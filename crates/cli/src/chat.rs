//! The chat: a prompt, a turn, and a few commands.

use crate::assemble::{App, Opening};
use crate::{
    Usage, approval::Approvals, config::Layers, keys, rewind, screen::Style, sessions, view,
    view::View,
};
use anyhow::{Result, anyhow, bail};
use minidsh::compaction::Compaction;
use minidsh::prelude::*;
use rustyline::{DefaultEditor, error::ReadlineError};
use std::io::{self, IsTerminal};

const HELP: &str = "/model [PROVIDER] NAME  change the model, or with no name show it
/compact                summarise the conversation
/rewind [N]             go back to the end of turn N, files too; with no N, list the turns
/fork [N]               go on in a copy of this session, or of its first N turns
/resume                 go on with a turn that was stopped
/usage                  tokens, cache hits and the window
/tools                  the tools on offer
/exit                   leave; so does Ctrl-D
While a turn runs, a line that you type steers it, and Ctrl-C cancels it.";

struct Chat {
    app: App,
    agent: Agent,
    view: View,
    approvals: Approvals,
    /// Typed during a turn, and not sent.
    typed: String,
}

pub(crate) async fn chat(app: App) -> Result<u8> {
    let opening = app.chosen().await?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || app.place.json {
        if opening.id.is_none() {
            crate::model::Choice::of(&app.layers(&app.folder()?)?.resolve()?, &app.home.config)?;
        }
        return Err(Usage(
            "the chat needs a terminal; for pipes and --json use `minidsh run`".into(),
        )
        .into());
    }
    let view = View::new(true);
    let agent = app.open(opening, |ctx| view.watch(ctx)).await?;
    let mut chat = Chat { app, agent, view, approvals: Approvals::default(), typed: String::new() };
    chat.greet();
    let (mut editor, history) = (DefaultEditor::new()?, chat.app.home.data.join("history"));
    _ = editor.load_history(&history);
    loop {
        let typed = crate::text::plain(&std::mem::take(&mut chat.typed));
        let reading = tokio::task::spawn_blocking(move || {
            (editor.readline_with_initial("> ", (&typed, "")), editor)
        });
        let line;
        (line, editor) = reading.await?;
        let line = match line {
            Ok(line) if matches!(line.trim(), "/exit" | "/quit") => break,
            Ok(line) if !line.trim().is_empty() => line,
            Ok(_) | Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(&line)?;
        _ = editor.append_history(&history);
        match chat.take(&line).await {
            Err(error)
                if error
                    .downcast_ref::<io::Error>()
                    .is_some_and(|e| e.kind() == io::ErrorKind::Interrupted) =>
            {
                return Ok(130);
            }
            Err(error) => chat.view.note(Style::Red, &format!("{error:#}")),
            Ok(()) => {}
        }
    }
    chat.agent.close().await;
    chat.view.note(
        Style::Dim,
        &format!("`minidsh --session {}` goes on from here", chat.agent.session().id()),
    );
    Ok(0)
}

impl Chat {
    fn greet(&self) {
        let (id, state) = (self.agent.session().id(), self.agent.session().state());
        let (model, mode) = (
            &state.config().model,
            state.config().policy["permissions"].as_str().unwrap_or_default(),
        );
        self.view.note(
            Style::Dim,
            &format!(
                "session {id} · {} {} · permissions {mode} · /help",
                model.provider, model.name
            ),
        );
        if let Some(last) = state.last_turn() {
            let unfinished = last.end.as_ref().is_none_or(|end| end.reason.is_resumable());
            let said = last.reply.as_ref().map_or("", |reply| &reply.content);
            self.view.note(
                Style::Dim,
                &format!("turn {} ended with: {}", last.number, crate::text::brief(said, 200)),
            );
            if unfinished {
                self.view.note(Style::Yellow, "That turn is unfinished; /resume goes on with it.");
            }
        }
    }

    async fn take(&mut self, line: &str) -> Result<()> {
        let (agent, words) = (self.agent.clone(), Vec::from_iter(line.split_whitespace()));
        let turn = |number: &str| {
            number.parse().map_err(|_| anyhow!("{number:?} is not the number of a turn"))
        };
        let said = match words[..] {
            ["/help"] => HELP.into(),
            ["/usage"] => view::usage(&agent.session().state()),
            ["/tools"] => {
                let specs = agent.context().tools()?.specs(agent.context());
                Vec::from_iter(specs.iter().map(|tool| {
                    format!("{:<12} {}", tool.name, crate::text::brief(&tool.description, 64))
                }))
                .join("\n")
            }
            ["/model", ref names @ ..] => self.model(names).await?,
            ["/resume"] => return self.turn(agent.resume()).await,
            ["/compact"] => {
                if agent.session().state().turn().is_some() {
                    bail!("a turn is open; /resume it first");
                }
                let compacted = keys::during(
                    &agent,
                    &self.view,
                    &mut self.typed,
                    Compaction::compact_now(agent.context()),
                )
                .await?;
                if compacted.transpose()? == Some(true) {
                    return Ok(());
                } else {
                    "nothing was changed".into()
                }
            }
            ["/rewind"] => {
                sessions::turns(&agent.session().records().await?)?
                    + "/rewind N goes back to the end of turn N"
            }
            ["/rewind", number] => rewind::rewind(&agent, turn(number)?).await?.join("\n"),
            ["/fork", ref number @ ..] if number.len() < 2 => {
                return self.fork(number.first().copied().map(turn).transpose()?).await;
            }
            // A path, such as /etc/hosts, is no command.
            [command, ..]
                if command.starts_with('/') && command[1..].chars().all(char::is_alphabetic) =>
            {
                bail!("{line:?} is not a command; /help lists them")
            }
            _ => return self.turn(agent.run(line)).await,
        };
        self.view.note(Style::Plain, &said);
        Ok(())
    }

    async fn turn(
        &mut self,
        begin: impl Future<Output = Result<Outcome, AgentError>>,
    ) -> Result<()> {
        let (agent, view) = (&self.agent, &self.view);
        let mut outcome = keys::during(agent, view, &mut self.typed, begin).await?.transpose()?;
        while matches!(&outcome, Some(Outcome::Suspended(asks)) if !asks.is_empty())
            && self.approvals.answer(agent, view).await?
        {
            outcome =
                keys::during(agent, view, &mut self.typed, agent.advance()).await?.transpose()?;
        }
        match outcome {
            Some(Outcome::Done(_)) | None => {}
            Some(Outcome::Idle) => view.note(Style::Dim, "nothing is owed"),
            Some(other) => view.note(Style::Yellow, &format!("{other} (/resume goes on)")),
        }
        view.note(Style::Dim, &view::usage(&agent.session().state()));
        Ok(())
    }

    async fn model(&mut self, names: &[&str]) -> Result<String> {
        let mut flags = self.app.flags.clone();
        match names {
            [] => {}
            [model] => flags.model = Some((*model).into()),
            [provider, model] => {
                let provider = provider.parse().map_err(|why: String| anyhow!(why))?;
                // Another provider gets nothing of the old one's endpoint.
                (flags.provider, flags.model) = (Some(provider), Some((*model).into()));
                (
                    flags.base_url,
                    flags.header,
                    flags.extra_body,
                    flags.fallback_model,
                    flags.context_window,
                    flags.prices,
                ) = Default::default();
            }
            _ => bail!("use /model NAME, or /model PROVIDER NAME"),
        }
        let layers = Layers::load(&self.app.home, self.agent.context().fs()?.workspace(), &flags)?;
        let options = layers
            .with_session(self.agent.session().state().config().policy.clone(), true)
            .resolve()?;
        self.app.choose_model(&self.agent, &options).await?;
        self.app = App::new(flags, self.app.place.clone())?;
        let model = self.agent.session().state().config().model.clone();
        Ok(format!("the model is {} {}", model.provider, model.name))
    }

    async fn fork(&mut self, turn: Option<u64>) -> Result<()> {
        let id = sessions::fork(&self.app, self.agent.session().id(), turn).await?;
        let fork = self
            .app
            .open(Opening { id: Some(id), ..Opening::default() }, |ctx| self.view.watch(ctx))
            .await?;
        std::mem::replace(&mut self.agent, fork).close().await;
        self.approvals = Approvals::default();
        self.greet();
        Ok(())
    }
}
