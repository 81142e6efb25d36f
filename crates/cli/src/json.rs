//! `--json`: the log's records as they are appended, and the live events between them.

use crate::text;
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::llm_api::Delta;
use minidsh::message::escape;
use minidsh::session_api::{Record, SessionContext};
use minidsh::tools_api::ToolProgress;
use serde_json::{Value, json};
use std::io::{self, IsTerminal};
use std::sync::Arc;
use tokio::sync::Notify;

/// Prints the events of `ctx`, and tells `reader_left` when no one reads them any more.
pub(crate) fn watch(ctx: &Context, reader_left: Arc<Notify>) {
    let printer = Printer { agent_ctx: ctx.clone(), reader_left };

    let for_records = printer.clone();
    ctx.on(move |record: &Record, from| for_records.print(json!(record), from));

    let for_deltas = printer.clone();
    ctx.on(move |delta: &Delta, from| {
        if let Some(event) = live_event(delta) {
            for_deltas.print(event, from);
        }
    });

    ctx.on(move |progress: &ToolProgress, from| {
        let event = json!({"type": "live/output", "id": progress.id, "text": progress.text});
        printer.print(event, from);
    });
}

#[derive(Clone)]
struct Printer {
    agent_ctx: Context,
    reader_left: Arc<Notify>,
}

impl Printer {
    fn print(&self, mut event: Value, from: &Context) {
        if !from.same_scope(&self.agent_ctx) {
            event = wrap_subagent_event(event, from);
        }
        if print_line(&event).is_err() {
            self.reader_left.notify_one();
        }
    }
}

/// Wrapped, so that a reader who knows nothing of subagents does not take their events for the agent's.
fn wrap_subagent_event(event: Value, from: &Context) -> Value {
    let session = match from.session() {
        Ok(session) => Value::from(session.id().as_str()),
        // A session's first record comes before its context has the session, and has the id itself.
        Err(_) => event["id"].clone(),
    };
    json!({"type": "subagent/event", "session": session, "event": event})
}

fn live_event(delta: &Delta) -> Option<Value> {
    match delta {
        Delta::Text(text) => Some(json!({"type": "live/text", "text": text})),
        Delta::Reasoning(text) => Some(json!({"type": "live/reasoning", "text": text})),
        Delta::Discard => Some(json!({"type": "live/discard"})),
        Delta::Retry { attempt, wait, error, .. } => Some(json!({
            "type": "live/retry",
            "attempt": attempt,
            "wait_ms": wait.as_millis() as u64,
            "error": error,
        })),
        _ => None,
    }
}

/// Prints one line of JSON.
pub(crate) fn print_line(value: &Value) -> io::Result<()> {
    let line = format!("{value}\n");
    if io::stdout().is_terminal() { text::print(escape_controls(&line)) } else { text::print(line) }
}

/// Escapes the control characters that JSON leaves alone. The text stays JSON of the same value.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if escape::is_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_for_a_terminal_has_no_control_character() {
        let line = json!("\u{1b}\u{9b}\u{202e}é").to_string();
        assert_eq!(escape_controls(&line), r#""\u001b\u009b\u202eé""#);
    }
}
