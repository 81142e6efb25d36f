//! Bounds on a command, which keep a workflow's history and a session's log small.

/// The most bytes in a command, as JSON.
pub(crate) const MAX_COMMAND_BYTES: usize = 256 << 10;

/// The most bytes in a command's id.
pub(crate) const MAX_ID_BYTES: usize = 128;

/// Enough of an id for a refusal to quote. The id comes from outside, so it may have any length.
pub(crate) fn shorten_id(id: &str) -> String {
    id.chars().take(MAX_ID_BYTES).collect()
}
