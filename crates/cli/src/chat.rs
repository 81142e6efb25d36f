//! The chat: read a line, run a turn or a slash command, and read the next.

use crate::app::{App, open_watched};
use crate::approval::{Approvals, needs_a_person};
use crate::exit::{self, Status, usage_error};
use crate::keys::{self, Signalled};
use crate::prompt::{Entered, Prompt};
use crate::question::Questions;
use crate::screen::Style;
use crate::view::View;
use crate::{summary, text};
use anyhow::{Result, bail};
use minidsh::agent_api::{AgentError, Input, Outcome};
use minidsh::compaction::Compaction;
use minidsh::fs_api::FsContext;
use minidsh::session_api::SessionId;
use minidsh::tools_api::ToolsContext;
use minidsh::{Agent, BoxError};
use minidsh_coding::{
    Action, Coding, Commands, Finding, Health, Invocation, Opening, SlashCommand, TurnPrompt,
};
use std::io::{self, IsTerminal};

const END_OF_HELP: &str = "/exit                   leave; so does Ctrl-D
While a turn runs, a line that you type steers it, and Ctrl-C cancels it.";

const LAST_REPLY_COLUMNS: usize = 200;
const SUMMARY_COLUMNS: usize = 100;
const TOOL_DESCRIPTION_COLUMNS: usize = 64;
const TURN_PROMPT_COLUMNS: usize = 70;

pub(crate) async fn chat(app: &App) -> Result<Status> {
    let opening = app.chosen_session().await?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() || app.flags.json {
        // Someone who runs the command for the first time is better told how to name a model.
        if opening.id().is_none() {
            app.coding.check_model()?;
        }
        return Err(usage_error(
            "the chat needs a terminal; for pipes and --json use `minidsh run`",
        ));
    }

    let mut chat = Chat::open(&app.coding, opening).await?;
    chat.greet();
    let mut prompt = Prompt::new(app.coding.home().data_folder().join("history"))?;

    loop {
        let typed = text::plain(&std::mem::take(&mut chat.typed));
        let line = match prompt.read(typed).await? {
            Entered::Line(line) => line,
            Entered::EndOfInput => break,
            Entered::Signal => {
                chat.close().await;
                return Ok(Status::Interrupted);
            }
        };
        match line.trim() {
            "" => continue,
            "/exit" | "/quit" => break,
            _ => {}
        }
        prompt.remember(&line).await?;

        if let Err(error) = chat.handle(&line).await {
            if error.is::<Signalled>() {
                return Ok(Status::Interrupted);
            }
            chat.view.note(Style::Red, &format!("{error:#}"));
        }
    }
    chat.close().await;
    Ok(Status::Done)
}

struct Chat {
    agent: Agent,
    commands: Commands,
    loaded: Vec<Finding>,
    view: View,
    approvals: Approvals,
    /// Typed during a turn, and not sent.
    typed: String,
}

impl Chat {
    async fn open(coding: &Coding, opening: Opening) -> Result<Chat> {
        let view = View::new(true);
        let agent = open_watched(
            &view.take_warnings(coding),
            opening.attended(),
            Questions::Offered,
            |ctx| view.watch(ctx),
        )
        .await?;

        let workspace = agent.context().fs()?.workspace().to_owned();
        let here = view.take_warnings(coding).with_workspace(workspace);
        let mut commands = here.commands();
        commands.add(SlashCommand::new("usage", "tokens, cache hits and the window", show_usage));
        commands.add(SlashCommand::new("tools", "the tools on offer", show_tools));
        // The settings have been warned of once.
        let loaded = here.on_warning(|_| {}).report_set_up();
        Ok(Chat {
            agent,
            commands,
            loaded,
            view,
            approvals: Approvals::default(),
            typed: String::new(),
        })
    }

    async fn close(self) {
        self.agent.close().await;
        let id = self.agent.session().id();
        self.view.note(Style::Dim, &format!("`minidsh --session {id}` goes on from here"));
    }

    fn greet(&self) {
        let id = self.agent.session().id();
        let state = self.agent.session().state();
        let config = state.config();
        let model = format!("{} {}", config.model.provider, config.model.name);
        let mode = config.policy.get("permissions").and_then(|mode| mode.as_str());
        let mode = mode.unwrap_or_default();
        self.view.note(Style::Dim, &format!("session {id} · {model} · permissions {mode} · /help"));
        for finding in self.loaded.iter().filter(|finding| finding.health == Health::Good) {
            let items = text::brief(&finding.text, SUMMARY_COLUMNS);
            self.view.note(Style::Dim, &format!("{}: {items}", finding.topic));
        }

        let Some(turn) = state.last_turn() else { return };
        let reply_text = turn.reply.as_ref().map_or("", |reply| &reply.content);
        let reply_text = text::brief(reply_text, LAST_REPLY_COLUMNS);
        self.view.note(Style::Dim, &format!("turn {} ended with: {reply_text}", turn.number));
        if turn.end.as_ref().is_none_or(|end| end.reason.is_resumable()) {
            self.view.note(Style::Yellow, "That turn is unfinished; /resume goes on with it.");
        }
    }

    async fn handle(&mut self, line: &str) -> Result<()> {
        if line.trim() == "/help" {
            self.view.note(Style::Plain, &self.help());
            return Ok(());
        }
        let agent = self.agent.clone();
        match self.commands.run(&agent, line).await? {
            Action::Prompt(prompt) => self.run_turn(run_to_rest(&agent, prompt)).await?,
            Action::Resume => self.run_turn(agent.resume()).await?,
            Action::Show(text) => self.view.note(Style::Plain, &text),
            Action::ListTurns(turns) => self.view.note(Style::Plain, &turn_list(&turns)),
            Action::Compact => self.compact().await?,
            Action::Switch(id) => self.switch_to(id).await?,
            other => bail!("the chat cannot do this: {other:?}"),
        }
        Ok(())
    }

    fn help(&self) -> String {
        let mut help = String::new();
        for command in self.commands.all() {
            help += &format!(
                "{:<23} {}\n",
                command.usage(),
                text::brief(command.summary(), SUMMARY_COLUMNS)
            );
        }
        help + END_OF_HELP
    }

    /// Does `begin`, and goes on for as long as the user answers approvals.
    async fn run_turn(
        &mut self,
        begin: impl Future<Output = Result<Outcome, AgentError>>,
    ) -> Result<()> {
        let agent = self.agent.clone();
        let mut outcome = self.with_keys(begin).await?;
        while outcome.is_some() && needs_a_person(&agent) {
            let is_answered = self.approvals.ask(&agent, &self.view).await?;
            if !is_answered {
                break;
            }
            outcome = self.with_keys(agent.advance()).await?;
        }

        match outcome {
            Some(Outcome::Done(_)) | None => {}
            Some(Outcome::Idle) => self.view.note(Style::Dim, "nothing is owed"),
            Some(other) => {
                let cause = exit::cause_of_stop(&agent.session().state());
                let why = cause.unwrap_or_else(|| format!("{other} (/resume goes on)"));
                self.view.note(Style::Yellow, &why);
            }
        }
        self.view.note(Style::Dim, &summary::usage(&agent.session().state()));
        Ok(())
    }

    async fn compact(&mut self) -> Result<()> {
        let ctx = self.agent.context().clone();
        let is_shorter = self.with_keys(Compaction::compact_now(&ctx)).await?;
        // A compaction that worked is in the log, and the view has shown it.
        if is_shorter != Some(true) {
            self.view.note(Style::Plain, "nothing was changed");
        }
        Ok(())
    }

    async fn switch_to(&mut self, id: SessionId) -> Result<()> {
        // The agent's own, which has what `/model` has changed.
        let coding = Coding::of(&self.agent)?;
        let next =
            open_watched(&coding, Opening::session(id).attended(), Questions::Offered, |ctx| {
                self.view.watch(ctx)
            })
            .await?;
        let previous = std::mem::replace(&mut self.agent, next);
        previous.close().await;
        self.approvals = Approvals::default();
        self.greet();
        Ok(())
    }

    /// Runs `work` while the keyboard steers or cancels. Gives `None` if the user gave it up.
    async fn with_keys<T>(
        &mut self,
        work: impl Future<Output = Result<T, AgentError>>,
    ) -> Result<Option<T>> {
        let finished = keys::during(&self.agent, &self.view, &mut self.typed, work).await?;
        Ok(finished.transpose()?)
    }
}

async fn show_usage(call: Invocation) -> Result<Action, BoxError> {
    Ok(Action::Show(summary::usage(&call.agent.session().state())))
}

async fn show_tools(call: Invocation) -> Result<Action, BoxError> {
    let ctx = call.agent.context();
    let mut lines = Vec::new();
    for tool in ctx.tools()?.specs(ctx).iter() {
        let description = text::brief(&tool.description, TOOL_DESCRIPTION_COLUMNS);
        lines.push(format!("{:<12} {description}", tool.name));
    }
    Ok(Action::Show(lines.join("\n")))
}

/// Runs `prompt`, and gives the last turn's outcome. Steering that comes too late gets a turn of its
/// own, and the user must be asked about its approvals too.
async fn run_to_rest(agent: &Agent, prompt: impl Into<Input>) -> Result<Outcome, AgentError> {
    agent.run(prompt).await?;
    Outcome::of(&agent.session().state())
}

fn turn_list(turns: &[TurnPrompt]) -> String {
    let mut list = String::new();
    for turn in turns {
        list +=
            &format!("{:>3}  {}\n", turn.number, text::brief(&turn.prompt, TURN_PROMPT_COLUMNS));
    }
    list + "/rewind N goes back to the end of turn N"
}
