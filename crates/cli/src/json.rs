//! `--json`: the log's records as they are appended, and the live events between them.

use crate::{output, text};
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::llm_api::Delta;
use minidsh::message::escape;
use minidsh::session_api::{Record, SessionContext};
use minidsh::tools_api::ToolProgress;
use serde_json::{Value, json};
use std::io::{self, IsTerminal};
use std::sync::Once;

/// Prints the events of the agent of `ctx`, and of its subagents.
pub(crate) fn watch(ctx: &Context) {
    let agent_ctx = ctx.clone();
    ctx.on(move |record: &Record, from| print_event(json!(record), from, &agent_ctx));

    let agent_ctx = ctx.clone();
    ctx.on(move |delta: &Delta, from| {
        if let Some(event) = live_event(delta) {
            print_event(event, from, &agent_ctx);
        }
    });

    let agent_ctx = ctx.clone();
    let warning = Once::new();
    ctx.on(move |progress: &ToolProgress, from| {
        // A command may print without end, and cannot be made to wait for the reader.
        if output::is_backed_up() {
            warning.call_once(|| text::warn("the reader is far behind, so live/output is skipped"));
            return;
        }
        let event = json!({"type": "live/output", "id": progress.id, "text": progress.text});
        print_event(event, from, &agent_ctx);
    });
}

fn print_event(event: Value, from: &Context, agent_ctx: &Context) {
    if from.same_scope(agent_ctx) {
        print_line(&event);
    } else {
        print_line(&wrap_subagent_event(event, from));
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
pub(crate) fn print_line(value: &Value) {
    let line = format!("{value}\n");
    if io::stdout().is_terminal() {
        output::print(escape_controls(&line))
    } else {
        output::print(line)
    }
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
