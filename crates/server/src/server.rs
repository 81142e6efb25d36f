//! Setting a server up, and what its routes share.

use crate::caller::{Authenticate, Caller};
use crate::error::ApiError;
use crate::metrics::Metrics;
use crate::routes;
use axum::Router;
use minidsh_host::{Command, Host, HostError, InputStatus, Tenant};
use std::fmt;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

const DEFAULT_MAX_STREAMS: usize = 10_000;
const DEFAULT_MAX_WAITING: usize = 10_000;

/// The routes to one host. Clones are handles on the same server.
#[derive(Clone)]
pub struct Server {
    pub(crate) host: Arc<dyn Host>,
    pub(crate) authenticate: Arc<dyn Authenticate>,
    pub(crate) streams: Places,
    pub(crate) waiting: Places,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) closed: CancellationToken,
}

impl Server {
    /// A server for `host`, which admits those whom `authenticate` knows.
    pub fn new(host: impl Host, authenticate: impl Authenticate) -> Self {
        Server {
            host: Arc::new(host),
            authenticate: Arc::new(authenticate),
            streams: Places::new(DEFAULT_MAX_STREAMS),
            waiting: Places::new(DEFAULT_MAX_WAITING),
            metrics: Arc::new(Metrics::new()),
            closed: CancellationToken::new(),
        }
    }

    /// Sets how many streams may be open, AG-UI's runs among them: 10,000 by default. The next gets 429.
    #[must_use]
    pub fn with_max_streams(self, streams: usize) -> Self {
        Server { streams: Places::new(streams), ..self }
    }

    /// Sets how many callers may wait for an outcome: 10,000 by default. The next gets 429, and
    /// their command is not sent.
    #[must_use]
    pub fn with_max_waiting(self, callers: usize) -> Self {
        Server { waiting: Places::new(callers), ..self }
    }

    /// The routes, to serve as they are or to [nest](Router::nest). The router is axum 0.8's, and stays
    /// that when a later axum gets a method of its own.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        routes::router(self.clone())
    }

    /// Ends all streams, and answers those who wait, and all later requests, with 503. The host's
    /// work is not touched.
    ///
    /// axum's graceful shutdown waits for every response, so call this once the host has drained.
    pub fn close(&self) {
        self.closed.cancel();
    }

    /// Does `work`, unless the server is closed first.
    pub(crate) async fn while_open<T>(
        &self,
        work: impl Future<Output = Result<T, HostError>>,
    ) -> Result<T, HostError> {
        self.closed.run_until_cancelled(work).await.unwrap_or(Err(HostError::ShuttingDown))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}

/// A number of places, each of which a request holds for as long as it lasts.
#[derive(Clone)]
pub(crate) struct Places {
    free: Arc<Semaphore>,
    total: usize,
}

impl Places {
    fn new(total: usize) -> Self {
        let total = total.min(Semaphore::MAX_PERMITS);
        Places { free: Arc::new(Semaphore::new(total)), total }
    }

    /// `what` names those who hold the places, for the error.
    pub(crate) fn take(&self, what: &str) -> Result<OwnedSemaphorePermit, ApiError> {
        let full = |_| ApiError::busy(format!("the server has {} {what} already", self.total));
        self.free.clone().try_acquire_owned().map_err(full)
    }

    pub(crate) fn taken(&self) -> usize {
        self.total - self.free.available_permits()
    }
}

/// The server as one caller may use it. A handler that takes this is only for known callers.
#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) server: Server,
    pub(crate) caller: Caller,
    /// Has only the caller's sessions.
    pub(crate) host: Arc<dyn Host>,
}

impl Access {
    pub(crate) fn new(server: Server, caller: Caller) -> Self {
        let host = match &caller.tenant {
            Some(tenant) => Arc::new(Tenant::new(server.host.clone(), tenant)),
            None => server.host.clone(),
        };
        Access { server, caller, host }
    }

    /// Sends `command` in the caller's name.
    pub(crate) async fn send(&self, session: &str, command: Command) -> Result<(), HostError> {
        let command = command.with_sender(self.caller.sender.clone());
        self.server.while_open(self.host.send(session, command)).await
    }

    pub(crate) async fn wait_for(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        self.server.while_open(self.host.wait_for(session, id)).await
    }

    pub(crate) fn check_sees_internals(&self) -> Result<(), ApiError> {
        if self.caller.sees_internals {
            return Ok(());
        }
        Err(ApiError::forbidden("this shows the agent's internals, which the caller may not see"))
    }
}
