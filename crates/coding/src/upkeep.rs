//! Finding, forking, copying and deleting sessions, with the files that the home keeps for them.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::sessions::{Head, newest_first, with_subagents};
use minidsh::session_api::SessionId;
use std::{fs, io};

/// A log that was copied to another store.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CopiedSession {
    /// Its id, in both stores.
    pub id: SessionId,
    /// How many records it has.
    pub records: u64,
}

impl Coding {
    /// The session of the [workspace](Self::workspace) that changed last. A subagent's does not
    /// count, nor does one that never had a prompt or cannot be read.
    ///
    /// # Errors
    ///
    /// If there is none, or the store fails.
    pub async fn latest_session(&self) -> Result<SessionId, CodingError> {
        let store = self.store().await?;
        let workspace = self.workspace()?;
        for listing in newest_first(&*store).await? {
            let head = Head::read(&*store, &listing.id).await.unwrap_or_default();
            let Some(start) = head.start else { continue };
            let is_here = start.workspace.as_deref() == workspace.to_str();
            if is_here && start.parent.is_none() && !head.prompt.is_empty() {
                return Ok(listing.id);
            }
        }
        Err(CodingError::NothingToContinue(workspace))
    }

    /// Makes a new session from `id`, or from its first `turns`, and gives it the same checkpoints.
    ///
    /// # Errors
    ///
    /// If there is no such session or turn, or the store or the home cannot be written.
    pub async fn fork_session(
        &self,
        id: &SessionId,
        turns: Option<u64>,
    ) -> Result<SessionId, CodingError> {
        let store = self.store().await?;
        let fork = minidsh::session::fork(&*store, id, turns).await?;
        self.home().checkpoints().share(id, &fork)?;
        Ok(fork)
    }

    /// Copies the logs of a session and its subagents, record for record. `destination` names a
    /// store as the setting `store` does.
    ///
    /// # Errors
    ///
    /// If there is no such session, or either store fails. The logs copied by then stay.
    pub async fn copy_session(
        &self,
        id: &SessionId,
        destination: &str,
    ) -> Result<Vec<CopiedSession>, CodingError> {
        let source = self.store().await?;
        let destination = self.stores.open(destination, self.home()).await?;
        let mut copied = Vec::new();
        for id in with_subagents(&*source, id).await? {
            let records = minidsh::session::copy(&*source, &*destination, &id).await?;
            copied.push(CopiedSession { id, records });
        }
        Ok(copied)
    }

    /// Deletes a session and its subagents, with their checkpoints and saved outputs.
    ///
    /// # Errors
    ///
    /// If there is no such session, it is in use, or something cannot be removed.
    pub async fn delete_session(&self, id: &SessionId) -> Result<(), CodingError> {
        let store = self.store().await?;
        for id in with_subagents(&*store, id).await? {
            store.delete(&id).await?;
            self.home().checkpoints().delete(&id)?;
            if let Err(error) = fs::remove_dir_all(self.home().outputs().join(id.as_str()))
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(error.into());
            }
        }
        Ok(())
    }
}
