//! A fleet of workers, as a [`Host`].

use crate::client::Client;
use crate::error::FleetError;
use crate::wire::workflow_id;
use minidsh_context::Scope;
use minidsh_host::{
    Command, Host, HostError, InputStatus, Reader, SessionPage, SessionQuery, Summary, Updates,
    async_trait,
};
use minidsh_session_api::{Awaited, SessionId};
use std::fmt;
use std::sync::Arc;

/// The [`Host`] whose sessions run on Temporal's [workers](crate::Worker). Any number of replicas
/// may have one, since it opens no session itself: it sends through Temporal, and reads the store.
///
/// [`send`](Host::send) returns when a worker has logged the command, and so waits while there is
/// none. To leave a command with Temporal and go, use [`Client::send`].
///
/// Needs the feature `sdk`.
#[derive(Clone)]
pub struct TemporalHost {
    client: Client,
    reader: Reader,
    scope: Arc<Scope>,
}

impl TemporalHost {
    /// A host for the workers of `client`. `scope` has the store that they share, and the
    /// [`SessionData`](minidsh_session_api::SessionData) that is to go with a deleted session.
    ///
    /// # Errors
    ///
    /// If `scope` has no store.
    pub fn new(client: &Client, scope: Scope) -> Result<Self, HostError> {
        Ok(TemporalHost {
            client: client.clone(),
            reader: Reader::new(&scope)?,
            scope: scope.into(),
        })
    }
}

#[async_trait]
impl Host for TemporalHost {
    async fn send(&self, session: &str, command: Command) -> Result<(), HostError> {
        let id: SessionId = session.parse()?;
        command.validate()?;
        self.reader.check_takes(&id, &command).await?;
        let ticket = self.client.send(&id, command.clone().into()).await?;
        tokio::select! {
            biased;
            logged = self.reader.until_logged(session, &command) => logged,
            // An input that is refused leaves nothing in the log, so only the workflow can tell.
            rested = ticket.wait() => Ok(rested.map(drop)?),
        }
    }

    async fn wait_for(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        let ticket = self.client.ticket(&session.parse()?, id);
        let ended = tokio::select! {
            biased;
            status = self.reader.wait_for(session, id) => match status? {
                status if status.has_ended() => return Ok(status),
                // The log looks suspended while an approver is asked, but the workflow goes on.
                _ => ticket.wait().await,
            },
            ended = ticket.wait() => ended,
        };
        // The work may have broken off at a later input, or long after this one.
        match (ended, self.reader.status(session, id).await?) {
            (Err(error), InputStatus::Queued | InputStatus::Running) => Err(error.into()),
            _ => self.reader.wait_for(session, id).await,
        }
    }

    async fn status(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        self.reader.status(session, id).await
    }

    async fn follow(&self, session: &str, from: u64) -> Result<Updates, HostError> {
        self.reader.follow(session, from).await
    }

    async fn summary(&self, session: &str) -> Result<Summary, HostError> {
        self.reader.summary(session).await
    }

    async fn awaited(&self, session: &str) -> Result<Vec<Awaited>, HostError> {
        self.reader.awaited(session).await
    }

    async fn owner(&self, session: &str) -> Result<Option<String>, HostError> {
        self.reader.owner(session).await
    }

    async fn list(&self, query: SessionQuery) -> Result<SessionPage, HostError> {
        self.reader.list(query).await
    }

    async fn delete(&self, session: &str) -> Result<(), HostError> {
        let summary = self.reader.summary(session).await?;
        self.reader.check_is_no_subagent(&summary.id).await?;
        // First, or a retry or a timer would begin the session again.
        self.client.terminate(workflow_id(&summary.id)).await?;
        if let Some(deadline) = summary.deadline {
            self.client.clear_timer(&summary.id, deadline).await?;
        }
        Ok(minidsh_session::delete(&self.scope, &summary.id).await?)
    }
}

impl fmt::Debug for TemporalHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TemporalHost").field(&self.client).finish()
    }
}

impl From<FleetError> for HostError {
    fn from(error: FleetError) -> Self {
        match error {
            FleetError::TooLarge => HostError::TooLarge,
            FleetError::Refused(why) => HostError::Refused(why),
            FleetError::Stopped { session, cause } => HostError::stalled(session, cause),
            FleetError::Agent(error) => error.into(),
            FleetError::Temporal { .. } => HostError::Backend(error.into()),
        }
    }
}
