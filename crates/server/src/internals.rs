//! Which records an end user may see. Every stream of a session goes by this one rule.

use minidsh_host::session_api::{Event, Record, USER};

/// Takes the internals out of `record`, and says whether an end user may see what is left.
///
/// It names what is public, so that a kind of record which is added later is withheld.
pub(crate) fn make_public(record: &mut Record) -> bool {
    match &mut record.event {
        Event::InputQueued(input) => input.source.as_deref().is_none_or(|source| source == USER),
        Event::UserMessage(message) => message.source == USER,
        Event::AssistantMessage(reply) => {
            reply.draft = None;
            reply.sent_back.is_none()
        }
        Event::TurnEnd(end) => {
            end.notes.clear();
            true
        }
        Event::InputCancel(_)
        | Event::TurnStart(_)
        | Event::TurnCancel(_)
        | Event::StepStart(_)
        | Event::StepEnd(_)
        | Event::RequestError(_)
        | Event::ToolCalled(_)
        | Event::ApprovalRequest(_)
        | Event::ApprovalEdit(_)
        | Event::ApprovalDecision(_)
        | Event::ToolStart(_)
        | Event::ToolSuspend(_)
        | Event::WaitDelivery(_)
        | Event::ToolResult(_)
        | Event::SessionRewind(_) => true,
        _ => false,
    }
}
