//! What a session waits for as an interrupt, and the client's answer as a command.

use crate::commands::Decision;
use crate::error::ApiError;
use jiff::Timestamp;
use minidsh_host::session_api::{Expected, SubagentLink};
use minidsh_host::{Awaited, Command};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::HashSet;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ResumeEntry {
    pub(super) interrupt_id: String,
    status: ResumeStatus,
    /// For an approval `{approved, editedArgs?, reason?}`, and for a question its answer.
    #[serde(default)]
    payload: Value,
}

#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ResumeStatus {
    Resolved,
    Cancelled,
}

/// An unknown field is refused, since a misspelt edit would run the call as it was.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Approval {
    approved: bool,
    edited_args: Option<Map<String, Value>>,
    reason: Option<String>,
}

/// Each has its own id, as the protocol demands. Calls that wait for the same key share one.
pub(super) fn describe_all(awaited: &[Awaited]) -> Vec<Value> {
    let mut ids = HashSet::new();
    awaited.iter().filter(|awaited| ids.insert(awaited.id())).map(describe).collect()
}

fn describe(awaited: &Awaited) -> Value {
    let mut interrupt = match awaited {
        Awaited::Approval(request) => json!({
            "reason": "tool_call",
            "message": format!("Approve {}?", request.name),
            "toolCallId": SubagentLink::outer_id(&request.id),
            "responseSchema": {
                "type": "object",
                "properties": {"approved": {"type": "boolean"}, "editedArgs": {"type": "object"}, "reason": {"type": "string"}},
                "required": ["approved"],
            },
            "metadata": request,
        }),
        Awaited::Delivery(Expected { question: Some(question), .. }) => {
            // The protocol takes no schema that is only `true`.
            let schema = question.schema.as_object().cloned().unwrap_or_default();
            json!({"reason": "input_required", "message": question.text, "responseSchema": schema})
        }
        other => json!({"reason": "minidsh:waiting", "message": format!("Waiting for {other}")}),
    };
    interrupt["id"] = json!(awaited.id());
    let deadline =
        awaited.deadline().and_then(|ms| Timestamp::from_millisecond(ms.try_into().ok()?).ok());
    if let Some(deadline) = deadline {
        interrupt["expiresAt"] = json!(deadline.to_string());
    }
    interrupt
}

pub(super) fn command_for(awaited: &Awaited, answer: &ResumeEntry) -> Result<Command, ApiError> {
    let id = awaited.id();
    let is_cancelled = answer.status == ResumeStatus::Cancelled;
    match awaited {
        Awaited::Approval(_) if is_cancelled => {
            Ok(Command::deny(id, "The user dismissed the request."))
        }
        Awaited::Approval(_) => {
            let unusable = |error| ApiError::bad_request(format!("the answer to {id}: {error}"));
            let Approval { approved, edited_args, reason } =
                Approval::deserialize(&answer.payload).map_err(unusable)?;
            Decision { id: None, approved, args: edited_args, reason }.into_command(id.to_owned())
        }
        _ if is_cancelled => Ok(Command::cancel()),
        Awaited::Delivery(Expected { question: Some(_), .. }) => {
            Ok(Command::deliver(id, answer.payload.clone()))
        }
        // Timers and webhooks are not the user's to stand in for, so the session only looks again.
        _ => Ok(Command::resume()),
    }
}
