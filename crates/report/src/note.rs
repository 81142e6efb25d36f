//! The records that are neither a message nor a call, in words.

use crate::words::{Labelled, count, json, tokens};
use minidsh_session_api::{
    Edit, Event, InputQueued, ModelCall, Record, SubagentLink, SurfaceReplace,
};

pub(crate) struct Note {
    /// What links to it point at, if any do.
    pub(crate) anchor: Option<String>,
    /// Our own words.
    pub(crate) title: String,
    /// The log's words, such as a name, which follow the title.
    pub(crate) subject: Option<String>,
    pub(crate) details: Vec<Labelled>,
    /// Whether it changes the course of the session.
    pub(crate) is_major: bool,
}

impl Note {
    /// The note for `record`, or `None` if a page shows the record in another way.
    pub(crate) fn of(record: &Record) -> Option<Note> {
        let note = match &record.event {
            Event::SessionConfig(config) => {
                Note::minor("Settings").about(&config.model.name).with("In force", json(config))
            }
            Event::SessionRepair(repair) => {
                Note::major("Records were lost here").with("Detail", &repair.detail)
            }
            Event::SessionRewind(rewind) => Note::major(format!("Rewound to record {}", rewind.to)),
            Event::TurnCancel(cancel) => Note::major("Asked to stop by")
                .about(&cancel.by)
                .with("Detail", cancel.detail.as_deref().unwrap_or_default()),
            Event::ModelCall(call) => Note::model_call(call),
            Event::SurfaceReplace(replace) => Note::compaction(record.seq, replace),
            Event::RequestContext(context) => Note::minor("Given for one request only, by")
                .about(&context.source)
                .with("Text", &context.content),
            // The call's card shows it.
            Event::Custom(_) if SubagentLink::from_event(&record.event).is_some() => return None,
            Event::Custom(custom) => {
                Note::minor("Noted").about(&custom.name).with("Data", json(&custom.data))
            }
            Event::Unknown(unknown) => Note::major("A record that this release does not know")
                .about(&unknown.kind)
                .with("Fields", json(&unknown.fields)),
            _ => return None,
        };
        Some(note)
    }

    /// An input that is still in the queue at the end of the log.
    pub(crate) fn unclaimed(input: &InputQueued) -> Note {
        Note::major("Queued, and not yet shown to the model").with("Input", &input.content)
    }

    /// A record after one of an unknown type, which may have changed what it means.
    pub(crate) fn uninterpreted(record: &Record) -> Note {
        Note::minor("Not interpreted").about(record.event.kind()).with("Record", json(record))
    }

    /// A request that was no step, such as the one for a summary.
    fn model_call(call: &ModelCall) -> Note {
        let shown: Vec<String> = call.shown.iter().map(|seq| format!("#{seq}")).collect();
        let error = call.error.as_ref().map(ToString::to_string);
        Note::minor(format!("Model call ({}) for", tokens(call.usage)))
            .about(&call.purpose)
            .with("Messages shown", shown.join(" "))
            .with("Instruction", &call.instruction)
            .with("Reply", &call.reply)
            .with("Error", error.unwrap_or_default())
    }

    fn compaction(seq: u64, replace: &SurfaceReplace) -> Note {
        let edit_count = count(replace.edits.len(), "edit");
        let mut note = Note::major(format!("Context compacted, in {edit_count}"));
        note.anchor = Some(format!("compaction-{seq}"));
        note.details = replace.edits.iter().map(describe_edit).collect();
        note
    }

    fn minor(title: impl Into<String>) -> Note {
        Note {
            anchor: None,
            title: title.into(),
            subject: None,
            details: Vec::new(),
            is_major: false,
        }
    }

    fn major(title: impl Into<String>) -> Note {
        Note { is_major: true, ..Note::minor(title) }
    }

    /// Sets the subject, unless it is empty.
    fn about(mut self, subject: &str) -> Note {
        if !subject.is_empty() {
            self.subject = Some(subject.to_owned());
        }
        self
    }

    /// Adds a detail, unless its text is empty.
    fn with(mut self, label: &str, text: impl Into<String>) -> Note {
        let text = text.into();
        if !text.is_empty() {
            self.details.push(Labelled::new(label, text));
        }
        self
    }
}

fn describe_edit(edit: &Edit) -> Labelled {
    match edit {
        Edit::Rewrite { seq, content, .. } => {
            Labelled::new(format!("Message #{seq} becomes"), content)
        }
        Edit::Strip { seq, .. } => {
            Labelled::new(format!("Message #{seq} loses its reasoning and other blocks"), "")
        }
        Edit::Collapse { first, last, content: Some(content), .. } => {
            Labelled::new(format!("Messages #{first} to #{last} become"), content)
        }
        Edit::Collapse { first, last, .. } => {
            Labelled::new(format!("Messages #{first} to #{last} are taken out"), "")
        }
        other => Labelled::new("Edit", json(other)),
    }
}
