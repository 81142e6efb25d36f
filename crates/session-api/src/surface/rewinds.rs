//! Which records a log's rewinds have undone.
//!
//! Memory holds only the latest surface, so an earlier one has to be built again from the log. That
//! takes two folds. The first finds the rewinds. The second knows from its start which records they
//! undo, and leaves those out of the surface.

use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Rewind {
    /// The `seq` of the rewind itself.
    seq: u64,
    /// The `seq` of the last record that it keeps.
    to: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Rewinds {
    /// Every rewind that this fold or an earlier one has met, oldest first.
    known: Arc<Vec<Rewind>>,
    /// The `seq`s that this fold leaves out, latest first. Each range ends with its rewind.
    undone: Arc<Vec<RangeInclusive<u64>>>,
}

impl Rewinds {
    pub(super) fn note(&mut self, seq: u64, to: u64) {
        // The second fold meets again those that the first one found.
        let is_new = self.known.last().is_none_or(|latest| latest.seq < seq);
        if is_new {
            Arc::make_mut(&mut self.known).push(Rewind { seq, to });
        }
    }

    /// Whether the record at `seq` is to change the surface.
    pub(super) fn keeps(&self, seq: u64) -> bool {
        // A surface that is out of date will be thrown away, and edits cannot be checked against it.
        if self.is_out_of_date() {
            return false;
        }
        !self.undone.iter().any(|range| range.contains(&seq))
    }

    /// What the next fold must know from its start, or `None` if no further fold is needed.
    pub(super) fn for_next_fold(&self) -> Option<Rewinds> {
        if !self.is_out_of_date() {
            return None;
        }
        // Walked from the end, because a rewind that a later one undid does not count.
        let mut undone = Vec::new();
        let mut kept_up_to = u64::MAX;
        for rewind in self.known.iter().rev() {
            if rewind.seq <= kept_up_to {
                undone.push(rewind.to + 1..=rewind.seq);
                kept_up_to = rewind.to;
            }
        }
        Some(Rewinds { known: self.known.clone(), undone: Arc::new(undone) })
    }

    /// Whether this fold has met a rewind that it did not know of at its start.
    fn is_out_of_date(&self) -> bool {
        let latest_known = self.known.last().map(|rewind| rewind.seq);
        let latest_undone = self.undone.first().map(|range| *range.end());
        latest_known != latest_undone
    }
}
