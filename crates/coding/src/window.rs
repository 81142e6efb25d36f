//! A model's window, where neither a setting nor the catalogue gives it.

use minidsh::session_api::SessionConfig;

/// Windows in tokens, by the start of a model's name. Where a family differs, this is its smallest.
const KNOWN_WINDOWS: [(&str, u64); 7] = [
    ("claude-", 200_000),
    ("gpt-4.1", 1_000_000),
    ("gpt-5", 272_000),
    ("gpt-6", 272_000),
    ("o3", 200_000),
    ("o4", 200_000),
    ("gemini-", 1_000_000),
];

pub(crate) fn usual_window(model: &str) -> u64 {
    // A gateway puts the maker first, as in `anthropic/claude-sonnet-4-5`.
    let name = model.rsplit('/').next().unwrap_or_default();
    let known = KNOWN_WINDOWS.iter().find(|(start, _)| name.starts_with(start));
    known.map_or(SessionConfig::ASSUMED_WINDOW, |(_, window)| *window)
}
