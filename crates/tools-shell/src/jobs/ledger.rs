//! What a log says of jobs.

use minidsh_tools_api::Call;
use minidsh_tools_api::session_api::{Cacheable, Custom, Event, Projection, Record, SessionError};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

const START: &str = "job/start";
/// The model has been told how the job ended.
const END: &str = "job/end";

/// A message names a job by this much of its command.
const COMMAND_CHARS: usize = 80;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    count: u64,
    /// The command of each job whose end the model has not been told.
    open: BTreeMap<u64, String>,
}

impl Ledger {
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn open_jobs(&self) -> BTreeMap<u64, String> {
        self.open.clone()
    }
}

impl Projection for Ledger {
    fn apply(&mut self, record: &Record) {
        let Event::Custom(Custom { name, data, .. }) = &record.event else { return };
        let Some(number) = data["job"].as_u64() else { return };
        if name == START {
            self.count = self.count.max(number);
            self.open.insert(number, data["command"].as_str().unwrap_or_default().to_owned());
        } else if name == END {
            self.open.remove(&number);
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

pub(super) async fn note_start(call: &Call, number: u64, line: &str) -> Result<(), SessionError> {
    let command: String = line.chars().take(COMMAND_CHARS).collect();
    call.note(START, json!({"job": number, "command": command})).await
}

pub(super) fn end(number: u64) -> Event {
    Custom::new(END, json!({"job": number})).into()
}
