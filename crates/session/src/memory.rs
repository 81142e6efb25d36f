//! A store that lasts as long as the process.

use crate::clock::SystemClock;
use crate::lock::lock;
use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{Clock, Listing, SessionError, SessionId, Store, StoreStream, Writer};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// About what a log and a record take in memory beside their text.
const LOG_OVERHEAD: usize = 512;
const RECORD_OVERHEAD: usize = 32;

/// Keeps logs in memory. Mounting one provides it as the [`Store`].
///
/// Clones share their logs, so a test can drop an agent and open its session again, as after a
/// restart. A second writer of a session is refused.
///
/// One that you make keeps every log. The one that [`SessionLog`](crate::SessionLog) provides, where
/// there is no store, forgets old sessions that have no name.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore(Arc<Mutex<BTreeMap<SessionId, SharedLog>>>);

/// Each log has a lock of its own, so that sessions do not wait for each other.
type SharedLog = Arc<Mutex<StoredLog>>;

#[derive(Debug, Default)]
struct StoredLog {
    records: Vec<Box<[u8]>>,
    modified: u64,
    in_use: bool,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn contains(&self, id: &SessionId) -> bool {
        lock(&self.0).contains_key(id)
    }

    /// About how much memory the log `id` takes.
    pub(crate) fn bytes_of(&self, id: &SessionId) -> usize {
        let Some(log) = lock(&self.0).get(id).cloned() else { return 0 };
        let records: usize =
            lock(&log).records.iter().map(|record| record.len() + RECORD_OVERHEAD).sum();
        LOG_OVERHEAD + records
    }

    pub(crate) fn remove(&self, id: &SessionId) -> Result<(), SessionError> {
        let mut logs = lock(&self.0);
        let Some(log) = logs.get(id) else {
            return Err(SessionError::NotFound(id.to_string()));
        };
        if lock(log).in_use {
            return Err(SessionError::InUse(id.to_string()));
        }
        logs.remove(id);
        Ok(())
    }
}

impl Plugin for MemoryStore {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Store>(Arc::new(self));
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        let mut logs = lock(&self.0);
        let shared = logs.entry(id.clone()).or_default();
        let mut log = lock(shared);
        if log.in_use {
            return Err(SessionError::InUse(id.to_string()));
        }
        log.in_use = true;
        Ok(Box::new(MemoryWriter { id: id.clone(), log: shared.clone() }))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        let Some(log) = lock(&self.0).get(id).cloned() else {
            return stream::iter([Err(SessionError::NotFound(id.to_string()))]).boxed();
        };
        // The end is fixed here, between two batches. Each record is copied when it is asked for.
        let first = seq.saturating_sub(1) as usize;
        let end = lock(&log).records.len();
        stream::iter(first..end).map(move |index| Ok(lock(&log).records[index].to_vec())).boxed()
    }

    fn list(&self) -> StoreStream<Listing> {
        let logs = lock(&self.0);
        let listings: Vec<Listing> =
            logs.iter().map(|(id, log)| Listing::new(id.clone(), lock(log).modified)).collect();
        stream::iter(listings).map(Ok).boxed()
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        self.remove(id)
    }
}

struct MemoryWriter {
    id: SessionId,
    log: SharedLog,
}

#[async_trait]
impl Writer for MemoryWriter {
    fn last_seq(&self) -> u64 {
        lock(&self.log).records.len() as u64
    }

    async fn append(
        &mut self,
        seq: u64,
        batch: &[Vec<u8>],
        _sync: bool,
    ) -> Result<(), SessionError> {
        if seq != self.last_seq() + 1 {
            return Err(SessionError::Fenced(self.id.to_string()));
        }
        let mut log = lock(&self.log);
        log.records.extend(batch.iter().map(|record| Box::from(record.as_slice())));
        log.modified = SystemClock.now();
        Ok(())
    }
}

impl Drop for MemoryWriter {
    fn drop(&mut self) {
        lock(&self.log).in_use = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_sessions::id;

    #[tokio::test]
    async fn it_passes_the_suite_for_stores() {
        minidsh_testkit::suites::store(MemoryStore::new()).await;
    }

    #[tokio::test]
    async fn a_session_with_a_writer_is_not_deleted() {
        let store = MemoryStore::new();
        let _writer = store.open(&id()).await.unwrap();
        let deleted = store.delete(&id()).await;
        assert!(matches!(deleted, Err(SessionError::InUse(_))), "{deleted:?}");
    }
}
