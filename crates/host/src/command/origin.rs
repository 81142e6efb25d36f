//! Telling a command that is sent again from another one that has taken its id.

use super::receipt::Receipt;
use crate::HostError;
use minidsh_session_api::{Cacheable, Event, Projection, Record, Session};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;

/// What a command has in common with its repeats, besides the id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(super) is_input: bool,
    pub(crate) sender: Option<Value>,
}

impl Origin {
    /// The id and the origin of the command that `event` stands for.
    pub(crate) fn of(event: &Event) -> Option<(&str, Origin)> {
        if let Event::InputQueued(input) = event {
            return Some((&input.id, Origin { is_input: true, sender: input.sender.clone() }));
        }
        let (id, _) = Receipt::from_event(event)?;
        Some((id, Origin { is_input: false, sender: Receipt::sender_in(event) }))
    }

    /// Otherwise the second caller would get the first one's answer, or replace it.
    pub(crate) fn check_repeats(&self, first: &Origin) -> Result<(), HostError> {
        if self == first {
            return Ok(());
        }
        Err(HostError::Refused(
            "its id is that of another sender's command, or another kind".into(),
        ))
    }

    /// Checks a command against whatever has its `id` in the log.
    pub(super) async fn check_in(&self, session: &dyn Session, id: &str) -> Result<(), HostError> {
        match session.project(|all: &Origins| all.0.get(id).cloned()).await? {
            Some(first) => self.check_repeats(&first),
            None => Ok(()),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Origins(HashMap<String, Origin>);

impl Projection for Origins {
    fn apply(&mut self, record: &Record) {
        if let Some((id, origin)) = Origin::of(&record.event) {
            self.0.entry(id.to_owned()).or_insert(origin);
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}
