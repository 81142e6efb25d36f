//! A session as text that is the same on every run, for snapshot tests.
//!
//! The text has no times and no random ids, and calls that ran side by side appear in the model's
//! order, whichever ended first. The session's `uid` is shown as `UID` and its workspace as
//! `WORKSPACE`.
//!
//! | Function | Shows | Catches a change in |
//! |---|---|---|
//! | [`transcript`] | the conversation, for people | what was said and done |
//! | [`messages`] | what the model sees, as JSON | any field of a message |
//! | [`events`] | the log | any record |
//! | [`requests`] | what each request adds | the prompt, the tools on offer, the model |
//!
//! A test needs only this crate and a snapshot library such as `insta`:
//!
//! ```
//! use minidsh_session::context::Scope;
//! use minidsh_session::llm_api::{StopReason, Usage};
//! use minidsh_session::session_api::{AssistantMessage, SessionContext, SessionSpec};
//! use minidsh_session::session_api::{StepEnd, StepStart, TurnStart, USER, UserMessage};
//! use minidsh_session::{SessionLog, snapshot};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(SessionLog)?;
//! let session = ctx.sessions()?.open(&ctx, SessionSpec::default()).await?;
//!
//! let reply = AssistantMessage::new("It is 10:00.", StopReason::EndTurn, Usage::new(9, 5));
//! session.append(TurnStart::new()).await?;
//! session.append(StepStart::new()).await?;
//! session.append(UserMessage::new("What time is it?", USER)).await?;
//! session.append(reply).await?;
//! session.append(StepEnd::new()).await?;
//!
//! insta::assert_snapshot!(snapshot::transcript(&session), @r"
//! user: What time is it?
//! assistant: It is 10:00.
//! ");
//! # Ok(()) }
//! ```

use minidsh_session_api::llm_api::Header;
use minidsh_session_api::message::{Block, History, Message, Role};
use minidsh_session_api::{Event, Record, Session, State, SubagentLink};
use serde_json::json;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

/// The conversation as people read it, and what an open step has started or waits for.
pub fn transcript(session: &Arc<dyn Session>) -> String {
    let state = session.state();
    let mut text = String::new();
    for message in state.derive_messages().iter() {
        text += &show_message(message);
    }
    if let Some(step) = state.step() {
        for call in step.open_calls() {
            let is_running = call.started.is_some() && call.waits_for.is_none();
            if is_running {
                let called = &call.called;
                text += &format!("started, with no result: {} {}\n", called.name, called.args);
            }
        }
    }
    for request in state.waiting() {
        text += &format!("waiting for approval: {} {}\n", request.name, request.args);
    }
    redact(&state, text)
}

/// The messages that the model sees, one JSON object a line.
pub fn messages(session: &Arc<dyn Session>) -> String {
    let state = session.state();
    let mut text = String::new();
    for message in state.derive_messages().iter() {
        text += &format!("{}\n", json!(message));
    }
    redact(&state, text)
}

/// The log, one event a line. The request header has only its tools' names; see [`requests`].
///
/// # Panics
///
/// If the log cannot be read, which should fail the test that asks.
pub async fn events(session: &Arc<dyn Session>) -> String {
    let mut records = session.records().await.expect("the log can be read");
    sort_tool_records(&mut records);
    let text = records.iter().map(|record| show_event(&record.event)).collect();
    redact(&session.state(), text)
}

/// Each step's request, by what it adds to the one before.
///
/// # Panics
///
/// If the log cannot be read or breaks the grammar, which should fail the test that asks.
pub async fn requests(session: &Arc<dyn Session>) -> String {
    let records = session.records().await.expect("the log can be read");
    let mut printer = RequestPrinter::default();
    let folded = State::fold(&records, |before, record| printer.see(before, &record.event));
    let state = folded.expect("the log is valid");
    redact(&state, printer.text)
}

/// Checks what providers demand of a history: every call is followed by exactly one result, in
/// order, and no id is used twice.
///
/// # Errors
///
/// A sentence that names the first message, counted from 0, or the call that breaks this.
pub fn check_history(history: &History) -> Result<(), String> {
    let mut unanswered = VecDeque::new();
    let mut used_ids = HashSet::new();
    for (index, message) in history.iter().enumerate() {
        let due = unanswered.pop_front();
        let answers = message.tool_call_id.as_ref();
        let is_result = message.role == Role::Tool;
        if answers != due || is_result != answers.is_some() {
            return Err(format!("message {index} is not the result that is due"));
        }
        for call in &message.tool_calls {
            if !used_ids.insert(&call.id) {
                return Err(format!("message {index} repeats the id of a call"));
            }
            unanswered.push_back(&call.id);
        }
    }
    match unanswered.front() {
        Some(id) => Err(format!("the call {id} has no result")),
        None => Ok(()),
    }
}

/// Prints the requests of a log, leaving out of each what the one before it showed.
#[derive(Default)]
struct RequestPrinter {
    text: String,
    requests: usize,
    messages_shown: usize,
    header_shown: Arc<Header>,
}

impl RequestPrinter {
    fn see(&mut self, before: &State, event: &Event) {
        match event {
            // The next request does not extend the last one, so it is shown whole.
            Event::SurfaceReplace(_) | Event::SessionRewind(_) => self.messages_shown = 0,
            // A request has no record of its own. It is the state just before its answer.
            Event::AssistantMessage(_) | Event::RequestError(_) => self.print_request(before),
            _ => {}
        }
    }

    fn print_request(&mut self, state: &State) {
        self.requests += 1;
        self.text += &format!(
            "--- request {}, after {} messages as before\n",
            self.requests, self.messages_shown
        );
        if self.header_shown != *state.header() {
            self.header_shown = state.header().clone();
            self.text += &show_header(state.header());
        }
        let history = state.derive_messages();
        for message in history.iter_from(self.messages_shown) {
            self.text += &show_message(message);
        }
        self.messages_shown = history.len();
    }
}

/// Where a record goes among those that running tools wrote. The variants are in that order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ToolOrder {
    /// It is about the call that was logged at this `seq`.
    Call(u64),
    /// It is a note that names no call, and so is sorted by its JSON.
    Note(String),
}

/// Sorts each run of tools' records, whose order in the log depends on which call was quickest.
fn sort_tool_records(records: &mut [Record]) {
    for run in records.chunk_by_mut(|a, b| is_from_a_tool(a) && is_from_a_tool(b)) {
        // The sort is stable, so the records of one call keep their order.
        run.sort_by_cached_key(|record| match call_seq(&record.event) {
            Some(seq) => ToolOrder::Call(seq),
            None => ToolOrder::Note(json!(record.event).to_string()),
        });
    }
}

fn is_from_a_tool(record: &Record) -> bool {
    matches!(record.event, Event::Custom(_)) || call_seq(&record.event).is_some()
}

/// The `seq` of the call that an event after `tool/call` is about.
fn call_seq(event: &Event) -> Option<u64> {
    // Told by the type's name, so that a later release's records of these families count too.
    let kind = event.kind();
    let is_about_a_call = kind.starts_with("approval/") || kind.starts_with("tool/");
    if !is_about_a_call || kind == "tool/call" {
        return None;
    }
    let fields = json!(event);
    let id = fields["id"].as_str()?;
    let digits = SubagentLink::outer_id(id).strip_prefix("call_")?;
    digits.parse().ok()
}

fn show_event(event: &Event) -> String {
    let mut fields = json!(event);
    match event {
        // Its other fields differ from run to run.
        Event::SessionStart(start) => fields = json!({"format": start.format}),
        Event::RequestHeader(header) => {
            fields["tools"] = header.tools.iter().map(|tool| tool.name.clone()).collect();
            // It changes with each release, and a snapshot must not.
            if let Some(fields) = fields.as_object_mut() {
                fields.shift_remove("built_in");
            }
        }
        _ => {}
    }
    let kind = event.kind();
    if fields == json!({}) { format!("{kind}\n") } else { format!("{kind} {fields}\n") }
}

fn show_header(header: &Header) -> String {
    let mut text = format!("model: {}\n", json!(header.model));
    if !header.system.is_empty() {
        text += &show_message(&Message::system(&header.system));
    }
    for tool in &header.tools {
        text += &format!("offers {}: {} {}\n", tool.name, tool.description, tool.parameters);
    }
    text
}

fn show_message(message: &Message) -> String {
    let mut speaker = format!("{:?}", message.role).to_lowercase();
    if message.is_error {
        speaker += " (failed)";
    }

    let mut text = String::new();
    let only_calls = message.content.is_empty() && !message.tool_calls.is_empty();
    if !only_calls {
        let indented = message.content.trim_end().replace('\n', "\n  ");
        text += &format!("{speaker}: {indented}\n");
    }
    for block in &message.blocks {
        match block {
            Block::Image { media_type, .. } => {
                text += &format!("{speaker} shows an {media_type}\n")
            }
            Block::Document { name, .. } => {
                text += &format!("{speaker} shows the document {name}\n")
            }
            _ => {}
        }
    }
    for call in &message.tool_calls {
        text += &format!("{speaker} calls {} {}\n", call.name, call.arguments);
    }
    text
}

/// Takes out the session's `uid`, which is in idempotency keys and subagents' ids, and its workspace.
fn redact(state: &State, text: String) -> String {
    let Some(start) = state.start() else { return text };
    let text = text.replace(&start.uid, "UID");
    match &start.workspace {
        // A workspace of `/` or `.` would match all over the text.
        Some(workspace) if workspace.len() > 1 => text.replace(workspace, "WORKSPACE"),
        _ => text,
    }
}

#[cfg(test)]
mod tests;
