//! Finding the sessions that have not changed for long, and freeing them.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::saved_files::SavedFiles;
use crate::sessions::{Families, newest_first, start_of};
use crate::upkeep::in_background;
use futures_util::StreamExt;
use minidsh::session_api::{SessionId, Store};
use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A session that could be pruned, with its subagents.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OldSession {
    /// Its id.
    pub id: SessionId,
    /// When it or a subagent last changed, in milliseconds since 1970.
    pub modified: u64,
    /// About how many bytes their logs, checkpoints and outputs take.
    pub bytes: u64,
    /// Whether a call in it waits for an approval, a delivery or a timer, which may yet come.
    pub is_waiting: bool,
    family: Vec<SessionId>,
}

impl Coding {
    /// The sessions of the store that have not changed for `age`, the latest first. It changes nothing.
    ///
    /// # Errors
    ///
    /// If the store cannot be reached or listed.
    pub async fn old_sessions(&self, age: Duration) -> Result<Vec<OldSession>, CodingError> {
        let store = self.store().await?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let cutoff = now.saturating_sub(age).as_millis() as u64;
        let listings = newest_first(&*store).await?;
        let families = Families::among(&listings);
        let times: HashMap<&str, u64> =
            listings.iter().map(|listing| (listing.id.as_str(), listing.modified)).collect();

        let mut old = Vec::new();
        for listing in listings.iter().filter(|listing| listing.modified < cutoff) {
            // A subagent goes with its parent, however old it is.
            let parent = start_of(&*store, &listing.id).await.and_then(|start| start.parent);
            if parent.is_some_and(|parent| times.contains_key(parent.as_str())) {
                continue;
            }
            let family = families.of(&*store, &listing.id).await;
            let modified = family.iter().map(|id| times[id.as_str()]).max().unwrap_or_default();
            if modified < cutoff {
                let bytes = self.size_of(&*store, &family).await?;
                let state = minidsh::session::load(&*store, &listing.id).await;
                let is_waiting = state.is_ok_and(|state| !state.awaited().is_empty());
                old.push(OldSession {
                    id: listing.id.clone(),
                    modified,
                    bytes,
                    is_waiting,
                    family,
                });
            }
        }
        Ok(old)
    }

    /// Deletes an old session as [`delete_session`](Self::delete_session) does.
    ///
    /// # Errors
    ///
    /// If it is gone or in use, or something cannot be removed.
    pub async fn prune(&self, session: &OldSession) -> Result<(), CodingError> {
        self.delete_family(&session.family).await
    }

    async fn size_of(&self, store: &dyn Store, family: &[SessionId]) -> Result<u64, CodingError> {
        let mut bytes = 0;
        for id in family {
            // A damaged log counts as far as it can be read.
            let mut records = store.read(id, 1);
            while let Some(Ok(record)) = records.next().await {
                bytes += record.len() as u64;
            }
            let files = SavedFiles::of(self.home(), id);
            bytes += in_background(move || Ok(files.size())).await?;
        }
        Ok(bytes)
    }
}
