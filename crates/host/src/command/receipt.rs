//! Proof in the log that a command was dealt with.
//!
//! A cancel that finds no turn and an approval that comes too soon change nothing. Without a
//! receipt, a second delivery would let them hit whatever is there by then.

use crate::{Command, HostError};
use minidsh_session_api::{
    Cacheable, Custom, Event, Projection, Record, Session, SessionError, State,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::HashMap;

/// The name of the `custom` record that holds a receipt.
const RECORD_NAME: &str = "command/receipt";

/// A reason may quote the command, and goes into the log and back through the sender's queue.
const MAX_REASON_CHARS: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Receipt {
    Accepted,
    Refused(String),
}

impl Receipt {
    /// The receipt that `event` holds, with the id of its command.
    pub(crate) fn from_event(event: &Event) -> Option<(&str, Receipt)> {
        let Event::Custom(Custom { name, data, .. }) = event else { return None };
        if name != RECORD_NAME {
            return None;
        }
        let receipt = match data["refused"].as_str() {
            Some(why) => Receipt::Refused(why.into()),
            None => Receipt::Accepted,
        };
        Some((data["id"].as_str()?, receipt))
    }

    /// Who sent the command whose receipt `event` holds.
    pub(super) fn sender_in(event: &Event) -> Option<Value> {
        let Event::Custom(custom) = event else { return None };
        custom.data.get("sender").cloned()
    }

    fn to_event(&self, command: &Command) -> Event {
        let mut data = json!({"id": command.id});
        if let Receipt::Refused(why) = self {
            data["refused"] = json!(why);
        }
        if let Some(sender) = &command.sender {
            data["sender"] = sender.clone();
        }
        Custom::new(RECORD_NAME, data).into()
    }
}

/// The receipts in a log, by the id of their command.
#[derive(Default, Serialize, Deserialize)]
struct Receipts(HashMap<String, Receipt>);

impl Projection for Receipts {
    fn apply(&mut self, record: &Record) {
        if let Some((command_id, receipt)) = Receipt::from_event(&record.event) {
            self.0.insert(command_id.into(), receipt);
        }
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

/// Carries a command out, or repeats its first answer if it has a receipt.
///
/// `effect` gives the events to append, or else the reason to refuse the command.
pub(crate) async fn apply_once(
    session: &dyn Session,
    command: &Command,
    effect: impl FnOnce(&State) -> Result<Vec<Event>, String> + Send,
) -> Result<(), HostError> {
    match find_or_append(session, command, effect).await {
        Ok(Receipt::Accepted) => Ok(()),
        Ok(Receipt::Refused(why)) => Err(HostError::Refused(why)),
        Err(error) => Err(error.into()),
    }
}

async fn find_or_append(
    session: &dyn Session,
    command: &Command,
    effect: impl FnOnce(&State) -> Result<Vec<Event>, String> + Send,
) -> Result<Receipt, SessionError> {
    let earlier = session.project(|all: &Receipts| all.0.get(command.id()).cloned()).await?;
    if let Some(receipt) = earlier {
        return Ok(receipt);
    }

    // The effect and the receipt are one batch, so no crash leaves one without the other.
    let mut receipt = Receipt::Accepted;
    let effect_and_receipt = |state: &State| {
        let mut batch = Vec::new();
        match effect(state).and_then(|events| check_grammar(state, events)) {
            Ok(events) => batch = events,
            Err(why) => receipt = Receipt::Refused(why.chars().take(MAX_REASON_CHARS).collect()),
        }
        batch.push(receipt.to_event(command));
        batch
    };
    session.append_with(effect_and_receipt).await?;

    // A `custom` record is not synced by itself, and the sender is about to forget the command.
    session.sync().await?;
    Ok(receipt)
}

/// What the log would reject is refused, since it would be rejected on every attempt.
fn check_grammar(state: &State, events: Vec<Event>) -> Result<Vec<Event>, String> {
    let mut trial = state.clone();
    for event in &events {
        let record = Record::new(trial.seq() + 1, 0, event.clone());
        let checked = record.encode().and_then(|_| trial.apply(&record));
        if let Err(SessionError::Rejected { rule, .. }) = checked {
            return Err(rule);
        }
    }
    Ok(events)
}
