//! Does what `next` says, and appends what happened.

use crate::{Action, next};
use async_trait::async_trait;
use minidsh_agent_api::{AgentError, AgentLoop, Outcome};
use minidsh_context::{Context, Mounted, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_session_api::{EndReason, Event, Record, Session, SessionContext, State, TurnCancel};
use minidsh_tools_api::ToolsContext;
use std::{pin::pin, sync::Arc, time::Duration};
use tokio::{sync::Notify, time::Instant};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

/// The usual [`AgentLoop`]. Mounting it provides it.
///
/// It needs an [`Llm`](minidsh_llm_api::Llm), and uses a prompt and tools if there are any.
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
        let mut driver = Driver::new(ctx)?;
        loop {
            let state = driver.session.state();
            let span = driver.follow(&state);
            match next(&state) {
                Action::Record(batch) => driver.record(&state, batch).await?,
                Action::CallModel => driver.call_model().instrument(span).await?,
                Action::Mend(error) => driver.mend(&error).instrument(span).await?,
                Action::RunTools => driver.run_tools().instrument(span).await?,
                Action::Suspend => {
                    return driver.session.sync().await.map(|()| Outcome::of(&state))?;
                }
                Action::Idle => return Outcome::of(&state),
            }
        }
    }
}

pub(crate) struct Driver {
    pub(crate) ctx: Context,
    pub(crate) session: Arc<dyn Session>,
    cancel_logged: Arc<Notify>,
    observer: Mounted,
    /// The open turn's span, and when this driver took the turn up.
    turn: Option<(Span, Instant)>,
    step: Option<Span>,
}

impl Driver {
    fn new(ctx: &Context) -> Result<Self, AgentError> {
        let (session, cancel_logged, observer) =
            (ctx.session()?, Arc::new(Notify::new()), ctx.group());
        let notify = cancel_logged.clone();
        observer.context().on(move |record: &Record, _| {
            if matches!(record.event, Event::TurnCancel(_)) {
                notify.notify_one();
            }
        });
        Ok(Driver { ctx: ctx.clone(), session, cancel_logged, observer, turn: None, step: None })
    }

    /// Opens and closes spans as the log opens and closes turns and steps. Returns the step's.
    fn follow(&mut self, state: &State) -> Span {
        let (step, turn) = (self.step.take().filter(|_| state.step().is_some()), self.turn.take());
        let Some(open) = state.turn() else { return Span::none() };
        let (turn, _) = self.turn.insert(turn.unwrap_or_else(|| {
            let span = tracing::info_span!(
                "invoke_agent",
                gen_ai.operation.name = "invoke_agent",
                gen_ai.conversation.id = self.session.id().as_str(),
                turn = open.number,
            );
            (span, Instant::now())
        }));
        let begin = || {
            state
                .step()
                .map(|_| tracing::info_span!(parent: &*turn, "step", step = open.spent.steps))
        };
        self.step = step.or_else(begin);
        self.step.clone().unwrap_or_else(Span::none)
    }

    /// Appends `batch` unless input or a cancel has come in since `next` chose it.
    async fn record(&self, chosen_in: &State, batch: Vec<Event>) -> Result<(), AgentError> {
        Ok(self
            .session
            .append_with(|now| if now.seq() == chosen_in.seq() { batch } else { Vec::new() })
            .await?)
    }

    async fn run_tools(&self) -> Result<(), AgentError> {
        let (tools, stop) = (self.ctx.tools()?, CancellationToken::new());
        let mut running = pin!(tools.advance(&self.ctx, &self.session, stop.clone()));
        if let Some(done) = self.unless_cancelled(&mut running).await? {
            return Ok(done?);
        }
        // Told rather than dropped, so that tools can hand in what they have.
        stop.cancel();
        Ok(running.await?)
    }

    /// Does `work`, or gives none as soon as a cancel is logged.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>, AgentError> {
        tokio::select! {
            biased;
            cancelled = self.cancelled() => cancelled.map(|()| None),
            done = work => Ok(Some(done)),
        }
    }

    /// Waits for a cancel in the log, and puts one there when the turn's time is up.
    async fn cancelled(&self) -> Result<(), AgentError> {
        while self.session.state().cancel().is_none() {
            let limit = self.session.state().config().limits.time_ms.map(Duration::from_millis);
            let left = limit
                .zip(self.turn.as_ref())
                .map(|(limit, (_, began))| limit.saturating_sub(began.elapsed()));
            match left {
                Some(Duration::ZERO) => {
                    self.session.append(TurnCancel::new("agent-loop", EndReason::TimeLimit)).await?
                }
                Some(left) => _ = tokio::time::timeout(left, self.cancel_logged.notified()).await,
                None => self.cancel_logged.notified().await,
            }
        }
        Ok(())
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.observer.unmount();
    }
}
