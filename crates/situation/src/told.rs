//! What a log says that the model has been told.

use minidsh_session_api::{Cacheable, EndReason, Event, Projection, Record};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The name of the prompt's section, and the source of the messages.
pub(crate) const NAME: &str = "situation";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Told {
    /// The section's text in the first request that had it.
    pub(crate) section: Option<String>,
    /// The facts that messages have changed since.
    pub(crate) changed: BTreeMap<String, String>,
    /// Whether a compaction or a rewind may have taken those messages away.
    pub(crate) may_have_forgotten: bool,
    pub(crate) was_interrupted: bool,
    pub(crate) was_rewound: bool,
}

impl Projection for Told {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::RequestHeader(header) if self.section.is_none() => {
                self.section = header.built_in.sections.get(NAME).cloned();
            }
            Event::UserMessage(message) if message.source == NAME => {
                self.changed.extend(facts_in(&message.content));
                self.may_have_forgotten = false;
                self.was_interrupted = false;
                self.was_rewound = false;
            }
            Event::TurnStart(start) if start.resumes.is_some() => self.was_interrupted = false,
            Event::TurnEnd(end) => self.was_interrupted = end.reason == EndReason::Interrupted,
            Event::SurfaceReplace(_) => self.may_have_forgotten = true,
            Event::SessionRewind(_) => {
                self.may_have_forgotten = true;
                self.was_interrupted = false;
                self.was_rewound = true;
            }
            _ => {}
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

/// A fact is one line, whatever a folder's or a branch's name holds.
pub(crate) fn line_of(name: &str, value: &str) -> String {
    format!("- {name}: {}", value.replace(char::is_control, " "))
}

/// The line of each fact in `text`, by the fact's name.
pub(crate) fn facts_in(text: &str) -> impl Iterator<Item = (String, String)> {
    text.lines().filter_map(|line| {
        let (name, _) = line.strip_prefix("- ")?.split_once(": ")?;
        Some((name.to_owned(), line.to_owned()))
    })
}
