//! `run`, `resume`, `approve`, `deny` and `answer`: one stretch of work, and an exit status.

use crate::app::{App, open_watched, time_limit};
use crate::approval::{Approvals, needs_a_person};
use crate::args::{Answer, OutputForm};
use crate::exit::{self, NextCommands, Status, usage_error};
use crate::question::{self, Questions};
use crate::view::View;
use crate::{answer, input, json, keys, output, signals, text};
use anyhow::{Result, anyhow};
use futures_util::future::join;
use minidsh::Agent;
use minidsh::agent_api::{AgentError, Input, Outcome};
use minidsh::context::Context;
use minidsh::session_api::{ApprovalDecision, SessionId};
use minidsh_chat::parts::{cause_of_stop, style, usage};
use minidsh_coding::Opening;
use serde_json::Value;
use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::{Duration, Instant};
use tokio::task::coop::unconstrained;

const MAX_ANSWER_BYTES: u64 = 128 << 10;
const REDRAW_INTERVAL: Duration = Duration::from_millis(80);

pub(crate) async fn run(
    app: &App,
    input: Input,
    ask_user: bool,
    form: OutputForm,
) -> Result<Status> {
    let opening = app.chosen_session().await?;
    let questions =
        if ask_user || keys::can_ask() { Questions::Offered } else { Questions::Withheld };
    work(app, opening, questions, form, async |agent| agent.run(input).await).await
}

pub(crate) async fn resume(app: &App, id: Option<SessionId>, form: OutputForm) -> Result<Status> {
    let id = app.named_session(id).await?;
    go_on(app, id, form, async |agent| agent.resume().await).await
}

pub(crate) async fn decide(
    app: &App,
    answer: Answer,
    approved: bool,
    edited_args: Option<Value>,
) -> Result<Status> {
    let id = app.named_session(answer.id.clone()).await?;
    go_on(app, id, answer.output.form(), async |agent| {
        log_decisions(agent, answer, approved, edited_args).await?;
        agent.advance().await
    })
    .await
}

pub(crate) async fn answer(
    app: &App,
    mut id: Option<String>,
    mut text: Option<String>,
    call: Option<String>,
    form: OutputForm,
) -> Result<Status> {
    // After `--continue`, the only word is the answer.
    if app.flags.latest && text.is_none() {
        text = id.take();
    }
    let id = match id {
        Some(id) => Some(id.parse::<SessionId>().map_err(|error| usage_error(error.to_string()))?),
        None => None,
    };
    let id = app.named_session(id).await?;
    let text = match text {
        // The terminal is asked when the turn turns out to wait.
        None if keys::can_ask() => None,
        None => Some(input::read_piped(MAX_ANSWER_BYTES)?),
        given => given,
    };
    if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Err(usage_error(format!("the answer is empty; use `minidsh answer {id} TEXT`")));
    }
    go_on(app, id, form, async |agent| {
        deliver_answer(agent, text, call).await?;
        agent.advance().await
    })
    .await
}

async fn log_decisions(
    agent: &Agent,
    answer: Answer,
    approved: bool,
    edited_args: Option<Value>,
) -> Result<(), AgentError> {
    let calls = match answer.call {
        Some(call) => vec![call],
        None => agent.waiting().into_iter().map(|request| request.id).collect(),
    };
    if calls.is_empty() {
        return Err(mistake("nothing in this session waits for an approval"));
    }
    if calls.len() > 1 && edited_args.is_some() {
        return Err(mistake(format!("say with --call which to edit: {}", calls.join(", "))));
    }
    for call in calls {
        let decision = ApprovalDecision::new(call, approved).reason(answer.reason.clone());
        match &edited_args {
            Some(args) => agent.decide_edited(decision, args.clone()).await?,
            None => agent.decide(decision).await?,
        }
    }
    Ok(())
}

async fn deliver_answer(
    agent: &Agent,
    text: Option<String>,
    call: Option<String>,
) -> Result<(), AgentError> {
    let awaited = agent.awaited();
    let mut open = question::open_in(&awaited);
    if let Some(call) = call {
        open.retain(|(id, _)| *id == call);
        if open.is_empty() {
            return Err(AgentError::NotAwaited(call));
        }
    }
    match (open.as_slice(), text) {
        ([], _) => Err(mistake("nothing in this session waits for an answer")),
        (_, None) => Ok(()),
        ([(id, asked)], Some(text)) => agent.deliver(id, question::interpret(asked, &text)).await,
        (several, Some(_)) => {
            let ids: Vec<&str> = several.iter().map(|(id, _)| *id).collect();
            Err(mistake(format!("say with --call which to answer: {}", ids.join(", "))))
        }
    }
}

fn mistake(why: impl Into<String>) -> AgentError {
    AgentError::Plugin(why.into().into())
}

/// Does `begin` in a session that exists, under its own settings.
async fn go_on(
    app: &App,
    id: SessionId,
    form: OutputForm,
    begin: impl AsyncFnOnce(&Agent) -> Result<Outcome, AgentError>,
) -> Result<Status> {
    work(app, Opening::resume(id), Questions::AsBefore, form, begin).await
}

/// Opens the session, does `begin`, asks for approvals if someone is there, and reports the end.
async fn work(
    app: &App,
    opening: Opening,
    questions: Questions,
    form: OutputForm,
    begin: impl AsyncFnOnce(&Agent) -> Result<Outcome, AgentError>,
) -> Result<Status> {
    let as_json = app.flags.json;
    let wants_text = !as_json && form == OutputForm::Text;
    let streams_answer = wants_text && io::stdout().is_terminal();
    let view = View::new(streams_answer);
    let watch = |ctx: &Context| {
        view.watch(ctx);
        if as_json {
            json::watch(ctx);
        }
    };
    let agent = open_watched(&view.take_warnings(&app.coding), opening, questions, watch).await?;
    if let Some(limit) = time_limit(&agent) {
        output::limit_patience(limit);
    }

    let mut outcome = attend(&agent, &view, as_json, begin(&agent)).await;
    let mut approvals = Approvals::default();
    while outcome.is_ok() && needs_a_person(&agent) && keys::can_ask() {
        let is_answered = approvals.ask(&agent, &view).await?;
        if !is_answered {
            break;
        }
        outcome = attend(&agent, &view, as_json, agent.advance()).await;
    }
    agent.close().await;

    let state = agent.session().state();
    if state.config().prices.is_some() && !as_json {
        view.note(style::DIM, &usage(&state));
    }
    let outcome = outcome.map(|outcome| answer::bare(&agent, outcome));
    if form == OutputForm::Json {
        json::print_line(&answer::summary(&agent, &outcome));
    }
    let prints_answer = wants_text && !streams_answer;
    conclude(&agent, outcome, prints_answer)
}

fn conclude(
    agent: &Agent,
    outcome: Result<Outcome, AgentError>,
    prints_answer: bool,
) -> Result<Status> {
    let id = agent.session().id();
    let next = NextCommands {
        decide: format!("`minidsh approve {id}` or `minidsh deny {id}`"),
        resume: format!("`minidsh resume {id}`"),
    };
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(AgentError::Model(error)) => {
            return Err(anyhow!("{error}\n{} tries again", next.resume));
        }
        Err(other) => return Err(other.into()),
    };
    if prints_answer && let Some(answer) = exit::answer_of(&outcome) {
        output::print(answer);
    }
    if let Outcome::Suspended(approvals) = &outcome {
        let has_questions = report_questions(agent);
        // With no approval to advise on, all has been said.
        if has_questions && approvals.is_empty() {
            return Ok(Status::WaitingForApproval);
        }
    }
    let cause = cause_of_stop(&agent.session().state());
    Ok(exit::report_outcome(id, &outcome, cause, &next))
}

/// Shows each question that waits, and how to answer it. Gives false if there is none.
fn report_questions(agent: &Agent) -> bool {
    let session = agent.session().id();
    let awaited = agent.awaited();
    let open = question::open_in(&awaited);
    for (id, asked) in &open {
        let mut lines =
            vec![format!("session {session}: waiting for an answer to {id}: {}", asked.text)];
        lines.extend(question::numbered_choices(asked));
        lines.push(format!("`minidsh answer {session} TEXT` goes on"));
        text::warn(lines.join("\n"));
    }
    !open.is_empty()
}

/// Runs `work` while keeping the screen fresh, and turns a signal into a cancel.
async fn attend<T>(agent: &Agent, view: &View, as_json: bool, work: impl Future<Output = T>) -> T {
    let chores = join(cancel_when_told(agent, as_json), keep_redrawing(view));
    let output = beside(work, chores).await;
    view.settle();
    output
}

/// Runs `chores` while `work` runs, and drops them when that ends.
async fn beside<T>(work: impl Future<Output = T>, chores: impl Future) -> T {
    let mut work = pin!(work);
    tokio::select! {
        biased;
        output = &mut work => output,
        // Busy work, such as a search, uses up the task's budget each time, and would starve them.
        _ = unconstrained(chores) => work.await,
    }
}

async fn keep_redrawing(view: &View) {
    let began = Instant::now();
    while view.is_live() {
        // A terminal that has stalled would be sent frame after frame.
        output::written().await;
        view.redraw(began);
        tokio::time::sleep(REDRAW_INTERVAL).await;
    }
}

/// Cancels the turn at a signal, or when its JSON events can no longer be written.
async fn cancel_when_told(agent: &Agent, as_json: bool) {
    tokio::select! {
        () = signals::stop_requested() => {}
        () = output::failed(), if as_json => {}
    }
    // If the log cannot be written, the work fails too, and reports it.
    _ = agent.interrupt().await;
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[tokio::test]
    async fn chores_are_done_beside_work_that_never_waits() {
        let is_done = Cell::new(false);
        let chores = async {
            tokio::task::coop::consume_budget().await;
            is_done.set(true);
        };
        let work = async {
            for _ in 0..10_000 {
                tokio::task::coop::consume_budget().await;
            }
            is_done.get()
        };
        assert!(beside(work, chores).await);
    }
}
