//! A process that advances whichever sessions Temporal gives it.

use crate::activity::{Open, Sessions};
use crate::{Client, FleetError, workflow::SessionWorkflow};
use futures::FutureExt;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_session_api::SessionId;
use std::{error::Error, fmt, io, pin::pin, time::Duration};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio_util::sync::CancellationToken;

/// Advances the sessions of one task queue. It keeps nothing of a session that is at rest.
///
/// A [`Client`] and its clones can run one worker at a time for each task queue.
pub struct Worker {
    client: Client,
    open: Box<Open>,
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
        let open = Box::new(move |id| open(id).boxed());
        Worker { client: client.clone(), open, max_sessions: 100, grace: Duration::from_secs(25) }
    }

    /// Sets how many sessions it advances at once: 100 by default, and at least 1.
    #[must_use]
    pub fn with_max_sessions(self, sessions: usize) -> Self {
        Worker { max_sessions: sessions.clamp(1, 1 << 20), ..self }
    }

    /// Sets how long a step may go on once the worker drains: 25 seconds by default. A step that
    /// takes longer is dropped as in a crash.
    #[must_use]
    pub fn with_grace(self, grace: Duration) -> Self {
        Worker { grace, ..self }
    }

    /// Works until SIGTERM or Ctrl-C, and then drains.
    pub async fn run(self) -> Result<(), FleetError> {
        let stop = termination().map_err(|e| FleetError::temporal("listen for signals", &e))?;
        self.run_until(stop).await
    }

    /// Works until `stop` is ready, and then drains: it takes no more sessions, and hands each one
    /// on when its step has ended. Dropping the future drains too, without waiting.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), FleetError> {
        let doing = format!("run a worker for {}", self.client);
        let (draining, runtime) = (CancellationToken::new(), tokio::runtime::Handle::current());
        let drain = draining.clone().drop_guard();
        // The SDK's worker is not `Send`, so it gets a thread. Sessions run on the caller's runtime.
        let thread = tokio::task::spawn_blocking(move || {
            runtime.block_on(self.serve(draining)).map_err(|e| FleetError::temporal(doing, &*e))
        });
        let mut thread = pin!(thread);
        let ended = tokio::select! {
            ended = &mut thread => ended,
            () = stop => {
                drop(drain);
                thread.await
            }
        };
        ended.map_err(|e| FleetError::temporal("run a worker", &e))?
    }

    async fn serve(self, draining: CancellationToken) -> Result<(), Box<dyn Error>> {
        let slots = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(self.max_sessions))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(100))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(&self.client.task_queue)
            .register_workflow::<SessionWorkflow>()?
            .register_activities(Sessions { open: self.open, draining: draining.clone() })
            .tuner(slots.build())
            // Histories are short, and a cached workflow would tie its next task to this process.
            .max_cached_workflows(0)
            .max_heartbeat_throttle_interval(Duration::from_millis(100))
            .graceful_shutdown_period(self.grace);
        let runtime = Runtime::from_current_tokio(Default::default())?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, self.client.sdk, options.build())?;
        let shut_down = worker.shutdown_handle();
        let mut running = pin!(worker.run());
        tokio::select! {
            ended = &mut running => return Ok(ended?),
            () = draining.cancelled() => shut_down(),
        }
        Ok(running.await?)
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Worker").field(&self.client).finish()
    }
}

#[cfg(unix)]
fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = term.recv() => {}
            _ = int.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut ctrl_c = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = ctrl_c.recv().await })
}
