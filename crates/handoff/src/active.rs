//! Who has the conversation, as the log says.

use minidsh_session_api::{Cacheable, Event, Projection, Record, ToolOutcome};
use serde::{Deserialize, Serialize};

/// The key, in the `meta` of a result, of the member that it hands the conversation to.
pub(crate) const META_KEY: &str = "handed_to";

/// Who had the conversation from each record on that changed it. None is the team's first member.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Handovers(Vec<(u64, Option<String>)>);

impl Handovers {
    pub(crate) fn latest(&self) -> Option<String> {
        self.after(u64::MAX)
    }

    fn after(&self, seq: u64) -> Option<String> {
        self.0.iter().rfind(|(since, _)| *since <= seq)?.1.clone()
    }
}

impl Projection for Handovers {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ToolResult(result) if result.outcome == ToolOutcome::Ok => {
                if let Some(name) = result.meta.get(META_KEY).and_then(|name| name.as_str()) {
                    self.0.push((record.seq, Some(name.to_owned())));
                }
            }
            // Added and not cut back, since a later rewind may undo this one.
            Event::SessionRewind(rewind) => self.0.push((record.seq, self.after(rewind.to))),
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}
