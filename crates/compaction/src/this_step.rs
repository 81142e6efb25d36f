//! What the open step has done about room. A step that is taken up after a crash goes on from there,
//! and so ends as it would have without the crash.

use crate::summary;
use minidsh_session_api::{Cacheable, Event, ModelCall, Projection, Record};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ThisStep {
    is_open: bool,
    /// The requests for a summary that is not on the surface yet, in order.
    pub(crate) summary_calls: Vec<ModelCall>,
    pub(crate) stage: Stage,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stage {
    #[default]
    Begun,
    /// A summary has replaced messages. Whether that was enough may not have been checked.
    Summarised,
    /// Reminders were added, which happens only once the request has been found to fit.
    Reminded,
}

impl Projection for ThisStep {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::StepStart(_) => self.is_open = true,
            Event::StepEnd(_) => *self = ThisStep::default(),
            // A user who asks for a summary between turns wants a new one each time.
            _ if !self.is_open => {}
            Event::ModelCall(call) if call.purpose == summary::PURPOSE => {
                self.summary_calls.push(call.clone());
            }
            Event::SurfaceReplace(_) if !self.summary_calls.is_empty() => {
                self.summary_calls.clear();
                self.stage = Stage::Summarised;
            }
            // A refused request, or another model, is a reason to ask afresh.
            Event::RequestError(_) | Event::SessionConfig(_) => self.summary_calls.clear(),
            Event::UserMessage(message) if message.reminder => self.stage = Stage::Reminded,
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}
