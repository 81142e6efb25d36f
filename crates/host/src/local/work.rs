//! A session's life in the local host: it is opened for a command or a timer, driven until it rests,
//! and closed.
//!
//! Whoever opens a session, logs a command in it or closes it holds its desk. So a command is either
//! seen by the task that drives the session, or starts a new one.

use super::timers::Timers;
use crate::live::{self, Live, keep_summary};
use crate::pause::Pause;
use crate::weak_map::WeakMap;
use crate::{Command, HostError, Limit, Reader};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::{Context, Scope};
use minidsh_session_api::{SessionError, SessionId, SessionQuery, SessionStatus, current_time};
use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How late a deadline may fire. The clock is read again each time, since it may jump.
const TICK: Duration = Duration::from_millis(100);

/// How many sessions' failures are remembered, for those who wait for them later.
const MAX_STALLED: usize = 10_000;

pub(super) type OpenAgent =
    dyn Fn(Context, SessionId) -> BoxFuture<'static, Result<Agent, AgentError>> + Send + Sync;

#[derive(Debug)]
pub(super) struct Limits {
    pub(super) open_agents: usize,
    pub(super) waiting_commands: usize,
    pub(super) queued_inputs: usize,
    pub(super) patience: Duration,
}

/// All that the handles and the tasks of one host share.
pub(super) struct Workshop {
    pub(super) reader: Reader,
    /// Has a permit for each command that may be on its way.
    pub(super) waiting_room: Arc<Semaphore>,
    /// Cancelled when all work is to be dropped.
    pub(super) stopped: CancellationToken,
    /// Cancelled before that, when no new step is to begin.
    draining: CancellationToken,
    scope: Scope,
    open: Box<OpenAgent>,
    limits: Limits,
    /// Has a permit for each agent that may be open.
    seats: Arc<Semaphore>,
    desks: WeakMap<Desk>,
    timers: Timers,
    /// Why work broke off, for each session that has not been taken up since.
    stalled: watch::Sender<HashMap<SessionId, String>>,
    tasks: TaskTracker,
}

type Desk = Mutex<Option<Sitting>>;

/// A session while its agent is open.
struct Sitting {
    agent: Agent,
    live: Arc<Live>,
    /// Whether a command has come since the loop was last started.
    has_news: bool,
    _seat: OwnedSemaphorePermit,
}

impl Workshop {
    pub(super) async fn start(
        scope: Scope,
        open: Box<OpenAgent>,
        limits: Limits,
        needs_sender: bool,
    ) -> Result<Arc<Self>, HostError> {
        let permits = |count: usize| Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)));
        let stopped = CancellationToken::new();
        let workshop = Arc::new(Workshop {
            reader: Reader::new(&scope)?,
            waiting_room: permits(limits.waiting_commands),
            draining: stopped.child_token(),
            stopped,
            seats: permits(limits.open_agents),
            scope,
            open,
            limits,
            desks: WeakMap::new(),
            timers: Timers::default(),
            stalled: watch::Sender::default(),
            tasks: TaskTracker::new(),
        });
        workshop.set_timers_from_store(needs_sender).await?;
        workshop.tasks.spawn(workshop.clone().keep_time());
        Ok(workshop)
    }

    pub(super) async fn shut_down(&self, grace: Duration) {
        self.draining.cancel();
        self.tasks.close();
        _ = timeout(grace, self.tasks.wait()).await;
        self.stopped.cancel();
        self.tasks.wait().await;
    }

    /// Does `work` in a task of its own, so that a caller who hangs up leaves nothing half done.
    pub(super) async fn to_the_end(
        &self,
        work: impl Future<Output = Result<(), HostError>> + Send + 'static,
    ) -> Result<(), HostError> {
        if self.draining.is_cancelled() {
            return Err(HostError::ShuttingDown);
        }
        // It awaits the user's code, which a shutdown must not wait for without end.
        match self.tasks.spawn(self.stopped.clone().run_until_cancelled_owned(work)).await {
            Ok(done) => done.unwrap_or(Err(HostError::ShuttingDown)),
            Err(panic) => Err(HostError::Backend(panic.into())),
        }
    }

    /// Logs a command, and sees to it that the session is driven.
    pub(super) async fn take(
        self: &Arc<Self>,
        id: &SessionId,
        command: &Command,
    ) -> Result<(), HostError> {
        let desk = self.desks.share(id);
        let mut occupant = desk.lock().await;
        if let Some(sitting) = occupant.as_mut() {
            sitting.has_news = true;
            return self.log(&sitting.agent, command).await;
        }

        self.reader.check_takes(id, command).await?;
        let Ok(seat) = timeout(self.limits.patience, self.seat()).await else {
            return Err(HostError::Busy(Limit::OpenAgents));
        };
        let sitting = self.sit_down(id, seat?).await?;
        let logged = self.log(&sitting.agent, command).await;
        // A command that has no effect must not set old work going either.
        if let Err(HostError::Refused(_)) = logged {
            keep_summary(&sitting.agent).await;
            sitting.leave().await;
            return logged;
        }
        self.begin_to_drive(&desk, occupant.insert(sitting)).await;
        logged
    }

    pub(super) async fn delete(&self, id: &SessionId) -> Result<(), HostError> {
        self.reader.check_is_no_subagent(id).await?;
        let desk = self.desks.share(id);
        let mut occupant = desk.lock().await;
        if let Some(sitting) = occupant.take() {
            sitting.leave().await;
        }
        if let Err(error) = minidsh_session::delete(&self.scope, id).await {
            // If it is still there, it may owe the work that was just stopped.
            self.timers.set(id, Some(0));
            return Err(error.into());
        }
        self.timers.set(id, None);
        self.clear_stall(id);
        Ok(())
    }

    /// Waits until no more work will be done on a session, and says why.
    pub(super) async fn broken_off(&self, id: &SessionId) -> HostError {
        let mut stalled = self.stalled.subscribe();
        tokio::select! {
            Ok(all) = stalled.wait_for(|all| all.contains_key(id)) => {
                HostError::stalled(id.as_str(), &all[id])
            }
            () = self.stopped.cancelled() => HostError::ShuttingDown,
        }
    }

    async fn log(&self, agent: &Agent, command: &Command) -> Result<(), HostError> {
        let is_full = agent.session().state().queue().len() >= self.limits.queued_inputs;
        // One that is sent again takes no room.
        if is_full && command.is_input() && agent.status(command.id()).await.is_err() {
            return Err(HostError::Busy(Limit::QueuedInputs));
        }
        command.apply(agent).await
    }

    async fn seat(&self) -> Result<OwnedSemaphorePermit, HostError> {
        match self.draining.run_until_cancelled(self.seats.clone().acquire_owned()).await {
            Some(Ok(seat)) => Ok(seat),
            _ => Err(HostError::ShuttingDown),
        }
    }

    async fn sit_down(
        &self,
        id: &SessionId,
        seat: OwnedSemaphorePermit,
    ) -> Result<Sitting, HostError> {
        let agent = (self.open)(self.scope.context().clone(), id.clone()).await?;
        let live = self.reader.live(id);
        live::attach(&live, &agent);
        self.clear_stall(id);
        Ok(Sitting { agent, live, has_news: false, _seat: seat })
    }

    async fn begin_to_drive(self: &Arc<Self>, desk: &Arc<Desk>, sitting: &Sitting) {
        keep_summary(&sitting.agent).await;
        self.tasks.spawn(self.clone().drive(desk.clone(), sitting.agent.clone()));
    }

    /// Runs the loop until the session rests with no new command, and closes it.
    async fn drive(self: Arc<Self>, desk: Arc<Desk>, agent: Agent) {
        let pause = Pause::install(&agent, self.draining.clone());
        loop {
            let advanced = tokio::select! {
                biased;
                () = self.stopped.cancelled() => Ok(()),
                () = pause.reached() => Ok(()),
                advanced = advance(&agent) => advanced,
            };
            let mut occupant = desk.lock().await;
            // If the session was deleted, the desk is empty by now, or has a new one.
            let is_own =
                |sitting: &&mut Sitting| sitting.agent.context().same_scope(agent.context());
            let Some(sitting) = occupant.as_mut().filter(is_own) else { return };
            let has_news = std::mem::take(&mut sitting.has_news);
            if has_news && advanced.is_ok() && !self.draining.is_cancelled() {
                continue;
            }

            let id = agent.session().id();
            keep_summary(&agent).await;
            match advanced {
                Ok(()) => self.timers.set(id, agent.session().state().deadline()),
                Err(error) => {
                    // Any other failure would only happen again, and might pay for a model call.
                    if matches!(error, AgentError::Session(SessionError::Store { .. })) {
                        self.timers.retry(id, current_time(&self.scope));
                    }
                    self.note_stall(id, &error.into());
                }
            }
            if let Some(sitting) = occupant.take() {
                sitting.leave().await;
            }
            return;
        }
    }

    fn note_stall(&self, id: &SessionId, error: &HostError) {
        tracing::warn!(session = id.as_str(), "work on the session broke off: {error}");
        self.stalled.send_modify(|all| {
            if all.len() == MAX_STALLED {
                all.clear();
            }
            all.insert(id.clone(), error.to_string());
        });
    }

    fn clear_stall(&self, id: &SessionId) {
        // No one waits for a failure to go away, so no one is woken.
        self.stalled.send_if_modified(|all| {
            all.remove(id);
            false
        });
    }
}

/// Timers. Work that was owed at the start is one that is due at once.
impl Workshop {
    async fn set_timers_from_store(&self, needs_sender: bool) -> Result<(), HostError> {
        for status in [SessionStatus::Running, SessionStatus::Suspended] {
            let mut query = SessionQuery::new().with_status(status).with_page_size(usize::MAX);
            query.has_deadline = status == SessionStatus::Suspended;
            loop {
                let page = self.reader.list(query.clone()).await?;
                for summary in page.sessions {
                    // One that cannot be read is taken up, which says why and tries again.
                    if needs_sender
                        && matches!(
                            self.reader.last_command_has_sender(&summary.id).await,
                            Ok(false)
                        )
                    {
                        continue;
                    }
                    let due =
                        if status == SessionStatus::Running { Some(0) } else { summary.deadline };
                    self.timers.set(&summary.id, due);
                }
                let Some(next) = page.next else { break };
                query = query.continued_at(next);
            }
        }
        Ok(())
    }

    async fn keep_time(self: Arc<Self>) {
        while self.draining.run_until_cancelled(sleep(TICK)).await.is_some() {
            while let Some(id) = self.timers.take_due(current_time(&self.scope)) {
                // Waiting here is what keeps a backlog from opening more agents than there are seats.
                let Ok(seat) = self.seat().await else { return };
                let waking = self.clone().wake(id, seat);
                self.tasks.spawn(self.stopped.clone().run_until_cancelled_owned(waking));
            }
        }
    }

    async fn wake(self: Arc<Self>, id: SessionId, seat: OwnedSemaphorePermit) {
        let desk = self.desks.share(&id);
        // Whoever holds the desk may be waiting for this very seat.
        let Ok(mut occupant) = desk.try_lock() else {
            self.timers.set(&id, Some(current_time(&self.scope) + TICK.as_millis() as u64));
            return;
        };
        if let Some(sitting) = occupant.as_mut() {
            sitting.has_news = true;
            return;
        }
        let opened = async {
            self.reader.check_exists(&id).await?;
            self.sit_down(&id, seat).await
        };
        match opened.await {
            Ok(sitting) => self.begin_to_drive(&desk, occupant.insert(sitting)).await,
            Err(HostError::NotFound(_)) => self.timers.set(&id, None),
            Err(error) => {
                self.timers.retry(&id, current_time(&self.scope));
                self.note_stall(&id, &error);
            }
        }
    }
}

impl Sitting {
    async fn leave(self) {
        self.agent.close().await;
        live::detach(&self.live);
    }
}

async fn advance(agent: &Agent) -> Result<(), AgentError> {
    // A handler's panic must not keep the desk and the seat for ever.
    match AssertUnwindSafe(agent.advance()).catch_unwind().await {
        // A model's failure ends its turn and is in the log, like any other end.
        Ok(Ok(_) | Err(AgentError::Model(_))) => Ok(()),
        Ok(Err(error)) => Err(error),
        Err(_) => Err(AgentError::Plugin("a handler panicked".into())),
    }
}
