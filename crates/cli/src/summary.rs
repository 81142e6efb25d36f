//! A call, or what a session has spent, in one line.

use crate::text;
use minidsh::session_api::State;
use minidsh::tools_api::CallDescription;
use serde_json::Value;

const SUBJECT_COLUMNS: usize = 200;

/// What a call is about: its subject, or else all its arguments.
pub(crate) fn subject(description: &CallDescription, args: &Value) -> String {
    match description.subject() {
        Some(subject) => text::brief(subject, SUBJECT_COLUMNS),
        None => text::brief(&args.to_string(), SUBJECT_COLUMNS),
    }
}

/// Tokens, cache hits, cost, and how full the window is.
pub(crate) fn usage(state: &State) -> String {
    let spent = state.spent();
    let config = state.config();
    let input = spent.usage.input_tokens;
    let output = spent.usage.output_tokens;
    let cached = percent(spent.usage.cache_read_tokens, input);

    let mut line = format!("{input} tokens in ({cached}% cached), {output} out");
    if config.prices.is_some() {
        line += &format!(", cost {:.4}", spent.cost);
    }
    if let Some((_, tokens)) = state.surface().measured()
        && let Some(window) = config.context_window
    {
        line += &format!(", window {}% full", percent(tokens, window));
    }
    line
}

fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 * 100.0 / whole.max(1) as f64).round()
}
