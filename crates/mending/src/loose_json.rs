//! Reading JSON with the two mistakes that leave no doubt about what was meant.

use minidsh_message::json_size;
use serde_json::Value;

/// The object that `text` holds, perhaps inside a string.
pub(crate) fn object(text: &str) -> Option<Value> {
    let value = match value(text)? {
        Value::String(inner) => value(&inner)?,
        other => other,
    };
    if value.is_object() { Some(value) } else { None }
}

/// The value that `text` holds, though its strings may have raw control characters.
pub(crate) fn value(text: &str) -> Option<Value> {
    if !json_size::fits(text) {
        return None;
    }
    serde_json::from_str(&escape_controls_in_strings(text)).ok()
}

fn escape_controls_in_strings(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut is_in_string = false;
    let mut follows_backslash = false;
    for c in text.chars() {
        // After a backslash it could be a shell's line that goes on, or a slip. That stays an error.
        if is_in_string && !follows_backslash && matches!(c, '\n' | '\r' | '\t') {
            escaped.extend(c.escape_default());
            continue;
        }
        if c == '"' && !follows_backslash {
            is_in_string = !is_in_string;
        }
        follows_backslash = c == '\\' && !follows_backslash;
        escaped.push(c);
    }
    escaped
}
