//! The host that runs sessions in this process.

mod builder;
mod timers;
mod work;

pub use builder::LocalHostBuilder;

use crate::{Command, Host, HostError, Limit, Updates};
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_agent_api::InputStatus;
use minidsh_context::Scope;
use minidsh_session_api::{Awaited, SessionId, SessionPage, SessionQuery, Summary};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::DropGuard;
use work::Driver;

/// The [`Host`] that runs sessions in this process. Clones are handles on the same host.
///
/// An agent is open only while it has work. A session that is done, or waits, holds nothing but
/// perhaps an entry among the timers.
///
/// **It is its store's only host.** At its start it takes up all work that is owed there, so a second
/// one would take sessions from the first. To stream from other replicas, give them a
/// [`Reader`](crate::Reader). To share the work, use the host on Temporal.
///
/// Dropping the last handle stops all work at once, like a crash. [`shutdown`](Self::shutdown) is
/// gentler.
#[derive(Clone)]
pub struct LocalHost {
    driver: Arc<Driver>,
    _stop_on_drop: Arc<DropGuard>,
}

impl LocalHost {
    /// Starts a host with the usual limits, whose agents are children of `scope`. It takes up the
    /// work and the deadlines that the store of `scope` has.
    ///
    /// # Errors
    ///
    /// Those of [`LocalHostBuilder::start`].
    pub async fn start(scope: Scope) -> Result<LocalHost, HostError> {
        LocalHost::builder(scope).start().await
    }

    /// For a host with other limits, or with agents that differ from session to session.
    pub fn builder(scope: Scope) -> LocalHostBuilder {
        LocalHostBuilder::new(scope)
    }

    /// Takes no more commands, lets each step that is under way end, and closes the agents. A step
    /// that takes longer than `grace` is dropped as in a crash. The next host goes on from there.
    /// Followers, and callers who still wait, then get [`HostError::ShuttingDown`].
    pub async fn shutdown(&self, grace: Duration) {
        self.driver.shut_down(grace).await;
    }
}

#[async_trait]
impl Host for LocalHost {
    async fn send(&self, session: &str, command: Command) -> Result<(), HostError> {
        let id: SessionId = session.parse()?;
        command.validate()?;
        let Ok(permit) = self.driver.command_permits.clone().try_acquire_owned() else {
            return Err(HostError::Busy(Limit::WaitingCommands));
        };
        let driver = self.driver.clone();
        let accept = async move {
            let _permit = permit;
            driver.accept(&id, &command).await
        };
        self.driver.run_detached(accept).await
    }

    async fn wait_for(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        let reader = &self.driver.reader;
        let session_id = session.parse()?;
        let broken_off = tokio::select! {
            status = reader.wait_for(session, id) => return status,
            error = self.driver.broken_off(&session_id) => error,
        };
        // It may have been a later input that the work broke off at.
        match reader.status(session, id).await? {
            InputStatus::Queued | InputStatus::Running => Err(broken_off),
            settled => Ok(settled),
        }
    }

    async fn status(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        self.driver.reader.status(session, id).await
    }

    async fn follow(&self, session: &str, from: u64) -> Result<Updates, HostError> {
        let updates = self.driver.reader.follow(session, from).await?;
        // A web server's graceful shutdown waits for its streams to end.
        let stopped = self.driver.stopped.clone();
        let until_stopped =
            stream::try_unfold((updates, stopped), async |(mut updates, stopped)| {
                let next = stopped.run_until_cancelled(updates.try_next()).await;
                let update = next.ok_or(HostError::ShuttingDown)??;
                Ok(update.map(|update| (update, (updates, stopped))))
            });
        Ok(until_stopped.boxed())
    }

    async fn summary(&self, session: &str) -> Result<Summary, HostError> {
        self.driver.reader.summary(session).await
    }

    async fn awaited(&self, session: &str) -> Result<Vec<Awaited>, HostError> {
        self.driver.reader.awaited(session).await
    }

    async fn owner(&self, session: &str) -> Result<Option<String>, HostError> {
        self.driver.reader.owner(session).await
    }

    async fn list(&self, query: SessionQuery) -> Result<SessionPage, HostError> {
        self.driver.reader.list(query).await
    }

    async fn delete(&self, session: &str) -> Result<(), HostError> {
        let id: SessionId = session.parse()?;
        let driver = self.driver.clone();
        self.driver.run_detached(async move { driver.delete(&id).await }).await
    }
}

impl fmt::Debug for LocalHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalHost").finish_non_exhaustive()
    }
}
