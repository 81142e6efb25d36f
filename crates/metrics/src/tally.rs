//! The figures, and the table that holds them by name.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The calls of one tool or one model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How many there were.
    pub calls: u64,
    /// How many of them failed, were refused or were cancelled.
    pub failed: u64,
    /// How long they ran, added up.
    pub time: Duration,
}

/// A tally for each name. Clones share their tallies.
#[derive(Debug, Clone, Default)]
pub(crate) struct Table(Arc<Mutex<BTreeMap<String, Tally>>>);

impl Table {
    pub(crate) fn snapshot(&self) -> BTreeMap<String, Tally> {
        self.lock().clone()
    }

    pub(crate) fn update(&self, name: &str, change: impl FnOnce(&mut Tally)) {
        let mut tallies = self.lock();
        change(tallies.entry(name.to_owned()).or_default());
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Tally>> {
        // Counters are valid at every moment, so a panic elsewhere does not spoil them.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Adds its time when it is dropped, so that a call that panics or is cancelled is timed too.
pub(crate) struct Stopwatch {
    table: Table,
    name: String,
    started: Instant,
    /// Whether dropping it also counts a failure.
    pub(crate) failed: bool,
}

impl Stopwatch {
    pub(crate) fn start(table: Table, name: String) -> Self {
        Stopwatch { table, name, started: Instant::now(), failed: false }
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        self.table.update(&self.name, |tally| {
            tally.time += self.started.elapsed();
            if self.failed {
                tally.failed += 1;
            }
        });
    }
}
