//! Does what `next` says, and appends what happened.

use crate::batched_steps::session_for_tools;
use crate::cancel::CancelWatch;
use crate::next::{Action, limit_reached, next};
use crate::request;
use crate::spans::Spans;
use async_trait::async_trait;
use minidsh_agent_api::{
    AgentError, AgentLoop, BeforeDone, BeforeTurnEnd, Ending, Outcome, RequestFailed,
};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::ModelError;
use minidsh_session_api::{EndReason, Event, Session, SessionContext, State, StepEnd, TurnEnd};
use minidsh_tools_api::ToolsContext;
use std::pin::pin;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

/// The usual [`AgentLoop`]. Mounting it provides it.
///
/// It needs an [`Llm`](minidsh_llm_api::Llm), and uses a prompt and tools if there are any. It
/// emits each [`Delta`](minidsh_llm_api::Delta) of a reply as an event in the agent's context.
///
/// Each turn has a `tracing` span called `invoke_agent`, and each step one called `step` within it.
#[derive(Debug, Clone, Copy)]
pub struct LogLoop;

impl Plugin for LogLoop {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn AgentLoop>(Arc::new(self));
    }
}

#[async_trait]
impl AgentLoop for LogLoop {
    async fn advance(&self, ctx: &Context) -> Result<Outcome, AgentError> {
        drive(ctx, Until::Rest).await
    }

    async fn advance_turn(&self, ctx: &Context) -> Result<Outcome, AgentError> {
        drive(ctx, Until::EndOfTurn).await
    }
}

/// How far to go, if nothing suspends the turn before.
#[derive(PartialEq)]
enum Until {
    Rest,
    EndOfTurn,
}

async fn drive(ctx: &Context, until: Until) -> Result<Outcome, AgentError> {
    let session = ctx.session()?;
    let mut cancel = CancelWatch::new(ctx, session.clone());
    let mut spans = Spans::default();
    let mut has_seen_a_turn = false;
    loop {
        let state = session.state();
        cancel.follow(&state);
        let span = spans.follow(session.id(), &state);
        if state.turn().is_some() {
            has_seen_a_turn = true;
        } else if has_seen_a_turn && until == Until::EndOfTurn {
            return Outcome::of(&state);
        }

        match next(&state) {
            Action::Record(batch) if ends_as_done(&batch) => {
                finish(ctx, &session, &cancel, &state).instrument(span).await?;
            }
            Action::Record(batch) if matches!(batch.last(), Some(Event::TurnEnd(_))) => {
                end_turn(ctx, &session, batch).instrument(span).await?;
            }
            Action::Record(batch) => record(&session, &state, batch).await?,
            Action::CallModel => {
                request::call_model(ctx, &session, &cancel).instrument(span).await?;
            }
            Action::Mend(error) => mend(ctx, &session, &cancel, &error).instrument(span).await?,
            Action::RunTools => run_tools(ctx, &session, &cancel).instrument(span).await?,
            Action::Suspend => {
                // The wait may be long, and the caller will tell people of it.
                session.sync().await?;
                return Outcome::of(&state);
            }
            // The end of a turn is synced as it is appended.
            Action::Idle => return Outcome::of(&state),
        }
    }
}

/// Appends `batch`, unless input or a cancel has come in since `next` chose it. The loop then
/// chooses again.
async fn record(
    session: &Arc<dyn Session>,
    chosen_in: &State,
    batch: Vec<Event>,
) -> Result<(), AgentError> {
    let unless_stale =
        |current: &State| if current.seq() == chosen_in.seq() { batch } else { Vec::new() };
    session.append_with(unless_stale).await?;
    Ok(())
}

fn ends_as_done(batch: &[Event]) -> bool {
    matches!(batch, [Event::TurnEnd(end)] if end.reason == EndReason::Done)
}

/// Offers the end of the turn to the handlers, and ends it unless the log then says otherwise.
async fn finish(
    ctx: &Context,
    session: &Arc<dyn Session>,
    cancel: &CancelWatch,
    state: &State,
) -> Result<(), AgentError> {
    if let Some(turn) = state.turn() {
        let can_go_on = limit_reached(&state.config().limits, &turn.spent).is_none();
        let ending = Ending::new(turn.clone(), can_go_on);
        let handlers = ctx.waterfall(BeforeDone, ending, async |_| Ok(()));
        cancel.unless_cancelled_meanwhile(handlers).await?.transpose()?;
    }
    match next(&session.state()) {
        Action::Record(batch) if ends_as_done(&batch) => end_turn(ctx, session, batch).await,
        _ => Ok(()),
    }
}

/// Appends a `batch` that ends the turn, with the handlers' notes, unless the log then says otherwise.
async fn end_turn(
    ctx: &Context,
    session: &Arc<dyn Session>,
    batch: Vec<Event>,
) -> Result<(), AgentError> {
    let noted = with_notes(ctx, batch.clone()).await?;
    let if_still_due =
        |current: &State| if next(current) == Action::Record(batch) { noted } else { Vec::new() };
    session.append_with(if_still_due).await?;
    Ok(())
}

/// Offers the end of the turn to the handlers, if `batch` has one.
async fn with_notes(ctx: &Context, mut batch: Vec<Event>) -> Result<Vec<Event>, AgentError> {
    if let Some(Event::TurnEnd(end)) = batch.last_mut() {
        end.notes = ctx.waterfall(BeforeTurnEnd, end.clone(), async |end| Ok(end)).await?.notes;
    }
    Ok(batch)
}

/// Offers a failed request to the handlers. Ends the step, and the turn too if none mends it.
async fn mend(
    ctx: &Context,
    session: &Arc<dyn Session>,
    cancel: &CancelWatch,
    error: &ModelError,
) -> Result<(), AgentError> {
    let handlers = ctx.waterfall(RequestFailed, error.clone(), async |error| Err(error.into()));
    let mut batch = vec![StepEnd::new().into()];
    match cancel.unless_cancelled(handlers).await? {
        // Mended or cancelled. Either way `next` says what follows.
        Some(Ok(())) | None => {}
        Some(Err(AgentError::Model(error))) => {
            batch.push(TurnEnd::new(EndReason::Error).error(error).into());
        }
        Some(Err(other)) => return Err(other),
    }
    session.append_all(with_notes(ctx, batch).await?).await?;
    Ok(())
}

/// Has the tool pipeline take the step's calls as far as they can go. It logs them itself.
async fn run_tools(
    ctx: &Context,
    session: &Arc<dyn Session>,
    cancel: &CancelWatch,
) -> Result<(), AgentError> {
    let tools = ctx.tools()?;
    let stop = CancellationToken::new();
    let session = session_for_tools(ctx, session);
    let mut running = pin!(tools.advance(ctx, &session, stop.clone()));
    match cancel.unless_cancelled(&mut running).await? {
        Some(finished) => finished?,
        None => {
            // Told rather than dropped, so that tools can hand in what they have.
            stop.cancel();
            running.await?;
        }
    }
    Ok(())
}
