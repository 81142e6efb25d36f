//! The summaries of a folder's sessions, in memory from the first list on.
//!
//! A session is a *suspect* if its log may have changed since its summary was made, and a list
//! looks at each suspect's file. What this process writes is a suspect at once. What others write
//! is found by a *scan* of the whole folder.

use crate::summaries::{Kept, Version};
use minidsh_session_api::{SessionId, SessionPage, SessionQuery};
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Up to this many logs, a scan takes a few milliseconds, and every list begins with one.
const SMALL_FOLDER: usize = 2000;

/// A larger folder is scanned at most this often, and no list but the first waits for it.
const SCAN_INTERVAL: Duration = Duration::from_secs(10);

/// When this many ends are known, all are forgotten, and those that are still polled come back.
const MAX_ENDS: usize = 20_000;

#[derive(Default)]
pub(crate) struct Index(Mutex<Known>);

#[derive(Default)]
struct Known {
    kept: HashMap<SessionId, Kept>,
    suspects: HashSet<SessionId>,
    /// The sessions that have a writer in this process.
    open: HashSet<SessionId>,
    /// For followers who poll: a `seq` that each log did not reach at that version.
    ends: HashMap<SessionId, (Version, u64)>,
    /// Set from the start of the first scan. A process that never lists holds no summaries.
    is_used: bool,
    /// None until the first scan has ended.
    last_scan: Option<Instant>,
}

pub(crate) enum Scan {
    First,
    Now,
    InBackground,
    NotDue,
}

/// Held by a session's writer.
pub(crate) struct Writing {
    index: Arc<Index>,
    id: SessionId,
}

impl Index {
    /// Says which scan the next list needs, and counts it as begun.
    pub(crate) fn begin_scan(&self) -> Scan {
        let mut known = self.lock();
        known.is_used = true;
        let Some(last_scan) = known.last_scan else { return Scan::First };
        if known.kept.len() <= SMALL_FOLDER {
            return Scan::Now;
        }
        if last_scan.elapsed() < SCAN_INTERVAL {
            return Scan::NotDue;
        }
        known.last_scan = Some(Instant::now());
        Scan::InBackground
    }

    /// Takes in what the folder's file of summaries holds.
    pub(crate) fn load(&self, mut stored: HashMap<SessionId, Kept>) {
        let mut known = self.lock();
        stored.extend(known.kept.drain());
        known.kept = stored;
    }

    /// Takes in what a scan found. It only adds suspects, so it does no harm if it is out of date.
    pub(crate) fn end_scan(&self, mut found: HashMap<SessionId, Version>) {
        let known = &mut *self.lock();
        for (id, kept) in &known.kept {
            if found.remove(id) != Some(kept.version) {
                known.suspects.insert(id.clone());
            }
        }
        known.suspects.extend(found.into_keys());
        known.last_scan = Some(Instant::now());
    }

    pub(crate) fn suspects(&self) -> Vec<SessionId> {
        let known = self.lock();
        known.suspects.union(&known.open).cloned().collect()
    }

    /// Clears a suspect if its summary holds at this `version`, and says whether it does.
    pub(crate) fn confirm(&self, id: &SessionId, version: Version) -> bool {
        let mut known = self.lock();
        let holds = known.kept.get(id).is_some_and(|kept| kept.version == version);
        if holds {
            known.suspects.remove(id);
        }
        holds
    }

    pub(crate) fn keep(&self, kept: Kept) {
        let mut known = self.lock();
        if known.is_used {
            known.kept.insert(kept.summary.id.clone(), kept);
        }
    }

    pub(crate) fn forget(&self, id: &SessionId) {
        let mut known = self.lock();
        known.kept.remove(id);
        known.suspects.remove(id);
    }

    /// Whether the log is known to have no record from `seq` on, at this `version`.
    pub(crate) fn ends_before(&self, id: &SessionId, version: Version, seq: u64) -> bool {
        self.lock().ends.get(id).is_some_and(|(known_at, end)| *known_at == version && *end <= seq)
    }

    pub(crate) fn note_end(&self, id: SessionId, version: Version, seq: u64) {
        let mut known = self.lock();
        if known.ends.len() == MAX_ENDS {
            known.ends.clear();
        }
        known.ends.insert(id, (version, seq));
    }

    pub(crate) fn len(&self) -> usize {
        self.lock().kept.len()
    }

    pub(crate) fn page(&self, query: &SessionQuery) -> SessionPage {
        query.page_of(self.lock().kept.values().map(|kept| &kept.summary))
    }

    pub(crate) fn begin_writing(self: &Arc<Self>, id: &SessionId) -> Writing {
        self.lock().open.insert(id.clone());
        Writing { index: self.clone(), id: id.clone() }
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        let mut known = self.index.lock();
        known.open.remove(&self.id);
        if known.is_used {
            known.suspects.insert(self.id.clone());
        }
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").finish_non_exhaustive()
    }
}
