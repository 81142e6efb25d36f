//! Finding, forking, copying and deleting sessions, with the files that the home keeps for them.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::saved_files::SavedFiles;
use crate::sessions::{Head, newest_first, with_subagents};
use minidsh::session_api::SessionId;
use std::io;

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
            if is_here && start.parent.is_none() && head.has_prompt {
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
        let names = [self.store_name()?, destination.to_owned()];
        let destination = self.stores.open(destination, self.home()).await?;
        let mut copied = Vec::new();
        for id in with_subagents(&*source, id).await? {
            let records = minidsh::session::copy(&*source, &*destination, &id).await?;
            let files = SavedFiles::of(self.home(), &id);
            let names = names.clone();
            in_background(move || names.iter().try_for_each(|name| files.note_copy_in(name)))
                .await?;
            copied.push(CopiedSession { id, records });
        }
        Ok(copied)
    }

    /// Deletes a session and its subagents. Their checkpoints and saved outputs go too, unless a
    /// [copy](Self::copy_session) in another store still needs them.
    ///
    /// # Errors
    ///
    /// If there is no such session, it is in use, or something cannot be removed.
    pub async fn delete_session(&self, id: &SessionId) -> Result<(), CodingError> {
        let family = with_subagents(&*self.store().await?, id).await?;
        self.delete_family(&family).await
    }

    /// Deletes the checkpoints of a session that no one will rewind, such as one that was kept in a
    /// store of your own.
    ///
    /// # Errors
    ///
    /// If they cannot be removed.
    pub fn delete_checkpoints(&self, id: &SessionId) -> Result<(), CodingError> {
        Ok(self.home().checkpoints().delete(id)?)
    }

    pub(crate) async fn delete_family(&self, family: &[SessionId]) -> Result<(), CodingError> {
        let store = self.store().await?;
        for id in family {
            store.delete(id).await?;
            let files = SavedFiles::of(self.home(), id);
            let store_name = self.store_name()?;
            in_background(move || files.release(&store_name)).await?;
        }
        Ok(())
    }
}

pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
