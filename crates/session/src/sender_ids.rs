//! Knowing an input, a cancel or a delivery that is sent a second time.

use minidsh_session_api::{Event, InputQueued, Record};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// The ids that senders gave the inputs, cancels and deliveries in a log.
///
/// They grow with the log, and so are kept here and not in the state, which every append clones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SenderIds(HashSet<Box<str>>);

impl SenderIds {
    pub(crate) fn remember(&mut self, record: &Record) {
        if let Some(id) = sender_id(record) {
            self.0.insert(id.into());
        }
    }

    pub(crate) fn is_repeat(&self, record: &Record) -> bool {
        sender_id(record).is_some_and(|id| self.0.contains(id))
    }
}

fn sender_id(record: &Record) -> Option<&str> {
    match &record.event {
        // An id that was made from the `seq` is no sender's, and is not worth the memory.
        Event::InputQueued(input) if input.id != InputQueued::id_at(record.seq) => Some(&input.id),
        Event::TurnCancel(cancel) => cancel.id.as_deref(),
        Event::WaitDelivery(delivery) => delivery.id.as_deref(),
        _ => None,
    }
}
