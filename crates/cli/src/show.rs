//! `minidsh sessions show`: a log, for people.

use crate::{json, output, text};
use anyhow::Result;
use futures_util::TryStreamExt;
use minidsh::session::decode;
use minidsh::session_api::{EndReason, Event, SessionId, State, Store};
use minidsh::tools_api::CallDescription;
use serde_json::json;

const SUBJECT_COLUMNS: usize = 200;
const RESULT_COLUMNS: usize = 100;

pub(crate) async fn show(store: &dyn Store, id: &SessionId, as_json: bool) -> Result<()> {
    let mut state = State::default();
    let mut records = decode(store.read(id, 1), 1);
    while let Some(record) = records.try_next().await? {
        output::room().await;
        state.apply(&record)?;
        if as_json {
            json::print_line(&json!(record));
        } else if let Some(line) = describe(&state, &record.event) {
            output::print(text::plain(&line) + "\n");
        }
    }
    if !as_json {
        output::print(text::plain(&footer(&state)));
    }
    Ok(())
}

/// A line for `event`, if it is of interest. `state` has taken it in already.
fn describe(state: &State, event: &Event) -> Option<String> {
    let line = match event {
        Event::SessionStart(start) => {
            let workspace = start.workspace.as_deref().unwrap_or("no folder");
            format!("session {} in {workspace}", start.id)
        }
        Event::TurnStart(start) => {
            let turn = state.turn()?;
            let remark = if start.resumes.is_some() { ", resumed" } else { "" };
            format!("\nturn {}{remark}", turn.number)
        }
        Event::UserMessage(message) => format!("{}: {}", message.source, message.content),
        Event::AssistantMessage(reply) if !reply.content.trim().is_empty() => {
            format!("assistant: {}", reply.content)
        }
        Event::ToolCalled(call) => {
            // There is only the log here, and no tool to ask.
            let description = CallDescription::guess(&call.args);
            let subject =
                description.subject().map_or_else(|| call.args.to_string(), str::to_owned);
            format!("  {} {} {}", call.id, call.name, text::brief(&subject, SUBJECT_COLUMNS))
        }
        Event::ApprovalDecision(decision) => {
            let verdict = if decision.approved { "approved" } else { "not approved" };
            format!("  {} {verdict}", decision.id)
        }
        Event::ApprovalEdit(edit) => format!("  {} edited to {}", edit.id, edit.args),
        Event::WaitDelivery(delivery) if delivery.timed_out => {
            format!("  {} timed out", delivery.key)
        }
        Event::WaitDelivery(delivery) => {
            let value = text::brief(&delivery.value.to_string(), RESULT_COLUMNS);
            format!("  {} got {value}", delivery.key)
        }
        Event::ToolResult(result) => {
            let start = text::brief(&result.result, RESULT_COLUMNS);
            format!("  {} {}: {start}", result.id, result.outcome)
        }
        Event::RequestError(failed) => format!("error: {}", failed.error),
        Event::SurfaceReplace(_) => "(the conversation was shortened)".to_owned(),
        Event::SessionRewind(rewind) => format!("(rewound to record {})", rewind.to),
        Event::SessionRepair(repair) => format!("(repaired: {})", repair.detail),
        Event::TurnEnd(end) if end.reason != EndReason::Done => format!("({})", end.reason),
        _ => return None,
    };
    Some(line)
}

/// What the session still waits for, and what it has spent.
fn footer(state: &State) -> String {
    let mut footer = String::from("\n");
    for input in state.queue() {
        footer += &format!("queued: {}\n", input.content);
    }
    for call in state.waiting() {
        footer += &format!("waiting for approval of {}: {} {}\n", call.id, call.name, call.args);
    }
    for awaited in state.awaited().iter().filter(|awaited| awaited.as_approval().is_none()) {
        footer += &format!("waiting for {awaited}\n");
    }
    footer + &minidsh_chat::parts::usage(state) + "\n"
}
