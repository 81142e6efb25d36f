//! The real JSONL store, on files that lose what was not synced when the power fails.

use super::crash::Crash;
use super::disk::{Disk, crashed};
use crate::lock::lock;
use async_trait::async_trait;
use minidsh::session_api::{Listing, SessionError, SessionId, Store, StoreStream, Writer};
use minidsh::session_jsonl::JsonlStore;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::sync::{Arc, Mutex};
use tempfile::TempDir;

/// It crashes when its [`Disk`] says so. Clones share their files.
#[derive(Clone)]
pub(super) struct Files {
    store: JsonlStore,
    disk: Disk,
    /// For each log, how many of its bytes survive a power cut.
    synced: Arc<Mutex<BTreeMap<SessionId, u64>>>,
    _folder: Arc<TempDir>,
}

impl Files {
    pub(super) fn new(disk: Disk) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let store = JsonlStore::new(folder.path());
        Ok(Files { store, disk, synced: Arc::default(), _folder: Arc::new(folder) })
    }

    fn note_sync(&self, id: &SessionId) -> io::Result<()> {
        lock(&self.synced).insert(id.clone(), fs::metadata(self.store.path(id))?.len());
        Ok(())
    }

    /// Cuts each file back to what was synced. If the cut `tears`, half of the rest stays, which is
    /// most often part of a line.
    fn cut_power(&self, tears: bool) -> io::Result<()> {
        for (id, synced) in lock(&self.synced).iter_mut() {
            let file = File::options().write(true).open(self.store.path(id))?;
            let length = file.metadata()?.len();
            // A repair may have made the file shorter than it was when it was last synced.
            let unsynced = length.saturating_sub(*synced);
            *synced = length - if tears { unsynced.div_ceil(2) } else { unsynced };
            file.set_len(*synced)?;
        }
        Ok(())
    }
}

#[async_trait]
impl Store for Files {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        let real = self.store.open(id).await?;
        lock(&self.synced).entry(id.clone()).or_default();
        Ok(Box::new(FileWriter { real, files: self.clone(), id: id.clone() }))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        self.store.read(id, seq)
    }

    fn list(&self) -> StoreStream<Listing> {
        self.store.list()
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        lock(&self.synced).remove(id);
        self.store.delete(id).await
    }
}

struct FileWriter {
    real: Box<dyn Writer>,
    files: Files,
    id: SessionId,
}

#[async_trait]
impl Writer for FileWriter {
    fn last_seq(&self) -> u64 {
        self.real.last_seq()
    }

    fn torn_tail(&self) -> Option<String> {
        self.real.torn_tail()
    }

    async fn append(
        &mut self,
        seq: u64,
        batch: &[Vec<u8>],
        sync: bool,
    ) -> Result<(), SessionError> {
        let failed = |error| SessionError::store("simulate a disk", error);
        let crash = self.files.disk.begin_operation()?;
        if crash != Some(Crash::KillBefore) {
            // What a sync would keep is noted here, so the system is spared thousands of real ones.
            self.real.append(seq, batch, false).await?;
        }
        if sync && matches!(crash, None | Some(Crash::PowerAfter)) {
            self.files.note_sync(&self.id).map_err(failed)?;
        }

        let Some(crash) = crash else { return Ok(()) };
        self.files.disk.crash(crash);
        if crash.is_power_cut() {
            self.files.cut_power(crash == Crash::PowerTears).map_err(failed)?;
        }
        Err(crashed())
    }
}
