//! Every surface that a log has had, in space that grows with the log.
//!
//! Each version is told as a change of an earlier one, so a message is held once however many
//! requests showed it, and a rewind only points back.

use minidsh_message::Message;
use minidsh_session_api::{Edit, Event, Record, Surface};
use std::sync::Arc;

/// One version of the surface. Its messages are in the order of their `seq`.
#[derive(Default)]
pub(crate) struct View {
    /// The version that it is a change of. Version 0 is empty, and has none.
    pub(crate) base: Option<usize>,
    /// The first and last `seq` of each run of messages that it takes out.
    pub(crate) drops: Vec<(u64, u64)>,
    /// The messages that it then puts in.
    pub(crate) adds: Vec<(u64, Arc<Message>)>,
}

pub(crate) struct Views {
    pub(crate) all: Vec<View>,
    /// The version in force after each record, by its `seq`.
    after: Vec<usize>,
    /// How many messages that is now.
    pub(crate) len: usize,
}

impl Views {
    pub(crate) fn new() -> Self {
        Views { all: vec![View::default()], after: vec![0], len: 0 }
    }

    pub(crate) fn current(&self) -> usize {
        self.after.last().copied().unwrap_or(0)
    }

    /// Takes in the next record, with the surface that it led to.
    pub(crate) fn follow(&mut self, record: &Record, surface: &Surface) {
        let (places, mut version) = (surface.places(), self.current());
        let entry = |at| Some((places.get(at)?.seq, surface.messages().get(at)?.clone()));
        let mut view = View { base: Some(version), ..View::default() };
        match &record.event {
            Event::SessionRewind(rewind) => {
                version = self.after.get(rewind.to as usize).copied().unwrap_or(version);
            }
            Event::SurfaceReplace(replace) => {
                view.drops = replace.edits.iter().filter_map(span).collect();
                let edited = |at: &usize| {
                    view.drops.binary_search_by_key(&places[*at].seq, |run| run.0).is_ok()
                };
                view.adds = (0..places.len()).filter(edited).filter_map(entry).collect();
            }
            _ => view.adds = (self.len..places.len()).filter_map(entry).collect(),
        }
        if !view.adds.is_empty() || !view.drops.is_empty() {
            version = self.all.len();
            self.all.push(view);
        }
        self.after.push(version);
        self.len = places.len();
    }
}

fn span(edit: &Edit) -> Option<(u64, u64)> {
    match *edit {
        Edit::Rewrite { seq, .. } | Edit::Strip { seq, .. } => Some((seq, seq)),
        Edit::Collapse { first, last, .. } => Some((first, last)),
        _ => None,
    }
}
