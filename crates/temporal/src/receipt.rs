//! Proof in the log that a command was dealt with.
//!
//! A cancel that finds no turn and an approval that comes too soon change nothing. Without a
//! receipt, a second delivery would let them hit whatever is there by then.

use crate::error::FleetError;
use minidsh_agent_api::AgentError;
use minidsh_session_api::{Custom, Event, Projection, Record, Session, SessionError, State};
use serde_json::json;
use std::collections::HashMap;

/// The name of the `custom` record that holds a receipt.
const RECORD_NAME: &str = "command/receipt";

#[derive(Clone)]
enum Receipt {
    Accepted,
    Refused(String),
}

impl Receipt {
    fn to_event(&self, command_id: &str) -> Event {
        let data = match self {
            Receipt::Accepted => json!({"id": command_id}),
            Receipt::Refused(why) => json!({"id": command_id, "refused": why}),
        };
        Custom::new(RECORD_NAME, data).into()
    }
}

/// The receipts in a log, by the id of their command.
#[derive(Default)]
struct Receipts(HashMap<String, Receipt>);

impl Projection for Receipts {
    fn apply(&mut self, record: &Record) {
        let Event::Custom(Custom { name, data, .. }) = &record.event else { return };
        if name != RECORD_NAME {
            return;
        }
        let Some(command_id) = data["id"].as_str() else { return };
        let receipt = match data["refused"].as_str() {
            Some(why) => Receipt::Refused(why.into()),
            None => Receipt::Accepted,
        };
        self.0.insert(command_id.into(), receipt);
    }
}

/// Carries a command out, or repeats its first answer if it has a receipt.
///
/// `effect` gives the events to append, or else the reason to refuse the command.
pub(crate) async fn apply_once(
    session: &dyn Session,
    command_id: &str,
    effect: impl FnOnce(&State) -> Result<Vec<Event>, String> + Send,
) -> Result<(), FleetError> {
    match find_or_append(session, command_id, effect).await {
        Ok(Receipt::Accepted) => Ok(()),
        Ok(Receipt::Refused(why)) => Err(FleetError::Refused(why)),
        Err(error) => Err(FleetError::Agent(AgentError::Session(error))),
    }
}

async fn find_or_append(
    session: &dyn Session,
    command_id: &str,
    effect: impl FnOnce(&State) -> Result<Vec<Event>, String> + Send,
) -> Result<Receipt, SessionError> {
    let earlier = session.project(|all: &Receipts| all.0.get(command_id).cloned()).await?;
    if let Some(receipt) = earlier {
        return Ok(receipt);
    }

    // The effect and the receipt are one batch, so no crash leaves one without the other.
    let mut receipt = Receipt::Accepted;
    let effect_and_receipt = |state: &State| {
        let mut batch = Vec::new();
        match effect(state) {
            Ok(events) => batch = events,
            Err(why) => receipt = Receipt::Refused(why),
        }
        batch.push(receipt.to_event(command_id));
        batch
    };
    session.append_with(effect_and_receipt).await?;

    // A `custom` record is not synced by itself, and the sender is about to forget the command.
    session.sync().await?;
    Ok(receipt)
}
