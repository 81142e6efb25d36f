//! Unified diffs, in colour.

use crate::row::{Row, style};

/// A diff of one file, without the lines that name the file.
pub(super) fn hunks_of(diff: &str) -> &str {
    match diff.find("\n@@") {
        Some(end_of_names) if !diff.starts_with("@@") => &diff[end_of_names + 1..],
        _ => diff,
    }
}

/// A row for each line of `diff`. With `names_files`, each file's name stands above its hunks.
pub(crate) fn diff_rows(diff: &str, names_files: bool) -> Vec<Row> {
    let diff = if names_files { diff } else { hunks_of(diff) };
    let mut rows = Vec::new();
    let mut lines = diff.lines().peekable();
    while let Some(line) = lines.next() {
        if names_files
            && let Some(name) = line.strip_prefix("--- ")
            && lines.next_if(|next| next.strip_prefix("+++ ") == Some(name)).is_some()
        {
            rows.push(Row::new(style::BOLD, name));
            continue;
        }
        let style = match line.chars().next() {
            Some('+') => style::GOOD,
            Some('-') => style::BAD,
            Some('@') => style::DIM,
            _ => style::PLAIN,
        };
        rows.push(Row::new(style, line).indented(super::calls::INDENT));
    }
    rows
}
