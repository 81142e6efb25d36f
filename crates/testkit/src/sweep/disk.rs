//! A store in memory that can be killed, or lose its power, at a chosen append.

use super::crash::{Crash, CrashPoint};
use crate::lock::lock;
use async_trait::async_trait;
use futures_util::stream;
use minidsh::session_api::{Listing, SessionError, SessionId, Store, StoreStream, Writer};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// The encoded records of one append.
type Batch = Vec<Vec<u8>>;

/// One session's log.
#[derive(Default)]
struct Log {
    batches: Vec<Batch>,
    /// How many of the batches survive a power cut.
    synced: usize,
    /// Whether the log ends in part of a batch, which no synced append has replaced yet.
    torn: bool,
}

impl Log {
    fn sync(&mut self) {
        self.synced = self.batches.len();
        self.torn = false;
    }

    /// Loses what was not synced. If the cut `tears`, the first half of that is kept.
    fn cut_power(&mut self, tears: bool) {
        let unsynced = self.batches.len() - self.synced;
        if tears && unsynced > 0 {
            self.synced += unsynced / 2;
            self.torn = true;
        }
        self.batches.truncate(self.synced);
    }
}

#[derive(Default)]
struct DiskState {
    logs: BTreeMap<SessionId, Log>,
    /// How many appends and syncs the current process has made.
    operations: usize,
    /// Where the current process will crash.
    crash_point: Option<CrashPoint>,
    /// Whether the current process has crashed. All its later appends fail.
    down: bool,
}

impl DiskState {
    /// Counts one operation, and returns the crash that is planned for it.
    fn begin_operation(&mut self) -> Option<Crash> {
        let operation = self.operations;
        self.operations += 1;
        match self.crash_point {
            Some(point) if point.operation == operation => Some(point.crash),
            _ => None,
        }
    }

    fn crash(&mut self, crash: Crash) {
        self.down = true;
        if crash.is_power_cut() {
            // A power cut hits every log, not only the one that was being written.
            for log in self.logs.values_mut() {
                log.cut_power(crash == Crash::PowerTears);
            }
        }
    }
}

/// The store of a sweep. Clones share their logs.
#[derive(Clone, Default)]
pub(super) struct Disk(Arc<Mutex<DiskState>>);

impl Disk {
    /// Starts a new process on the same logs, which will crash at `crash_point`.
    pub(super) fn boot(&self, crash_point: Option<CrashPoint>) {
        let mut state = self.state();
        state.operations = 0;
        state.crash_point = crash_point;
        state.down = false;
    }

    /// Whether the current process has crashed.
    pub(super) fn is_down(&self) -> bool {
        self.state().down
    }

    /// How many appends and syncs the current process has made.
    pub(super) fn operations(&self) -> usize {
        self.state().operations
    }

    /// For a store that keeps its own logs: counts one operation, and gives the crash planned for it.
    pub(super) fn begin_operation(&self) -> Result<Option<Crash>, SessionError> {
        let mut state = self.state();
        if state.down { Err(crashed()) } else { Ok(state.begin_operation()) }
    }

    /// For such a store: ends the current process.
    pub(super) fn crash(&self, crash: Crash) {
        self.state().crash(crash);
    }

    fn state(&self) -> MutexGuard<'_, DiskState> {
        lock(&self.0)
    }
}

#[async_trait]
impl Store for Disk {
    // There is no check for a second writer: a crashed process holds no lock.
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        self.state().logs.entry(id.clone()).or_default();
        Ok(Box::new(DiskWriter { disk: self.clone(), id: id.clone() }))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        let records = match self.state().logs.get(id) {
            Some(log) => log.batches.concat(),
            None => Vec::new(),
        };
        let skipped = seq.saturating_sub(1) as usize;
        Box::pin(stream::iter(records.into_iter().skip(skipped).map(Ok)))
    }

    fn list(&self) -> StoreStream<Listing> {
        let listings: Vec<_> =
            self.state().logs.keys().map(|id| Ok(Listing::new(id.clone(), 0))).collect();
        Box::pin(stream::iter(listings))
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        match self.state().logs.remove(id) {
            Some(_) => Ok(()),
            None => Err(SessionError::NotFound(id.to_string())),
        }
    }
}

struct DiskWriter {
    disk: Disk,
    id: SessionId,
}

#[async_trait]
impl Writer for DiskWriter {
    fn last_seq(&self) -> u64 {
        let state = self.disk.state();
        state.logs[&self.id].batches.iter().map(|batch| batch.len() as u64).sum()
    }

    fn torn_tail(&self) -> Option<String> {
        if self.disk.state().logs[&self.id].torn {
            Some("the power failed during a write".into())
        } else {
            None
        }
    }

    async fn append(&mut self, _: u64, batch: &[Vec<u8>], sync: bool) -> Result<(), SessionError> {
        let mut state = self.disk.state();
        if state.down {
            return Err(crashed());
        }
        let crash = state.begin_operation();
        let reaches_the_write = crash != Some(Crash::KillBefore);
        let reaches_the_sync = matches!(crash, None | Some(Crash::PowerAfter));

        let log = state.logs.entry(self.id.clone()).or_default();
        if reaches_the_write && !batch.is_empty() {
            log.batches.push(batch.to_vec());
        }
        if reaches_the_sync && sync {
            log.sync();
        }

        if let Some(crash) = crash {
            state.crash(crash);
            return Err(crashed());
        }
        Ok(())
    }
}

pub(super) fn crashed() -> SessionError {
    SessionError::store("append", "the process has crashed")
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::TryStreamExt;

    const SYNCED: bool = true;
    const UNSYNCED: bool = false;

    async fn open(disk: &Disk, id: &str) -> Box<dyn Writer> {
        disk.open(&id.parse().unwrap()).await.unwrap()
    }

    async fn append(writer: &mut Box<dyn Writer>, record: &str, sync: bool) -> bool {
        writer.append(writer.last_seq() + 1, &[record.into()], sync).await.is_ok()
    }

    async fn contents(disk: &Disk, id: &str) -> String {
        let records: Vec<_> = disk.read(&id.parse().unwrap(), 1).try_collect().await.unwrap();
        String::from_utf8(records.concat()).unwrap()
    }

    /// Appends `a` with a sync and `b` without, and crashes while appending `c` with a sync.
    async fn crashed_by(crash: Crash) -> Disk {
        let disk = Disk::default();
        disk.boot(Some(CrashPoint { operation: 2, crash }));
        let mut writer = open(&disk, "s").await;
        assert!(append(&mut writer, "a", SYNCED).await, "{crash:?}: a is before the crash");
        assert!(append(&mut writer, "b", UNSYNCED).await, "{crash:?}: b is before the crash");
        assert!(!append(&mut writer, "c", SYNCED).await, "{crash:?}: c crashes");
        assert!(!append(&mut writer, "d", SYNCED).await, "{crash:?}: d is after the crash");
        disk
    }

    #[tokio::test]
    async fn each_crash_leaves_what_a_real_one_could() {
        for (crash, left, is_torn) in [
            (Crash::KillBefore, "ab", false),
            (Crash::KillAfter, "abc", false),
            (Crash::PowerLoses, "a", false),
            (Crash::PowerTears, "ab", true),
            (Crash::PowerAfter, "abc", false),
        ] {
            let disk = crashed_by(crash).await;
            assert!(disk.is_down(), "{crash:?} ends the process");
            assert_eq!(contents(&disk, "s").await, left, "what {crash:?} leaves");
            let torn_tail = open(&disk, "s").await.torn_tail();
            assert_eq!(torn_tail.is_some(), is_torn, "whether {crash:?} tears the log");
        }
    }

    #[tokio::test]
    async fn a_tail_stays_torn_until_a_synced_append_replaces_it() {
        let disk = crashed_by(Crash::PowerTears).await;
        disk.boot(None);
        let mut writer = open(&disk, "s").await;

        append(&mut writer, "x", UNSYNCED).await;
        assert!(writer.torn_tail().is_some());

        append(&mut writer, "y", SYNCED).await;
        assert_eq!(writer.torn_tail(), None);
        assert_eq!(disk.operations(), 2, "a new process counts from 0");
    }

    #[tokio::test]
    async fn a_power_cut_hits_every_log() {
        let disk = Disk::default();
        disk.boot(Some(CrashPoint { operation: 1, crash: Crash::PowerAfter }));

        append(&mut open(&disk, "parent").await, "a", UNSYNCED).await;
        append(&mut open(&disk, "child").await, "b", SYNCED).await;

        assert_eq!(contents(&disk, "parent").await, "");
        assert_eq!(contents(&disk, "child").await, "b");
    }
}
