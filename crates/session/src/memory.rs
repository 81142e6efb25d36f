//! A store that lasts as long as the process.

use crate::{clock::SystemClock, log::lock};
use async_trait::async_trait;
use futures_util::stream;
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{Clock, Listing, SessionError, SessionId, Store, StoreStream, Writer};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

#[derive(Debug, Default)]
struct Kept {
    records: Vec<Box<[u8]>>,
    modified: u64,
    in_use: bool,
}

/// Keeps logs in memory. Clones share them, and mounting one provides it as the [`Store`].
#[derive(Debug, Clone, Default)]
pub struct MemoryStore(Arc<Mutex<BTreeMap<SessionId, Arc<Mutex<Kept>>>>>);

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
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
        let log = logs.entry(id.clone()).or_default();
        if std::mem::replace(&mut lock(log).in_use, true) {
            return Err(SessionError::InUse(id.to_string()));
        }
        Ok(Box::new(MemoryWriter { id: id.clone(), log: log.clone() }))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        let Some(log) = lock(&self.0).get(id).cloned() else {
            return Box::pin(stream::iter([Err(SessionError::NotFound(id.to_string()))]));
        };
        let range = seq.saturating_sub(1) as usize..lock(&log).records.len();
        Box::pin(stream::iter(range.map(move |at| Ok(lock(&log).records[at].to_vec()))))
    }

    fn list(&self) -> StoreStream<Listing> {
        let listing = |(id, log): (&SessionId, &Arc<Mutex<Kept>>)| {
            Ok(Listing::new(id.clone(), lock(log).modified))
        };
        Box::pin(stream::iter(lock(&self.0).iter().map(listing).collect::<Vec<_>>()))
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        let mut logs = lock(&self.0);
        if lock(logs.get(id).ok_or_else(|| SessionError::NotFound(id.to_string()))?).in_use {
            return Err(SessionError::InUse(id.to_string()));
        }
        logs.remove(id);
        Ok(())
    }
}

struct MemoryWriter {
    id: SessionId,
    log: Arc<Mutex<Kept>>,
}

#[async_trait]
impl Writer for MemoryWriter {
    fn last_seq(&self) -> u64 {
        lock(&self.log).records.len() as u64
    }

    async fn append(&mut self, seq: u64, batch: &[Vec<u8>], _: bool) -> Result<(), SessionError> {
        if seq != self.last_seq() + 1 {
            return Err(SessionError::Fenced(self.id.to_string()));
        }
        let mut log = lock(&self.log);
        log.records.extend(batch.iter().map(|record| record.as_slice().into()));
        log.modified = SystemClock.now();
        Ok(())
    }
}

impl Drop for MemoryWriter {
    fn drop(&mut self) {
        lock(&self.log).in_use = false;
    }
}
