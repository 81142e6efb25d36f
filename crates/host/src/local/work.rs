//! A session's life in the local host: it is opened for a command or a timer, driven until it rests,
//! and closed.
//!
//! Each session has a *slot*: a mutex around its agent, which is empty while the session is closed.
//! Whoever opens a session, logs a command in it or closes it holds that lock. So a command is either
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
pub(super) struct Driver {
    pub(super) reader: Reader,
    /// Has a permit for each command that may be on its way.
    pub(super) command_permits: Arc<Semaphore>,
    /// Cancelled when all work is to be dropped.
    pub(super) stopped: CancellationToken,
    /// Cancelled before that, when no new step is to begin.
    draining: CancellationToken,
    scope: Scope,
    open: Box<OpenAgent>,
    limits: Limits,
    /// Has a permit for each agent that may be open.
    agent_permits: Arc<Semaphore>,
    slots: WeakMap<Slot>,
    timers: Timers,
    /// Why work broke off, for each session that has not been taken up since.
    stalled: watch::Sender<HashMap<SessionId, String>>,
    tasks: TaskTracker,
}

type Slot = Mutex<Option<OpenSession>>;

/// A session while its agent is open.
struct OpenSession {
    agent: Agent,
    live: Arc<Live>,
    /// Whether a command has come, or a timer has fired, since the loop was last started.
    has_new_work: bool,
    _permit: OwnedSemaphorePermit,
}

impl Driver {
    pub(super) async fn start(
        scope: Scope,
        open: Box<OpenAgent>,
        limits: Limits,
        needs_sender: bool,
    ) -> Result<Arc<Self>, HostError> {
        let permits = |count: usize| Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)));
        let stopped = CancellationToken::new();
        let driver = Arc::new(Driver {
            reader: Reader::new(&scope)?,
            command_permits: permits(limits.waiting_commands),
            draining: stopped.child_token(),
            stopped,
            agent_permits: permits(limits.open_agents),
            scope,
            open,
            limits,
            slots: WeakMap::new(),
            timers: Timers::default(),
            stalled: watch::Sender::default(),
            tasks: TaskTracker::new(),
        });
        driver.set_timers_from_store(needs_sender).await?;
        driver.tasks.spawn(driver.clone().keep_time());
        Ok(driver)
    }

    pub(super) async fn shut_down(&self, grace: Duration) {
        self.draining.cancel();
        self.tasks.close();
        // Running out of time is no error: the steps that are left are dropped.
        _ = timeout(grace, self.tasks.wait()).await;
        self.stopped.cancel();
        self.tasks.wait().await;
    }

    /// Does `work` in a task of its own, so that a caller who hangs up leaves nothing half done.
    pub(super) async fn run_detached(
        &self,
        work: impl Future<Output = Result<(), HostError>> + Send + 'static,
    ) -> Result<(), HostError> {
        if self.draining.is_cancelled() {
            return Err(HostError::ShuttingDown);
        }
        // It awaits the user's code, which a shutdown must not wait for without end.
        let until_stopped = self.stopped.clone().run_until_cancelled_owned(work);
        match self.tasks.spawn(until_stopped).await {
            Ok(Some(done)) => done,
            Ok(None) => Err(HostError::ShuttingDown),
            Err(panic) => Err(HostError::Backend(panic.into())),
        }
    }

    /// Logs a command, and sees to it that the session is driven.
    pub(super) async fn accept(
        self: &Arc<Self>,
        id: &SessionId,
        command: &Command,
    ) -> Result<(), HostError> {
        let slot = self.slots.share(id);
        let mut locked_slot = slot.lock().await;
        if let Some(session) = locked_slot.as_mut() {
            session.has_new_work = true;
            return self.log(&session.agent, command).await;
        }

        self.reader.check_takes(id, command).await?;
        let Ok(permit) = timeout(self.limits.patience, self.acquire_agent_permit()).await else {
            return Err(HostError::Busy(Limit::OpenAgents));
        };
        let session = self.open_session(id, permit?).await?;
        let logged = self.log(&session.agent, command).await;
        // A command that has no effect must not set old work going either.
        if let Err(HostError::Refused(_)) = logged {
            keep_summary(&session.agent).await;
            session.close().await;
            return logged;
        }
        self.begin_to_drive(&slot, locked_slot.insert(session)).await;
        logged
    }

    pub(super) async fn delete(&self, id: &SessionId) -> Result<(), HostError> {
        self.reader.check_is_no_subagent(id).await?;
        let slot = self.slots.share(id);
        let mut locked_slot = slot.lock().await;
        if let Some(session) = locked_slot.take() {
            session.close().await;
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

    async fn acquire_agent_permit(&self) -> Result<OwnedSemaphorePermit, HostError> {
        match self.draining.run_until_cancelled(self.agent_permits.clone().acquire_owned()).await {
            Some(Ok(permit)) => Ok(permit),
            _ => Err(HostError::ShuttingDown),
        }
    }

    async fn open_session(
        &self,
        id: &SessionId,
        permit: OwnedSemaphorePermit,
    ) -> Result<OpenSession, HostError> {
        let agent = (self.open)(self.scope.context().clone(), id.clone()).await?;
        let live = self.reader.live(id);
        live::attach(&live, &agent);
        self.clear_stall(id);
        Ok(OpenSession { agent, live, has_new_work: false, _permit: permit })
    }

    async fn begin_to_drive(self: &Arc<Self>, slot: &Arc<Slot>, session: &OpenSession) {
        keep_summary(&session.agent).await;
        self.tasks.spawn(self.clone().drive(slot.clone(), session.agent.clone()));
    }

    /// Runs the loop until the session rests with no new command, and closes it.
    async fn drive(self: Arc<Self>, slot: Arc<Slot>, agent: Agent) {
        let pause = Pause::install(&agent, self.draining.clone());
        loop {
            let advanced = tokio::select! {
                biased;
                () = self.stopped.cancelled() => Ok(()),
                () = pause.reached() => Ok(()),
                advanced = advance(&agent) => advanced,
            };
            let mut locked_slot = slot.lock().await;
            // If the session was deleted, the slot is empty by now, or has another agent.
            let Some(session) = locked_slot.as_mut() else { return };
            if !session.agent.context().same_scope(agent.context()) {
                return;
            }
            let has_new_work = std::mem::take(&mut session.has_new_work);
            if has_new_work && advanced.is_ok() && !self.draining.is_cancelled() {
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
            if let Some(session) = locked_slot.take() {
                session.close().await;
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
impl Driver {
    async fn set_timers_from_store(&self, needs_sender: bool) -> Result<(), HostError> {
        for status in [SessionStatus::Running, SessionStatus::Suspended] {
            let mut query = SessionQuery::new().with_status(status).with_page_size(usize::MAX);
            query.has_deadline = status == SessionStatus::Suspended;
            loop {
                let page = self.reader.list(query.clone()).await?;
                for summary in page.sessions {
                    if needs_sender && self.is_known_to_lack_sender(&summary.id).await {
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

    /// False for a session that cannot be read. That one is taken up, which says why and tries again.
    async fn is_known_to_lack_sender(&self, id: &SessionId) -> bool {
        matches!(self.reader.last_command_has_sender(id).await, Ok(false))
    }

    async fn keep_time(self: Arc<Self>) {
        while self.draining.run_until_cancelled(sleep(TICK)).await.is_some() {
            while let Some(id) = self.timers.take_due(current_time(&self.scope)) {
                // Waiting here is what keeps a backlog from opening more agents than the limit.
                let Ok(permit) = self.acquire_agent_permit().await else { return };
                let waking = self.clone().wake(id, permit);
                self.tasks.spawn(self.stopped.clone().run_until_cancelled_owned(waking));
            }
        }
    }

    async fn wake(self: Arc<Self>, id: SessionId, permit: OwnedSemaphorePermit) {
        let slot = self.slots.share(&id);
        // Whoever holds the slot may be waiting for this very permit.
        let Ok(mut locked_slot) = slot.try_lock() else {
            self.timers.set(&id, Some(current_time(&self.scope) + TICK.as_millis() as u64));
            return;
        };
        if let Some(session) = locked_slot.as_mut() {
            session.has_new_work = true;
            return;
        }
        let opened = async {
            self.reader.check_exists(&id).await?;
            self.open_session(&id, permit).await
        };
        match opened.await {
            Ok(session) => self.begin_to_drive(&slot, locked_slot.insert(session)).await,
            Err(HostError::NotFound(_)) => self.timers.set(&id, None),
            Err(error) => {
                self.timers.retry(&id, current_time(&self.scope));
                self.note_stall(&id, &error);
            }
        }
    }
}

impl OpenSession {
    async fn close(self) {
        self.agent.close().await;
        live::detach(&self.live);
    }
}

async fn advance(agent: &Agent) -> Result<(), AgentError> {
    // A handler's panic must not keep the slot and the permit for ever.
    match AssertUnwindSafe(agent.advance()).catch_unwind().await {
        // A model's failure ends its turn and is in the log, like any other end.
        Ok(Ok(_) | Err(AgentError::Model(_))) => Ok(()),
        Ok(Err(error)) => Err(error),
        Err(_) => Err(AgentError::Plugin("a handler panicked".into())),
    }
}
