//! A process that advances whichever sessions Temporal gives it.

use crate::activity::{OpenAgent, SessionActivities};
use crate::client::Client;
use crate::error::FleetError;
use crate::timer::TimerWorkflow;
use crate::workflow::SessionWorkflow;
use futures::FutureExt;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_session_api::SessionId;
use std::error::Error;
use std::pin::pin;
use std::time::Duration;
use std::{fmt, io};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio_util::sync::CancellationToken;

const DEFAULT_MAX_SESSIONS: usize = 100;
const HIGHEST_MAX_SESSIONS: usize = 1 << 20;
const DEFAULT_GRACE: Duration = Duration::from_secs(25);

/// How many workflows may run their own code at once. That code is brief, and opens no session.
const WORKFLOW_TASK_SLOTS: usize = 100;

/// The SDK holds heartbeats back to save requests. Ours are spaced already, so it may do so only
/// briefly.
const MAX_HEARTBEAT_DELAY: Duration = Duration::from_millis(100);

/// Advances the sessions of one task queue. It keeps nothing of a session that is at rest.
///
/// A worker that is told to stop *drains*: it takes no more sessions, and hands each one that it has
/// to another worker as soon as the current step has ended.
///
/// A [`Client`] and its clones can run one worker at a time for each task queue. Needs the feature
/// `sdk`.
pub struct Worker {
    client: Client,
    open: Box<OpenAgent>,
    max_sessions: usize,
    grace: Duration,
}

impl Worker {
    /// A worker that calls `open` each time it takes a session up, and closes the agent afterwards.
    ///
    /// `open` must make a new agent every time, on the store that all the workers share. If it
    /// fails, the session's commands are kept and some worker tries again.
    pub fn new<F>(client: &Client, open: impl Fn(SessionId) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Agent, AgentError>> + Send + 'static,
    {
        Worker {
            client: client.clone(),
            open: Box::new(move |id| open(id).boxed()),
            max_sessions: DEFAULT_MAX_SESSIONS,
            grace: DEFAULT_GRACE,
        }
    }

    /// Sets how many sessions it advances at once: 100 by default, and at least 1.
    #[must_use]
    pub fn with_max_sessions(self, sessions: usize) -> Self {
        Worker { max_sessions: sessions.clamp(1, HIGHEST_MAX_SESSIONS), ..self }
    }

    /// Sets how long a step may go on once the worker drains: 25 seconds by default. A step that
    /// takes longer is dropped as in a crash.
    #[must_use]
    pub fn with_grace(self, grace: Duration) -> Self {
        Worker { grace, ..self }
    }

    /// Works until SIGTERM or Ctrl-C, and then drains.
    ///
    /// # Errors
    ///
    /// Gives [`FleetError::Temporal`] if it cannot listen for those signals, and as
    /// [`run_until`](Self::run_until) does.
    ///
    /// # Panics
    ///
    /// Panics outside a Tokio runtime.
    pub async fn run(self) -> Result<(), FleetError> {
        let stop =
            termination().map_err(|error| FleetError::temporal("listen for signals", &error))?;
        self.run_until(stop).await
    }

    /// Works until `stop` is ready, and then drains. Dropping the future drains too, without waiting.
    ///
    /// # Errors
    ///
    /// Gives [`FleetError::Temporal`] if the worker cannot start, as when its client already runs
    /// one for this task queue, or if Temporal's SDK gives up. The failure of one session is no error
    /// here: its sender learns of it from the [`Ticket`](crate::Ticket).
    ///
    /// # Panics
    ///
    /// Panics outside a Tokio runtime.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), FleetError> {
        let draining = CancellationToken::new();
        let drain_on_drop = draining.clone().drop_guard();

        // The SDK's worker is not `Send`, so it gets a thread. Sessions run on the caller's runtime.
        let runtime = tokio::runtime::Handle::current();
        let mut thread = tokio::task::spawn_blocking(move || {
            let doing = format!("run a worker for {}", self.client);
            let served = runtime.block_on(self.serve(draining));
            served.map_err(|error| FleetError::temporal(doing, &*error))
        });

        let joined = tokio::select! {
            joined = &mut thread => joined,
            () = stop => {
                drop(drain_on_drop);
                thread.await
            }
        };
        match joined {
            Ok(served) => served,
            Err(panic) => Err(FleetError::temporal("run a worker", &panic)),
        }
    }

    async fn serve(self, draining: CancellationToken) -> Result<(), Box<dyn Error>> {
        let slots = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(self.max_sessions))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_TASK_SLOTS))
            // There are no tasks of these two kinds.
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .build();
        let activities = SessionActivities {
            client: self.client.clone(),
            open: self.open,
            draining: draining.clone(),
        };
        let options = WorkerOptions::new(&self.client.task_queue)
            .register_workflow::<SessionWorkflow>()?
            .register_workflow::<TimerWorkflow>()?
            .register_activities(activities)
            .tuner(slots)
            // Histories are short, and a cached workflow would tie its next task to this process.
            .max_cached_workflows(0)
            .max_heartbeat_throttle_interval(MAX_HEARTBEAT_DELAY)
            .graceful_shutdown_period(self.grace)
            .build();

        let runtime = Runtime::from_current_tokio(Default::default())?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, self.client.sdk, options)?;
        let shut_down = worker.shutdown_handle();
        let mut running = pin!(worker.run());
        let ended = tokio::select! {
            ended = &mut running => ended,
            () = draining.cancelled() => {
                shut_down();
                running.await
            }
        };
        Ok(ended?)
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Worker").field(&self.client).finish()
    }
}

/// Starts to listen at once, and gives a future that is ready on SIGTERM or Ctrl-C.
#[cfg(unix)]
fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Starts to listen at once, and gives a future that is ready on Ctrl-C.
#[cfg(not(unix))]
fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut ctrl_c = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        ctrl_c.recv().await;
    })
}
