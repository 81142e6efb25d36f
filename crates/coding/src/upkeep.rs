//! Finding, forking, copying and deleting sessions, with the files that the home keeps for them.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::saved_files::SavedFiles;
use crate::sessions::{Head, newest_first, with_subagents};
use futures_util::StreamExt;
use minidsh::session_api::{SessionError, SessionId};
use std::io;
use std::path::{Path, PathBuf};

/// A log that was copied to another store.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CopiedSession {
    /// Its id, in both stores.
    pub id: SessionId,
    /// How many records it has.
    pub records: u64,
}

/// A session that a person could go on with.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecentSession {
    /// Its id.
    pub id: SessionId,
    /// When it last changed, in milliseconds since 1970.
    pub modified: u64,
    /// The folder that it began in.
    pub workspace: PathBuf,
    /// The text of its first prompt.
    pub prompt: String,
}

impl Coding {
    /// The session of the [workspace](Self::workspace) that changed last. A subagent's does not
    /// count, nor does one that never had a prompt or cannot be read.
    ///
    /// # Errors
    ///
    /// If there is none, or the store fails.
    pub async fn latest_session(&self) -> Result<SessionId, CodingError> {
        let workspace = self.workspace()?;
        let latest = self.recent_sessions(Some(&workspace), 0, 1).await?.pop();
        latest.map(|session| session.id).ok_or(CodingError::NothingToContinue(workspace))
    }

    /// Up to `count` sessions of `workspace`, or of any, after the latest `skipped`. Those count that
    /// count for [`latest_session`](Self::latest_session).
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn recent_sessions(
        &self,
        workspace: Option<&Path>,
        skipped: usize,
        count: usize,
    ) -> Result<Vec<RecentSession>, CodingError> {
        let store = self.store().await?;
        let mut sessions = Vec::new();
        for listing in newest_first(&*store).await? {
            if sessions.len() == skipped.saturating_add(count) {
                break;
            }
            let head = Head::read(&*store, &listing.id).await.unwrap_or_default();
            let Some(start) = head.start else { continue };
            let its_workspace = PathBuf::from(start.workspace.unwrap_or_default());
            let is_wanted = workspace.is_none_or(|workspace| workspace == its_workspace);
            if is_wanted && start.parent.is_none() && head.has_prompt {
                sessions.push(RecentSession {
                    id: listing.id,
                    modified: listing.modified,
                    workspace: its_workspace,
                    prompt: head.prompt,
                });
            }
        }
        Ok(sessions.into_iter().skip(skipped).collect())
    }

    /// The session `id`, or else the only one whose id begins with it.
    ///
    /// # Errors
    ///
    /// If there is none or there are several, or the store fails.
    pub async fn find_session(&self, id: &SessionId) -> Result<SessionId, CodingError> {
        const MAX_NAMED: usize = 8;
        let store = self.store().await?;
        // Any other failure is for whoever opens the session to report.
        let first = store.read(id, 1).next().await;
        let Some(Err(missing @ SessionError::NotFound(_))) = first else {
            return Ok(id.clone());
        };
        let mut found = newest_first(&*store).await?;
        found.retain(|listing| listing.id.as_str().starts_with(id.as_str()));
        match &found[..] {
            [] => Err(missing.into()),
            [only] => Ok(only.id.clone()),
            several => Err(CodingError::AmbiguousSession {
                prefix: id.to_string(),
                ids: several.iter().take(MAX_NAMED).map(|listing| listing.id.to_string()).collect(),
            }),
        }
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
