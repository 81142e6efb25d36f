//! Whether a summary has been tried in vain. It is a fold of the log, so it survives a restart.

use crate::summary;
use minidsh_session_api::{Cacheable, Event, Projection, Record};
use serde::{Deserialize, Serialize};

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum LastSummary {
    /// There is none to count: it worked, or there is a new turn or another model since.
    #[default]
    Settled,
    /// It may still be used, as when a crash came right after it.
    Asked,
    /// The step went on without it, since it failed or saved too little.
    InVain,
}

impl Projection for LastSummary {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::ModelCall(call) if call.purpose == summary::PURPOSE => {
                *self = LastSummary::Asked
            }
            Event::AssistantMessage(_) if *self == LastSummary::Asked => {
                *self = LastSummary::InVain
            }
            Event::SurfaceReplace(_) | Event::TurnStart(_) | Event::SessionConfig(_) => {
                *self = LastSummary::Settled;
            }
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}
