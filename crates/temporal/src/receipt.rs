//! Proof in the log that a command was dealt with.
//!
//! A cancel that finds no turn and an approval that comes too soon change nothing. Without a
//! receipt, a second delivery would let them hit whatever is there by then.

use crate::FleetError;
use minidsh_agent_api::AgentError;
use minidsh_session_api::{Custom, Event, Projection, Record, Session, State};
use serde_json::json;
use std::collections::HashMap;

const NAME: &str = "command/receipt";

/// By command: why it was refused, if it was.
#[derive(Default)]
struct Receipts(HashMap<String, Option<String>>);

impl Projection for Receipts {
    fn apply(&mut self, record: &Record) {
        if let Event::Custom(Custom { name, data, .. }) = &record.event
            && let (NAME, Some(id)) = (name.as_str(), data["id"].as_str())
        {
            self.0.insert(id.into(), data["refused"].as_str().map(Into::into));
        }
    }
}

/// Appends what `effect` gives together with a receipt, or repeats the receipt's answer.
pub(crate) async fn once(
    session: &dyn Session,
    id: &str,
    effect: impl FnOnce(&State) -> Result<Vec<Event>, String> + Send,
) -> Result<(), FleetError> {
    let earlier = session.project(|all: &Receipts| all.0.get(id).cloned()).await;
    let mut refused = None;
    if let Some(answer) = earlier.map_err(AgentError::from)? {
        refused = answer;
    } else {
        let with_receipt = |state: &State| match effect(state) {
            Ok(batch) => [batch, vec![Custom::new(NAME, json!({"id": id})).into()]].concat(),
            Err(why) => {
                vec![Custom::new(NAME, json!({"id": id, "refused": refused.insert(why)})).into()]
            }
        };
        session.append_with(with_receipt).await.map_err(AgentError::from)?;
        session.sync().await.map_err(AgentError::from)?;
    }
    refused.map_or(Ok(()), |why| Err(FleetError::Refused(why)))
}
