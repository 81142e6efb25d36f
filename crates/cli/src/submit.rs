//! `minidsh submit`: sends a command to the workers, and reads its outcome from the store.

use crate::app::App;
use crate::exit::{self, NextCommands, Status, usage_error};
use crate::fleet::Submit;
use crate::{input, json, output, signals, text};
use anyhow::{Context as _, Result, anyhow};
use futures_util::{StreamExt, TryStreamExt};
use minidsh::agent_api::{AgentError, Outcome};
use minidsh::session::decode;
use minidsh::session_api::{Event, SessionError, SessionId, State, Store};
use minidsh_temporal::{Command, FleetError, Rest, Ticket};
use std::convert::Infallible;
use std::io::{self, IsTerminal};
use std::time::Duration;

const MAX_PIPED_BYTES: u64 = 1 << 20;
/// A new session's id is this much of the random id of its first command.
const SESSION_ID_LENGTH: usize = 12;
const HOLDUP_INTERVAL: Duration = Duration::from_secs(3);

/// A command, and the session that it is for.
struct Submission {
    session: SessionId,
    command: Command,
    /// Only a prompt may begin a session, or a mistyped id would become one.
    may_create: bool,
}

pub(crate) async fn submit(app: &App, arguments: Submit) -> Result<Status> {
    refuse_settings(app)?;
    let submission = prepare(app, &arguments).await?;
    let id = submission.session.clone();
    if arguments.detach {
        send(&arguments, submission).await?;
        output::print(format!("{id}\n"));
        return Ok(Status::Done);
    }

    // Connected first, so that nothing is sent whose answer could not be read.
    let store = app.coding.store().await?;
    let json_after = look_at_log(&*store, &submission, app.flags.json).await?;
    let command_id = submission.command.id().to_owned();
    let ticket = send(&arguments, submission).await?;
    text::warn(format_args!("sent to session {id}"));

    let rest = tokio::select! {
        rest = ticket.wait() => rest.map_err(fleet_error)?,
        never = explain_holdups(&ticket) => match never {},
        () = signals::stop_requested() => {
            let cancel = format!("minidsh submit --session {id} --cancel");
            text::warn(format_args!("it goes on; `{cancel}` stops it"));
            return Ok(Status::Interrupted);
        }
    };

    let outcome = read_outcome(&*store, &id, &command_id, &rest, json_after).await;
    let outcome = outcome.with_context(|| format!("cannot read {id}; is --store the workers'?"))?;
    if arguments.cancel {
        return Ok(Status::Done);
    }
    conclude(&id, outcome, app.flags.json)
}

/// Only the store is the sender's to name. Any other setting would be ignored without a word.
pub(crate) fn refuse_settings(app: &App) -> Result<()> {
    let mut flags = app.coding.given_settings().keys();
    flags.retain(|key| key != "store");
    if app.flags.workspace.is_some() {
        flags.push("workspace".to_owned());
    }
    match flags.first() {
        Some(flag) => Err(usage_error(format!(
            "--{flag} is the workers' to set; give it to `minidsh worker`"
        ))),
        None => Ok(()),
    }
}

async fn prepare(app: &App, arguments: &Submit) -> Result<Submission> {
    let other_command = command_other_than_a_prompt(arguments);
    let may_create = other_command.is_none();
    let mut command = match other_command {
        Some(command) => command,
        None => prompt_command(arguments)?,
    };

    let opening = app.chosen_session().await?;
    let session: SessionId = match opening.id() {
        Some(id) => id.clone(),
        // With an id of the caller's own, a repeat must find the same session.
        None if may_create && arguments.id.is_none() => {
            command.id()[..SESSION_ID_LENGTH].parse()?
        }
        None => return Err(usage_error("say which session, with --session")),
    };
    if let Some(id) = &arguments.id {
        command = command.with_id(id);
    }
    Ok(Submission { session, command, may_create })
}

fn command_other_than_a_prompt(arguments: &Submit) -> Option<Command> {
    if let Some(text) = &arguments.steer {
        Some(Command::steer(text.as_str()))
    } else if let Some(call) = &arguments.approve {
        Some(Command::approve(call))
    } else if let Some(call) = &arguments.deny_call {
        Some(Command::deny(call, arguments.reason.clone().unwrap_or_default()))
    } else if arguments.cancel {
        Some(Command::cancel())
    } else if arguments.resume {
        Some(Command::resume())
    } else {
        None
    }
}

fn prompt_command(arguments: &Submit) -> Result<Command> {
    let prompt = match &arguments.prompt {
        Some(prompt) => prompt.clone(),
        None if io::stdin().is_terminal() => String::new(),
        None => input::read_piped(MAX_PIPED_BYTES)?,
    };
    if prompt.trim().is_empty() {
        return Err(usage_error(input::NO_PROMPT));
    }
    Ok(Command::prompt(prompt.trim_end()))
}

/// Checks that the session exists, if it must. For `--json`, also gives how many records it has,
/// since only later ones are printed.
async fn look_at_log(
    store: &dyn Store,
    submission: &Submission,
    as_json: bool,
) -> Result<Option<u64>> {
    let mut records = store.read(&submission.session, 1);
    let mut count = match records.next().await {
        Some(Ok(_)) => 1,
        None => 0,
        Some(Err(SessionError::NotFound(_))) if submission.may_create => 0,
        Some(Err(error)) => return Err(error.into()),
    };
    if !as_json {
        return Ok(None);
    }
    while let Some(record) = records.next().await {
        if record.is_ok() {
            count += 1;
        }
    }
    Ok(Some(count))
}

async fn send(arguments: &Submit, submission: Submission) -> Result<Ticket> {
    let client = arguments.queue.connect().await?;
    let client = client.with_takeover(Duration::from_secs(arguments.takeover));
    client.send(&submission.session, submission.command).await.map_err(fleet_error)
}

fn fleet_error(error: FleetError) -> anyhow::Error {
    match error {
        FleetError::TooLarge => usage_error(error.to_string()),
        other => other.into(),
    }
}

/// Says what holds the session up, whenever that changes.
async fn explain_holdups(ticket: &Ticket) -> Infallible {
    let mut last_reason = None;
    loop {
        tokio::time::sleep(HOLDUP_INTERVAL).await;
        if let Some(reason) = ticket.holdup().await
            && last_reason.as_ref() != Some(&reason)
        {
            text::warn(format_args!("waiting: {reason}"));
            last_reason = Some(reason);
        }
    }
}

/// How the turn went that took the input `command_id`, or else the last turn. Others' turns may
/// follow it in the log. Prints the records after `json_after` on the way.
///
/// The outer error says that the log cannot be read, and the inner one that the turn failed.
async fn read_outcome(
    store: &dyn Store,
    id: &SessionId,
    command_id: &str,
    rest: &Rest,
    json_after: Option<u64>,
) -> Result<Result<Outcome, AgentError>> {
    let mut state = State::default();
    let mut own_turn = None;
    let mut at_end_of_turn = None;
    let mut records = decode(store.read(id, 1), 1);
    while let Some(record) = records.try_next().await? {
        state.apply(&record)?;
        if json_after.is_some_and(|seq| record.seq > seq) {
            json::print_line(&serde_json::to_value(&record)?);
        }
        let turn = state.last_turn().map(|turn| turn.number);
        match record.event {
            Event::UserMessage(message) if message.input.as_deref() == Some(command_id) => {
                own_turn = turn;
                at_end_of_turn = None;
            }
            Event::TurnEnd(_) if own_turn.is_none() || own_turn == turn => {
                at_end_of_turn = Some(Outcome::of(&state));
            }
            _ => {}
        }
    }
    if state.seq() == 0 {
        return Err(SessionError::NotFound(id.to_string()).into());
    }

    // Otherwise the turn that ended is an earlier one, and the one that matters is still open.
    let is_the_right_turn = own_turn.is_some() || matches!(rest, Rest::Ended(_));
    match at_end_of_turn {
        Some(outcome) if is_the_right_turn => Ok(outcome),
        _ => Ok(Outcome::of(&state)),
    }
}

/// Prints the answer or why there is none, and gives the exit status that `run` would.
fn conclude(id: &SessionId, outcome: Result<Outcome, AgentError>, as_json: bool) -> Result<Status> {
    let again = format!("minidsh submit --session {id}");
    let next = NextCommands {
        decide: format!("`{again}` with `--approve CALL` or `--deny-call CALL`"),
        resume: format!("`{again} --resume`"),
    };
    let outcome = outcome.map_err(|error| anyhow!("{error}\n{} tries again", next.resume))?;
    if !as_json && let Some(answer) = exit::answer_of(&outcome) {
        text::print_answer(&answer);
    }
    Ok(exit::report_outcome(id, &outcome, None, &next))
}
