//! Cutting what is too long for a model, and telling it so.

use std::borrow::Cow;

/// At most the first `max_bytes` of `text`, and how much is left out.
pub(crate) fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let end = text.floor_char_boundary(max_bytes);
    format!("{}[… {} more bytes]", &text[..end], text.len() - end).into()
}

/// At most `limit` results of a search, one to a line, or `if_none`.
pub(crate) fn list_results(mut results: Vec<String>, limit: usize, if_none: &str) -> String {
    if results.is_empty() {
        return if_none.into();
    }
    if results.len() > limit {
        results.truncate(limit);
        results.push(format!("[Only the first {limit} are shown; narrow the search.]"));
    }
    results.join("\n")
}
