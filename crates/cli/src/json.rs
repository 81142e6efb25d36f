//! `--json`: the log's records as they are appended, and the live events between them.

use crate::text;
use minidsh::prelude::*;
use minidsh::tools_api::ToolProgress;
use serde_json::{Value, json};
use std::io::{self, IsTerminal};
use std::sync::Arc;
use tokio::sync::Notify;

/// Prints the events of `ctx`, and tells `reader_left` when no one reads them any more.
pub(crate) fn watch(ctx: &Context, reader_left: Arc<Notify>) {
    let root = ctx.clone();
    let print = Arc::new(move |mut event: Value, from: &Context| {
        // Wrapped, so that a reader who knows nothing of subagents does not take their events for the agent's.
        if !from.same_scope(&root) {
            let session = from.session().ok().map(|session| session.id().to_string());
            event = json!({"type": "subagent/event", "session": session.map_or(event["id"].clone(), Value::from), "event": event});
        }
        if line(&event).is_err() {
            reader_left.notify_one();
        }
    });
    let (for_records, for_deltas) = (print.clone(), print.clone());
    ctx.on(move |record: &Record, from| for_records(json!(record), from));
    ctx.on(move |delta: &Delta, from| {
        live(delta).into_iter().for_each(|event| for_deltas(event, from))
    });
    ctx.on(move |more: &ToolProgress, from| {
        print(json!({"type": "live/output", "id": more.id, "text": more.text}), from)
    });
}

fn live(delta: &Delta) -> Option<Value> {
    Some(match delta {
        Delta::Text(text) => json!({"type": "live/text", "text": text}),
        Delta::Reasoning(text) => json!({"type": "live/reasoning", "text": text}),
        Delta::Discard => json!({"type": "live/discard"}),
        Delta::Retry { attempt, wait, error, .. } => {
            json!({"type": "live/retry", "attempt": attempt, "wait_ms": wait.as_millis() as u64, "error": error})
        }
        _ => return None,
    })
}

/// Prints one line of JSON. For a terminal, the control characters that JSON leaves alone are escaped too.
pub(crate) fn line(value: &Value) -> io::Result<()> {
    let line = format!("{value}\n");
    let escaped =
        |c: char| if text::is_control(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    text::print(if io::stdout().is_terminal() { line.chars().map(escaped).collect() } else { line })
}
