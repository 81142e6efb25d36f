//! A store that can be killed, or lose its power, at a chosen append.

use crate::lock;
use async_trait::async_trait;
use futures_util::stream;
use minidsh::session_api::{Listing, Record, SessionError, SessionId, Store, StoreStream, Writer};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// How the process ends, at one append or sync.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Crash {
    /// Killed before the write.
    KillBefore,
    /// Killed after the write, before any sync.
    KillAfter,
    /// The power fails before any sync: all that was not synced is lost.
    PowerLoses,
    /// Likewise, but half of that had reached the disk, and the next batch is torn.
    PowerTears,
    /// The power fails just after any sync.
    PowerAfter,
}

pub(crate) const CRASHES: [Crash; 5] =
    [Crash::KillBefore, Crash::KillAfter, Crash::PowerLoses, Crash::PowerTears, Crash::PowerAfter];

#[derive(Default)]
struct Log {
    batches: Vec<Vec<Vec<u8>>>,
    synced: usize,
    torn: bool,
}

#[derive(Default)]
struct Platter {
    logs: BTreeMap<SessionId, Log>,
    /// Appends and syncs since the last start.
    operations: usize,
    crash: Option<(usize, Crash)>,
    down: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Disk(Arc<Mutex<Platter>>);

impl Disk {
    /// Starts a new process, which will crash at the operation with this number.
    pub(crate) fn boot(&self, crash: Option<(usize, Crash)>) {
        let mut platter = lock(&self.0);
        (platter.operations, platter.crash, platter.down) = (0, crash, false);
    }

    pub(crate) fn is_down(&self) -> bool {
        lock(&self.0).down
    }

    pub(crate) fn operations(&self) -> usize {
        lock(&self.0).operations
    }

    pub(crate) fn logs(&self) -> BTreeMap<String, Vec<Record>> {
        let decode = |log: &Log| {
            let records = (1..).zip(log.batches.iter().flatten());
            records
                .map(|(seq, bytes)| Record::decode(seq, bytes).expect("a record reads back"))
                .collect()
        };
        lock(&self.0).logs.iter().map(|(id, log)| (id.to_string(), decode(log))).collect()
    }
}

#[async_trait]
impl Store for Disk {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        lock(&self.0).logs.entry(id.clone()).or_default();
        Ok(Box::new(Pen(self.clone(), id.clone())))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        let records =
            lock(&self.0).logs.get(id).map(|log| log.batches.concat()).unwrap_or_default();
        Box::pin(stream::iter(records.into_iter().skip(seq.saturating_sub(1) as usize).map(Ok)))
    }

    fn list(&self) -> StoreStream<Listing> {
        Box::pin(stream::iter(Vec::from_iter(
            lock(&self.0).logs.keys().map(|id| Ok(Listing::new(id.clone(), 0))),
        )))
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        lock(&self.0)
            .logs
            .remove(id)
            .map(drop)
            .ok_or_else(|| SessionError::NotFound(id.to_string()))
    }
}

struct Pen(Disk, SessionId);

#[async_trait]
impl Writer for Pen {
    fn last_seq(&self) -> u64 {
        lock(&self.0.0).logs[&self.1].batches.iter().map(|batch| batch.len() as u64).sum()
    }

    fn torn_tail(&self) -> Option<String> {
        lock(&self.0.0).logs[&self.1].torn.then(|| "the power failed during a write".into())
    }

    async fn append(&mut self, _: u64, batch: &[Vec<u8>], sync: bool) -> Result<(), SessionError> {
        let (mut platter, crashed) =
            (lock(&self.0.0), || SessionError::store("append", "the process has crashed"));
        if platter.down {
            return Err(crashed());
        }
        let crash =
            platter.crash.filter(|(at, _)| *at == platter.operations).map(|(_, crash)| crash);
        platter.operations += 1;
        let log = platter.logs.entry(self.1.clone()).or_default();
        if crash != Some(Crash::KillBefore) && !batch.is_empty() {
            log.batches.push(batch.to_vec());
        }
        if sync && matches!(crash, None | Some(Crash::PowerAfter)) {
            (log.synced, log.torn) = (log.batches.len(), false);
        }
        let Some(crash) = crash else { return Ok(()) };
        for log in platter
            .logs
            .values_mut()
            .filter(|_| !matches!(crash, Crash::KillBefore | Crash::KillAfter))
        {
            let tears = crash == Crash::PowerTears && log.synced < log.batches.len();
            log.synced += if tears { (log.batches.len() - log.synced) / 2 } else { 0 };
            log.batches.truncate(log.synced);
            log.torn |= tears;
        }
        platter.down = true;
        Err(crashed())
    }
}
