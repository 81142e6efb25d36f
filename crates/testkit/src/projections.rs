//! A session as text that is the same on every run: no times, no random ids, and parallel calls in
//! the model's order.

use minidsh::llm_api::Header;
use minidsh::message::{Block, History, Message, Role};
use minidsh::session_api::{Event, Record, Session, State};
use serde_json::{Value, json};
use std::sync::Arc;

/// The conversation as people read it, and what an open step has started or waits for.
pub fn transcript(session: &Arc<dyn Session>) -> String {
    let state = session.state();
    let open = state.step().into_iter().flat_map(|step| step.open_calls());
    let started =
        open.filter(|call| call.started.is_some() && call.waits_for.is_none()).map(|call| {
            format!("started, with no result: {} {}\n", call.called.name, call.called.args)
        });
    let waiting = state
        .waiting()
        .into_iter()
        .map(|ask| format!("waiting for approval: {} {}\n", ask.name, ask.args));
    steady(&state, state.derive_messages().iter().map(show).chain(started).chain(waiting).collect())
}

/// The messages that the model sees, one JSON object a line.
pub fn messages(session: &Arc<dyn Session>) -> String {
    steady(
        &session.state(),
        session.derive_messages().iter().map(|message| format!("{}\n", json!(message))).collect(),
    )
}

/// The log, one event a line. The request header has only its tools' names; see [`requests`].
pub async fn events(session: &Arc<dyn Session>) -> String {
    let mut records = session.records().await.expect("the log can be read");
    let of_tools = |record: &Record| {
        call_of(&record.event).is_some() || matches!(record.event, Event::Custom(_))
    };
    for run in records.chunk_by_mut(|a, b| of_tools(a) && of_tools(b)) {
        // Stable, so each call's own events keep their order. Tools' notes name no call, and go last.
        run.sort_by_cached_key(|record| {
            call_of(&record.event).ok_or_else(|| json!(record.event).to_string())
        });
    }
    let line = |record: &Record| {
        let mut fields = json!(record.event);
        match &record.event {
            Event::SessionStart(start) => fields = json!({"format": start.format}),
            Event::RequestHeader(header) => {
                fields["tools"] = header.tools.iter().map(|tool| tool.name.clone()).collect()
            }
            _ => {}
        }
        let fields = if fields == json!({}) { String::new() } else { format!(" {fields}") };
        format!("{}{fields}\n", record.event.kind())
    };
    steady(&session.state(), records.iter().map(line).collect())
}

/// Each step's request, by what it adds to the one before.
pub async fn requests(session: &Arc<dyn Session>) -> String {
    let records = session.records().await.expect("the log can be read");
    let (mut text, mut count, mut shown, mut header) =
        (String::new(), 0, 0, Arc::<Header>::default());
    let folded = State::fold(&records, |state, record| match record.event {
        Event::SurfaceReplace(_) | Event::SessionRewind(_) => shown = 0,
        Event::AssistantMessage(_) | Event::RequestError(_) => {
            count += 1;
            text += &format!("--- request {count}, after {shown} messages as before\n");
            if header != *state.header() {
                header = state.header().clone();
                text += &format!("model: {}\n", json!(header.model));
                text.extend(
                    (!header.system.is_empty()).then(|| show(&Message::system(&header.system))),
                );
                text.extend(header.tools.iter().map(|tool| {
                    format!("offers {}: {} {}\n", tool.name, tool.description, tool.parameters)
                }));
            }
            text.extend(state.derive_messages().iter_from(shown).map(show));
            shown = state.derive_messages().len();
        }
        _ => {}
    });
    steady(&folded.expect("the log is valid"), text)
}

/// Whether every call is followed by exactly one result, in order, and no id is used twice.
pub fn check_history(history: &History) -> Result<(), String> {
    let (mut open, mut seen) =
        (std::collections::VecDeque::new(), std::collections::HashSet::new());
    for (at, message) in history.iter().enumerate() {
        if open.pop_front() != message.tool_call_id.as_ref()
            || (message.role == Role::Tool) != message.tool_call_id.is_some()
        {
            return Err(format!("message {at} is not the result that is due"));
        }
        open.extend(message.tool_calls.iter().map(|call| &call.id));
        if !message.tool_calls.iter().all(|call| seen.insert(&call.id)) {
            return Err(format!("message {at} repeats the id of a call"));
        }
    }
    open.front().map_or(Ok(()), |id| Err(format!("the call {id} has no result")))
}

/// The `seq` of the call that an event after `tool/call` is about.
fn call_of(event: &Event) -> Option<u64> {
    let of_a_call = event.kind().starts_with("approval/")
        || event.kind().starts_with("tool/") && event.kind() != "tool/call";
    let fields: Value = of_a_call.then(|| json!(event))?;
    fields["id"].as_str()?.split('/').next()?.strip_prefix("call_")?.parse().ok()
}

fn show(message: &Message) -> String {
    let role = format!("{:?}{}", message.role, if message.is_error { " (failed)" } else { "" })
        .to_lowercase();
    let said = (!message.content.is_empty() || message.tool_calls.is_empty())
        .then(|| format!("{role}: {}\n", message.content.trim_end().replace('\n', "\n  ")));
    let images = message.blocks.iter().filter_map(|block| match block {
        Block::Image { media_type, .. } => Some(format!("{role} shows an {media_type}\n")),
        _ => None,
    });
    let calls = message
        .tool_calls
        .iter()
        .map(|call| format!("{role} calls {} {}\n", call.name, call.arguments));
    said.into_iter().chain(images).chain(calls).collect()
}

/// Takes out the session's `uid`, which is in idempotency keys and subagents' ids, and its workspace.
fn steady(state: &State, text: String) -> String {
    let Some(start) = state.start() else { return text };
    let workspace = start.workspace.iter().filter(|folder| folder.len() > 1);
    workspace
        .fold(text.replace(&start.uid, "UID"), |text, folder| text.replace(folder, "WORKSPACE"))
}
