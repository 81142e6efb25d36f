//! `run`, `resume`, `approve` and `deny`: one stretch of work, and an exit status.

use crate::app::{App, open_watched, time_limit};
use crate::approval::{Approvals, needs_approval};
use crate::args::Answer;
use crate::exit::{self, NextCommands, Status};
use crate::screen::Style;
use crate::view::View;
use crate::{json, keys, output, signals, summary};
use anyhow::{Result, anyhow};
use futures_util::future::join;
use minidsh::Agent;
use minidsh::agent_api::{AgentError, Input, Outcome};
use minidsh::context::Context;
use minidsh::session_api::{ApprovalDecision, SessionId};
use minidsh_coding::Opening;
use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::Duration;
use tokio::task::coop::unconstrained;

const REDRAW_INTERVAL: Duration = Duration::from_millis(80);

pub(crate) async fn run(app: &App, input: Input) -> Result<Status> {
    let opening = app.chosen_session().await?;
    work(app, opening, async |agent| agent.run(input).await).await
}

pub(crate) async fn resume(app: &App, id: SessionId) -> Result<Status> {
    work(app, Opening::resume(id), async |agent| agent.resume().await).await
}

pub(crate) async fn decide(app: &App, answer: Answer, approved: bool) -> Result<Status> {
    let opening = Opening::resume(answer.id.clone());
    work(app, opening, async |agent| decide_and_advance(agent, answer, approved).await).await
}

async fn decide_and_advance(
    agent: &Agent,
    answer: Answer,
    approved: bool,
) -> Result<Outcome, AgentError> {
    let calls = match answer.call {
        Some(call) => vec![call],
        None => agent.waiting().into_iter().map(|request| request.id).collect(),
    };
    if calls.is_empty() {
        return Err(AgentError::Plugin("nothing in this session waits for an approval".into()));
    }
    for call in calls {
        agent.decide(ApprovalDecision::new(call, approved).reason(answer.reason.clone())).await?;
    }
    agent.advance().await
}

/// Opens the session, does `begin`, asks for approvals if someone is there, and reports the end.
async fn work(
    app: &App,
    opening: Opening,
    begin: impl AsyncFnOnce(&Agent) -> Result<Outcome, AgentError>,
) -> Result<Status> {
    let as_json = app.flags.json;
    let streams_answer = !as_json && io::stdout().is_terminal();
    let view = View::new(streams_answer);
    let watch = |ctx: &Context| {
        view.watch(ctx);
        if as_json {
            json::watch(ctx);
        }
    };
    let agent = open_watched(&view.take_warnings(&app.coding), opening, watch).await?;
    if let Some(limit) = time_limit(&agent) {
        output::limit_patience(limit);
    }

    let mut outcome = attend(&agent, &view, as_json, begin(&agent)).await;
    let mut approvals = Approvals::default();
    while outcome.as_ref().is_ok_and(needs_approval) && keys::can_ask() {
        let is_answered = approvals.ask(&agent, &view).await?;
        if !is_answered {
            break;
        }
        outcome = attend(&agent, &view, as_json, agent.advance()).await;
    }
    agent.close().await;

    let state = agent.session().state();
    if state.config().prices.is_some() && !as_json {
        view.note(Style::Dim, &summary::usage(&state));
    }
    let prints_answer = !as_json && !streams_answer;
    conclude(agent.session().id(), outcome, prints_answer)
}

fn conclude(
    id: &SessionId,
    outcome: Result<Outcome, AgentError>,
    prints_answer: bool,
) -> Result<Status> {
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
    Ok(exit::report_outcome(id, &outcome, &next))
}

/// Runs `work` while keeping the screen fresh, and turns a signal into a cancel.
async fn attend<T>(agent: &Agent, view: &View, as_json: bool, work: impl Future<Output = T>) -> T {
    let chores = join(cancel_when_told(agent, as_json), keep_redrawing(view));
    let output = beside(work, chores).await;
    view.settle();
    output
}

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
    while view.is_live() {
        // A terminal that has stalled would be sent frame after frame.
        output::written().await;
        view.redraw("");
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
