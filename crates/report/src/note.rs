//! The records that are neither a message nor a call, in words.

use crate::words::{count, json, tokens};
use minidsh_session_api::{Edit, Event, InputQueued, ModelCall, Record};

pub(crate) struct Note {
    /// Our own words.
    pub(crate) title: String,
    /// The log's words, such as a name.
    pub(crate) subject: Option<String>,
    /// Each a label of ours, and a text of the log's.
    pub(crate) parts: Vec<(String, String)>,
    /// Whether it changes the course of the session.
    pub(crate) weighty: bool,
}

impl Note {
    pub(crate) fn of(record: &Record) -> Option<Note> {
        Some(match &record.event {
            Event::SessionConfig(config) => {
                Note::new("Settings").about(&config.model.name).with("In force", json(config))
            }
            Event::SessionRepair(repair) => {
                Note::weighty("Records were lost here").with("Detail", &repair.detail)
            }
            Event::SessionRewind(rewind) => {
                Note::weighty(format!("Rewound to record {}", rewind.to))
            }
            Event::TurnCancel(cancel) => Note::weighty("Asked to stop by")
                .about(&cancel.by)
                .with("Detail", cancel.detail.clone().unwrap_or_default()),
            Event::ModelCall(call) => model_call(call),
            Event::SurfaceReplace(replace) => {
                let title = format!("Context compacted, in {}", count(replace.edits.len(), "edit"));
                Note { parts: replace.edits.iter().map(edit).collect(), ..Note::weighty(title) }
            }
            Event::Custom(fact) => {
                Note::new("Noted").about(&fact.name).with("Data", json(&fact.data))
            }
            Event::Unknown(unknown) => Note::weighty("A record that this release does not know")
                .about(&unknown.kind)
                .with("Fields", json(&unknown.fields)),
            _ => return None,
        })
    }

    pub(crate) fn unclaimed(input: &InputQueued) -> Note {
        Note::weighty("Queued, and not yet shown to the model").with("Input", &input.content)
    }

    /// A record after one of an unknown type, which may have changed what it means.
    pub(crate) fn unread(record: &Record) -> Note {
        Note::new("Not interpreted").about(record.event.kind()).with("Record", json(record))
    }

    fn new(title: impl Into<String>) -> Note {
        Note { title: title.into(), subject: None, parts: Vec::new(), weighty: false }
    }

    fn weighty(title: impl Into<String>) -> Note {
        Note { weighty: true, ..Note::new(title) }
    }

    fn about(self, subject: &str) -> Note {
        Note { subject: (!subject.is_empty()).then(|| subject.into()), ..self }
    }

    fn with(mut self, label: &str, text: impl Into<String>) -> Note {
        self.parts.extend(Some((label.into(), text.into())).filter(|(_, text)| !text.is_empty()));
        self
    }
}

fn model_call(call: &ModelCall) -> Note {
    Note::new(format!("Model call ({}) for", tokens(call.usage)))
        .about(&call.purpose)
        .with(
            "Messages shown",
            Vec::from_iter(call.shown.iter().map(|seq| format!("#{seq}"))).join(" "),
        )
        .with("Instruction", &call.instruction)
        .with("Reply", &call.reply)
        .with("Error", call.error.as_ref().map(ToString::to_string).unwrap_or_default())
}

fn edit(edit: &Edit) -> (String, String) {
    match edit {
        Edit::Rewrite { seq, content, .. } => (format!("Message #{seq} becomes"), content.clone()),
        Edit::Strip { seq, .. } => {
            (format!("Message #{seq} loses its reasoning and other blocks"), String::new())
        }
        Edit::Collapse { first, last, content: Some(content), .. } => {
            (format!("Messages #{first} to #{last} become"), content.clone())
        }
        Edit::Collapse { first, last, .. } => {
            (format!("Messages #{first} to #{last} are taken out"), String::new())
        }
        other => ("Edit".into(), json(other)),
    }
}
