//! A call, an age, or what a session has spent, in a few words.

use crate::text;
use minidsh::session_api::State;
use minidsh::tools_api::CallDescription;
use serde_json::Value;
use std::time::{Duration, UNIX_EPOCH};

const SUBJECT_COLUMNS: usize = 200;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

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

/// How long ago `time` was, which is in milliseconds since 1970.
pub(crate) fn age(time: u64) -> String {
    let then = UNIX_EPOCH + Duration::from_millis(time);
    rounded(then.elapsed().unwrap_or_default().as_secs())
}

fn rounded(seconds: u64) -> String {
    if seconds < HOUR {
        format!("{}m", seconds / MINUTE)
    } else if seconds < 2 * DAY {
        format!("{}h", seconds / HOUR)
    } else {
        format!("{}d", seconds / DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_in_hours_up_to_two_days() {
        let cases =
            [(59, "0m"), (HOUR - 1, "59m"), (HOUR, "1h"), (2 * DAY - 1, "47h"), (2 * DAY, "2d")];
        for (seconds, expected) in cases {
            assert_eq!(rounded(seconds), expected, "{seconds} s");
        }
    }
}
