//! `minidsh worker` and `minidsh submit`: sessions on Temporal.

use crate::assemble::{App, Opening};
use crate::{Usage, config, json, model::Choice, run, text};
use anyhow::{Context as _, Result};
use clap::{ArgGroup, Args, Subcommand, value_parser};
use futures_util::{StreamExt, TryStreamExt};
use minidsh::prelude::*;
use minidsh::session::decode;
use minidsh::session_api::{SessionError, SessionId, State, Store};
use minidsh_temporal::{self as fleet, Client, FleetError, Rest, Ticket, Worker};
use std::io::{self, IsTerminal};
use std::time::Duration;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the sessions of a Temporal task queue, until SIGTERM
    Worker {
        #[command(flatten)]
        queue: Queue,
        /// The most sessions at once
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u16).range(1..))]
        max_sessions: u16,
        /// How long a step may go on after SIGTERM
        #[arg(long, value_name = "SECONDS", default_value_t = 25)]
        grace: u32,
    },
    /// Send a prompt, a decision or a cancel to the workers, and wait for the outcome
    Submit(Submit),
}

#[derive(Args)]
pub(crate) struct Queue {
    /// Temporal's address
    #[arg(long, value_name = "HOST:PORT", env = "TEMPORAL_ADDRESS")]
    #[arg(default_value = "localhost:7233")]
    temporal: String,
    /// The task queue that the workers serve
    #[arg(long, value_name = "NAME", env = "TEMPORAL_TASK_QUEUE", default_value = "minidsh")]
    task_queue: String,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["prompt", "steer", "approve", "deny_call", "cancel", "resume"]))]
pub(crate) struct Submit {
    /// Read from piped input if there is nothing else to send
    prompt: Option<String>,
    /// Show the model this at its next step
    #[arg(long, value_name = "TEXT")]
    steer: Option<String>,
    /// Approve this call
    #[arg(long, value_name = "CALL")]
    approve: Option<String>,
    /// Deny this call
    #[arg(long, value_name = "CALL")]
    deny_call: Option<String>,
    /// Tell the model why it was denied
    #[arg(long, value_name = "TEXT", requires = "deny_call")]
    reason: Option<String>,
    /// Stop the open turn
    #[arg(long)]
    cancel: bool,
    /// Do what the session still owes
    #[arg(long)]
    resume: bool,
    /// A name of your own for this command, which makes it safe to repeat
    #[arg(long, value_name = "ID")]
    id: Option<String>,
    /// Print the session's id, and do not wait
    #[arg(long)]
    detach: bool,
    /// How long a worker may be silent before another takes over
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(1..=3600))]
    takeover: u64,
    #[command(flatten)]
    queue: Queue,
}

pub(crate) async fn run(app: App, command: Command) -> Result<u8> {
    match command {
        Command::Worker { queue, max_sessions, grace } => {
            work(app, queue, max_sessions.into(), Duration::from_secs(grace.into())).await?;
            Ok(0)
        }
        Command::Submit(submit) => submit.run(&app).await.map_err(|error| match error.downcast() {
            Ok(large @ FleetError::TooLarge) => Usage(large.to_string()).into(),
            Ok(other) => other.into(),
            Err(other) => other,
        }),
    }
}

async fn work(app: App, queue: Queue, max_sessions: usize, grace: Duration) -> Result<()> {
    if app.place.session.is_some() || app.place.latest {
        Err(Usage("a worker runs every session of its task queue, not a chosen one".into()))?;
    }
    // Checked now, or the worker would take sessions only to fail them.
    let options = app.layers(&app.folder()?)?.resolve()?;
    Choice::of(&options, &app.home.config)?;
    app.store().await?;
    if !options.store.is_some_and(|store| store.starts_with("postgres")) {
        text::warn(
            "sessions are in files, so a frozen worker keeps them; use --store postgres://…",
        );
    }
    let client = queue.connect().await?;
    text::warn(format_args!("serving {client}"));

    let open = move |id: SessionId| {
        let app = app.clone();
        async move {
            let opening = Opening { id: Some(id.clone()), continued: true, ..Opening::default() };
            app.open(opening, |_| {}).await.map(Into::into).map_err(|error| {
                text::warn(format_args!("session {id}: {error:#}"));
                // The worker goes by the error's kind to decide whether to try again.
                let other = |error: anyhow::Error| AgentError::Plugin(format!("{error:#}").into());
                let session = |error: anyhow::Error| error.downcast().map(AgentError::Session);
                error.downcast().or_else(session).unwrap_or_else(other)
            })
        }
    };
    Ok(Worker::new(&client, open).with_max_sessions(max_sessions).with_grace(grace).run().await?)
}

impl Queue {
    async fn connect(&self) -> Result<Client> {
        let client = Client::connect(&self.temporal).await;
        let client = client.map_err(|e| anyhow::anyhow!("{e}; name the server with --temporal"))?;
        Ok(client.with_task_queue(&self.task_queue))
    }
}

impl Submit {
    async fn run(self, app: &App) -> Result<u8> {
        let flags = config::values(&app.flags);
        let setting = flags.keys().map(String::as_str).find(|key| *key != "store");
        if let Some(flag) = setting.or(app.place.workspace.as_ref().map(|_| "workspace")) {
            Err(Usage(format!("--{flag} is the workers' to set; give it to `minidsh worker`")))?;
        }
        let (command, may_create) = self.command()?;
        let id: SessionId = match app.chosen().await?.id {
            Some(id) => id,
            None if may_create && self.id.is_none() => command.id()[..12].parse()?,
            None => Err(Usage("say which session, with --session".into()))?,
        };
        let command = self.id.iter().fold(command, |command, id| command.with_id(id));
        let command_id = command.id().to_owned();

        // Connected first, so that nothing is sent whose answer could not be read.
        let store = if self.detach { None } else { Some(app.store().await?) };
        let mut json_after = None;
        if let Some(store) = &store {
            let mut records = store.read(&id, 1);
            let exists = match records.next().await {
                // For any other command it is an error, or a mistyped id would become a session.
                Some(Err(SessionError::NotFound(_))) if may_create => false,
                first => first.transpose()?.is_some(),
            };
            if app.place.json {
                let more = records.filter(|record| std::future::ready(record.is_ok())).count();
                json_after = Some(u64::from(exists) + more.await as u64);
            }
        }
        let client = self.queue.connect().await?.with_takeover(Duration::from_secs(self.takeover));
        let ticket = client.send(&id, command).await?;
        let Some(store) = store else {
            text::print(format!("{id}\n"))?;
            return Ok(0);
        };
        text::warn(format_args!("sent to session {id}"));
        let rest = tokio::select! {
            rest = wait(&ticket) => rest?,
            () = run::signalled() => {
                text::warn(format_args!("it goes on; `minidsh submit --session {id} --cancel` stops it"));
                return Ok(130);
            }
        };

        let outcome = outcome(&*store, &id, &command_id, &rest, json_after).await;
        let outcome =
            outcome.with_context(|| format!("cannot read {id}; is --store the workers'?"))?;
        if self.cancel {
            return Ok(0);
        }
        conclude(&id, outcome, app.place.json)
    }

    /// What to send, and whether that can begin a session.
    fn command(&self) -> Result<(fleet::Command, bool)> {
        let command = match self {
            Submit { steer: Some(text), .. } => fleet::Command::steer(text.as_str()),
            Submit { approve: Some(call), .. } => fleet::Command::approve(call),
            Submit { deny_call: Some(call), reason, .. } => {
                fleet::Command::deny(call, reason.clone().unwrap_or_default())
            }
            Submit { cancel: true, .. } => fleet::Command::cancel(),
            Submit { resume: true, .. } => fleet::Command::resume(),
            Submit { prompt, .. } => {
                let prompt = match prompt {
                    None if !io::stdin().is_terminal() => {
                        text::read(io::stdin().lock(), "the piped input", 1 << 20)?
                    }
                    given => given.clone().unwrap_or_default(),
                };
                if prompt.trim().is_empty() {
                    Err(Usage(
                        "there is no prompt; give one as an argument, or pipe it in".into(),
                    ))?;
                }
                return Ok((fleet::Command::prompt(prompt.trim_end()), true));
            }
        };
        Ok((command, false))
    }
}

/// Waits, and meanwhile says what holds the session up.
async fn wait(ticket: &Ticket) -> Result<Rest, FleetError> {
    let explain = async {
        let mut said = None;
        loop {
            tokio::time::sleep(Duration::from_secs(3)).await;
            if let Some(why) = ticket.holdup().await.filter(|why| said.as_ref() != Some(why)) {
                text::warn(format_args!("waiting: {}", said.insert(why)));
            }
        }
    };
    tokio::select! { rest = ticket.wait() => rest, never = explain => never }
}

/// How the turn went that took the input `command`, or else the last turn. Others' turns may follow.
async fn outcome(
    store: &dyn Store,
    id: &SessionId,
    command: &str,
    rest: &Rest,
    json_after: Option<u64>,
) -> Result<Result<Outcome, AgentError>> {
    let (mut state, mut records) = (State::default(), decode(store.read(id, 1), 1));
    let (mut own_turn, mut ended) = (None, None);
    while let Some(record) = records.try_next().await? {
        state.apply(&record)?;
        if json_after.is_some_and(|seq| record.seq > seq) {
            json::line(&serde_json::to_value(&record)?)?;
        }
        let turn = state.last_turn().map(|turn| turn.number);
        let counts = own_turn.is_none() || own_turn == turn;
        match record.event {
            Event::UserMessage(said) if said.input.as_deref() == Some(command) => {
                (own_turn, ended) = (turn, None);
            }
            Event::TurnEnd(_) if counts => ended = Some(Outcome::of(&state)),
            _ => {}
        }
    }
    if state.seq() == 0 {
        Err(SessionError::NotFound(id.to_string()))?;
    }
    let settled = own_turn.is_some() || matches!(rest, Rest::Ended(_));
    Ok(ended.filter(|_| settled).unwrap_or_else(|| Outcome::of(&state)))
}

/// Prints the answer or why there is none, and gives the exit status that `run` would.
fn conclude(id: &SessionId, outcome: Result<Outcome, AgentError>, json: bool) -> Result<u8> {
    let again = format!("minidsh submit --session {id}");
    let outcome = outcome.map_err(|e| anyhow::anyhow!("{e}\n`{again} --resume` tries again"))?;
    if let Some(answer) = run::answer(&outcome).filter(|_| !json) {
        text::print(if io::stdout().is_terminal() { text::plain(&answer) } else { answer })?;
    }
    let decide = format!("`{again}` with `--approve CALL` or `--deny-call CALL`");
    Ok(run::status(id, &outcome, &decide, &format!("`{again} --resume`")))
}
