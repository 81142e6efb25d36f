//! Keeps text from being read as Markdown, which is how editors render all that we send.

const MIN_FENCE_LEN: usize = 3;

/// `text` in a code block whose fence is too long for anything in it to close.
pub(crate) fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(MIN_FENCE_LEN.max(longest_run + 1));
    let body = text.strip_suffix('\n').unwrap_or(text);
    format!("{fence}\n{body}\n{fence}")
}
