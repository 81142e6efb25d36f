//! A host as one owner sees it.

use crate::{Command, Host, HostError, Updates};
use async_trait::async_trait;
use minidsh_agent_api::InputStatus;
use minidsh_session_api::{Awaited, SessionPage, SessionQuery, Summary};
use std::fmt;
use std::sync::Arc;

/// A [`Host`] that has only one owner's sessions. Those that it begins are that owner's, and to it
/// any other session is [not found](HostError::NotFound). It is cheap to make for each request.
///
/// All tenants share one space of session ids, and a prompt to an id that is another's is not found
/// too. So begin ids with the tenant's name, or make them random.
#[derive(Clone)]
pub struct Tenant {
    host: Arc<dyn Host>,
    owner: String,
}

impl Tenant {
    /// The sessions of `owner` in `host`. See also [`Host::tenant`].
    pub fn new(host: Arc<dyn Host>, owner: impl Into<String>) -> Self {
        Tenant { host, owner: owner.into() }
    }

    async fn check_own(&self, session: &str) -> Result<(), HostError> {
        let owner = self.host.owner(session).await?;
        self.check_owner(session, owner.as_deref())
    }

    fn check_owner(&self, session: &str, owner: Option<&str>) -> Result<(), HostError> {
        if owner == Some(&self.owner) { Ok(()) } else { Err(HostError::NotFound(session.into())) }
    }
}

#[async_trait]
impl Host for Tenant {
    async fn send(&self, session: &str, command: Command) -> Result<(), HostError> {
        match self.host.owner(session).await {
            Ok(owner) => self.check_owner(session, owner.as_deref())?,
            // If two tenants begin one session at once, the log refuses the second.
            Err(HostError::NotFound(_)) if command.is_input() => {}
            Err(error) => return Err(error),
        }
        self.host.send(session, command.with_owner(&self.owner)).await
    }

    async fn wait_for(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        self.check_own(session).await?;
        self.host.wait_for(session, id).await
    }

    async fn status(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        self.check_own(session).await?;
        self.host.status(session, id).await
    }

    async fn follow(&self, session: &str, from: u64) -> Result<Updates, HostError> {
        self.check_own(session).await?;
        self.host.follow(session, from).await
    }

    async fn summary(&self, session: &str) -> Result<Summary, HostError> {
        let summary = self.host.summary(session).await?;
        self.check_owner(session, summary.owner.as_deref())?;
        Ok(summary)
    }

    async fn awaited(&self, session: &str) -> Result<Vec<Awaited>, HostError> {
        self.check_own(session).await?;
        self.host.awaited(session).await
    }

    async fn owner(&self, session: &str) -> Result<Option<String>, HostError> {
        self.check_own(session).await?;
        Ok(Some(self.owner.clone()))
    }

    async fn list(&self, query: SessionQuery) -> Result<SessionPage, HostError> {
        self.host.list(query.with_owner(&self.owner)).await
    }

    async fn delete(&self, session: &str) -> Result<(), HostError> {
        self.check_own(session).await?;
        self.host.delete(session).await
    }
}

impl fmt::Debug for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tenant").field(&self.owner).finish()
    }
}
