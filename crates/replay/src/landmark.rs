//! The records that a replay and its recording must both have, in the same order.
//!
//! The two logs differ in their `seq`s: a replay has no crashes, and no notes of tools that do not
//! run. These *landmarks* keep them in step.

use minidsh_session_api::Event;
use minidsh_session_api::serde_json::json;

/// Whether this is a landmark that the loop itself appends.
pub(crate) fn is_boundary(event: &Event) -> bool {
    matches!(
        event,
        Event::TurnStart(_)
            | Event::TurnEnd(_)
            | Event::StepStart(_)
            | Event::StepEnd(_)
            | Event::AssistantMessage(_)
            | Event::RequestError(_)
    )
}

pub(crate) fn is_landmark(event: &Event) -> bool {
    is_boundary(event)
        || matches!(
            event,
            Event::UserMessage(_)
                | Event::ToolCalled(_)
                | Event::SurfaceReplace(_)
                | Event::SessionRewind(_)
        )
}

/// A landmark as text, without what is made from `seq`s or comes from the recording anyway.
pub(crate) fn show(event: &Event) -> String {
    match event {
        Event::UserMessage(message) => {
            format!("a message from {}:\n{}", message.source, message.content)
        }
        Event::AssistantMessage(reply) => match (&reply.sent_back, &reply.draft) {
            (Some(why), _) => format!("a check sends the reply back: {why}"),
            (None, Some(_)) => format!("a check replaces the reply with:\n{}", reply.content),
            (None, None) => event.kind().into(),
        },
        Event::TurnEnd(end) if end.notes.is_empty() => format!("the turn ends: {}", end.reason),
        Event::TurnEnd(end) => {
            format!("the turn ends: {}, with the notes {:#}", end.reason, json!(end.notes))
        }
        other => other.kind().into(),
    }
}
