//! Unified diffs, with their lines coloured.

use maud::{Markup, html};

/// A longer diff is folded until it is clicked.
const MAX_OPEN_LINES: usize = 60;

/// Whether a text of unknown form is a unified diff.
pub(super) fn is_diff(text: &str) -> bool {
    text.starts_with("--- ") && text.contains("\n@@ ")
}

pub(super) fn diff(label: &str, diff: &str) -> Markup {
    let is_short = diff.lines().count() <= MAX_OPEN_LINES;
    html! {
        details open[is_short] {
            summary { (label) " " (tally(&[diff])) }
            div.mono.diff {
                @for line in hunk_lines(diff) {
                    div class=(line_class(line)) { (line) }
                }
            }
        }
    }
}

/// Such as `+3 −1`, for all the `diffs` together.
pub(super) fn tally(diffs: &[&str]) -> Markup {
    let lines = || diffs.iter().flat_map(|diff| hunk_lines(diff));
    let added = lines().filter(|line| line.starts_with('+')).count();
    let removed = lines().filter(|line| line.starts_with('-')).count();
    html! {
        span.tally { ins { "+" (added) } " " del { "−" (removed) } }
    }
}

/// The lines after those that name the file.
fn hunk_lines(diff: &str) -> impl Iterator<Item = &str> {
    let names_the_file = |line: &&str| line.starts_with("--- ") || line.starts_with("+++ ");
    diff.split_inclusive('\n').skip_while(names_the_file)
}

fn line_class(line: &str) -> &'static str {
    match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@') => "hunk",
        _ => "same",
    }
}
