//! Every surface that a log has had, in space that is proportional to the log.
//!
//! The *surface* is the list of messages that the model sees, and a *view* is one version of it. Each
//! view is stored as a change of an earlier one. So a message is held once, however many requests
//! showed it, and a rewind only points back to a view that exists.

use minidsh_message::Message;
use minidsh_session_api::{Edit, Event, Record, Surface};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// A message of the surface, and the `seq` by which the surface is ordered.
pub(crate) struct Entry {
    pub(crate) seq: u64,
    pub(crate) message: Arc<Message>,
}

#[derive(Default)]
pub(crate) struct View {
    /// The index of the view that it changes. View 0 is empty, and has none.
    pub(crate) base: Option<usize>,
    /// The runs of messages that it takes out, by their `seq`.
    pub(crate) removed: Vec<RangeInclusive<u64>>,
    /// The messages that it then puts in.
    pub(crate) added: Vec<Entry>,
}

pub(crate) struct Views {
    views: Vec<View>,
    /// The index of the view in force after each record, by the record's `seq`.
    view_after: Vec<usize>,
    /// How many messages the current view has.
    message_count: usize,
}

impl Default for Views {
    fn default() -> Self {
        Views { views: vec![View::default()], view_after: vec![0], message_count: 0 }
    }
}

impl Views {
    pub(crate) fn all(&self) -> &[View] {
        &self.views
    }

    /// The index of the view in force.
    pub(crate) fn current(&self) -> usize {
        self.view_after.last().copied().unwrap_or(0)
    }

    pub(crate) fn message_count(&self) -> usize {
        self.message_count
    }

    /// Takes in the next record, with the surface that it led to.
    pub(crate) fn follow(&mut self, record: &Record, surface: &Surface) {
        let length = surface.places().len();
        let index = match &record.event {
            Event::SessionRewind(rewind) => {
                self.view_after.get(rewind.to as usize).copied().unwrap_or(self.current())
            }
            Event::SurfaceReplace(replace) => {
                let removed: Vec<_> = replace.edits.iter().filter_map(edited_range).collect();
                let added = replacements(surface, &removed);
                self.add_view(removed, added)
            }
            // Any other record can only append messages.
            _ => {
                let appended = self.message_count..length;
                let added = appended.filter_map(|index| entry(surface, index)).collect();
                self.add_view(Vec::new(), added)
            }
        };
        self.view_after.push(index);
        self.message_count = length;
    }

    /// Adds a change of the current view, unless it changes nothing. Returns the view then in force.
    fn add_view(&mut self, removed: Vec<RangeInclusive<u64>>, added: Vec<Entry>) -> usize {
        if removed.is_empty() && added.is_empty() {
            return self.current();
        }
        self.views.push(View { base: Some(self.current()), removed, added });
        self.views.len() - 1
    }
}

fn edited_range(edit: &Edit) -> Option<RangeInclusive<u64>> {
    match *edit {
        Edit::Rewrite { seq, .. } | Edit::Strip { seq, .. } => Some(seq..=seq),
        Edit::Collapse { first, last, .. } => Some(first..=last),
        _ => None,
    }
}

/// The messages that took the place of the ranges `removed`, which ascend.
///
/// Such a message has the `seq` of the first one that it replaced.
fn replacements(surface: &Surface, removed: &[RangeInclusive<u64>]) -> Vec<Entry> {
    let starts_a_range = |seq| removed.binary_search_by_key(&seq, |range| *range.start()).is_ok();
    let places = surface.places().iter().enumerate();
    places
        .filter(|(_, place)| starts_a_range(place.seq))
        .filter_map(|(index, _)| entry(surface, index))
        .collect()
}

fn entry(surface: &Surface, index: usize) -> Option<Entry> {
    let seq = surface.places().get(index)?.seq;
    let message = surface.messages().get(index)?.clone();
    Some(Entry { seq, message })
}
