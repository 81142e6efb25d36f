//! The diff of a change, for people.

use crate::clip::clip;
use crate::text::Text;
use similar::TextDiff;
use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

/// A larger file gets no diff.
const MAX_FILE_BYTES: usize = 16 << 20;
/// Nor does a change that spans more lines, each of which takes some hundred bytes to compare.
const MAX_CHANGED_LINES: usize = 200_000;
/// After this long, a diff that is right but not the shortest will do.
const TIMEOUT: Duration = Duration::from_millis(200);
const CONTEXT_LINES: usize = 3;

/// How much of a change the model is shown again.
const MAX_SHOWN_LINES: usize = 30;
const MAX_SHOWN_LINE_BYTES: usize = 200;

/// The lines of a unified `diff` that are in the new file, with their numbers.
pub(crate) fn new_lines(diff: &str) -> String {
    let mut shown = Vec::new();
    let mut number = 0;
    for line in diff.lines().skip_while(|line| !line.starts_with("@@")) {
        if let Some(header) = line.strip_prefix("@@") {
            // Such as ` -3,7 +3,8 @@`.
            let start = header.split('+').nth(1).and_then(|new| new.split([',', ' ']).next());
            number = start.and_then(|start| start.parse().ok()).unwrap_or(0);
        } else if let Some(text) = line.strip_prefix([' ', '+']) {
            if shown.len() == MAX_SHOWN_LINES {
                shown.push("[More lines have changed.]".into());
                break;
            }
            shown.push(format!("{number}\t{}", clip(text, MAX_SHOWN_LINE_BYTES)));
            number += 1usize;
        }
    }
    shown.join("\n")
}

/// None if the file or the change is too large.
pub(crate) fn unified_diff(name: &str, before: &[u8], after: &[u8]) -> Option<String> {
    if before.len().max(after.len()) > MAX_FILE_BYTES {
        return None;
    }
    let before = text_of(before);
    let after = text_of(after);
    let span = ChangedSpan::of(&before, &after);
    if count_lines(span.before).max(count_lines(span.after)) > MAX_CHANGED_LINES {
        return None;
    }

    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(span.before, span.after);
    let mut text = String::new();
    for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
        if text.is_empty() {
            text = format!("--- {name}\n+++ {name}\n");
        }
        let first = hunk.ops().first()?;
        let last = hunk.ops().last()?;
        let old = hunk_range(span.lines_above, first.old_range().start, last.old_range().end);
        let new = hunk_range(span.lines_above, first.new_range().start, last.new_range().end);
        let hunk = hunk.to_string();
        // The hunk's own first line counts from the start of the span.
        let (_, lines) = hunk.split_once('\n')?;
        write!(text, "@@ -{old} +{new} @@\n{lines}").ok()?;
    }
    Some(text)
}

fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    match Text::decode(bytes) {
        Some(file) => file.text,
        None => "(binary)\n".into(),
    }
}

/// Lines are counted from 1, and an empty range is named by the line before it.
fn hunk_range(lines_above: usize, start: usize, end: usize) -> String {
    let before_first = lines_above + start;
    match end - start {
        0 => format!("{before_first},0"),
        1 => format!("{}", before_first + 1),
        length => format!("{},{length}", before_first + 1),
    }
}

/// The lines from the first difference to the last, with their context. Only they are compared, so
/// a small edit of a large file takes little memory.
struct ChangedSpan<'a> {
    lines_above: usize,
    before: &'a str,
    after: &'a str,
}

impl<'a> ChangedSpan<'a> {
    fn of(before: &'a str, after: &'a str) -> Self {
        let lines = |text: &'a str| text.split_inclusive('\n');
        let head = bytes_to_skip(lines(before), lines(after));
        let lines_above = count_lines(&before[..head]);
        let before = &before[head..];
        let after = &after[head..];

        // The lines kept as the context above are not also counted as below.
        let same = lines(before).zip(lines(after)).take_while(|(old, new)| old == new);
        let context: usize = same.map(|(line, _)| line.len()).sum();
        let tail = bytes_to_skip(lines(&before[context..]).rev(), lines(&after[context..]).rev());
        ChangedSpan {
            lines_above,
            before: &before[..before.len() - tail],
            after: &after[..after.len() - tail],
        }
    }
}

/// The length of the lines that the two begin with alike, but for the last few.
fn bytes_to_skip<'a>(
    before: impl Iterator<Item = &'a str> + Clone,
    after: impl Iterator<Item = &'a str>,
) -> usize {
    let same = before.clone().zip(after).take_while(|(old, new)| old == new).count();
    before.take(same.saturating_sub(CONTEXT_LINES)).map(str::len).sum()
}

/// The line ends in `text`. For a diff a CR alone is one too.
fn count_lines(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(count: usize) -> String {
        (1..=count).map(|number| format!("line {number}\n")).collect()
    }

    #[test]
    fn it_is_the_diff_of_the_whole_files() {
        let before = numbered(40);
        for after in [
            before.clone(),
            String::new(),
            before.replace("line 20\n", "twenty\n"),
            before.replace("line 20\n", ""),
            before.replace("line 20\n", "line 20\nmore\n"),
            before.replace("line 1\n", "").replace("line 30\n", "thirty\n"),
            before.trim_end().to_owned(),
            format!("{before}last\n"),
        ] {
            for (old, new) in [(&before, &after), (&after, &before)] {
                let whole =
                    TextDiff::from_lines(old, new).unified_diff().header("f", "f").to_string();
                assert_eq!(unified_diff("f", old.as_bytes(), new.as_bytes()).unwrap(), whole);
            }
        }
    }

    #[test]
    fn only_the_changed_span_counts_against_the_limit() {
        let before = numbered(MAX_CHANGED_LINES + 1);
        let one_line = before.replace("line 100000\n", "changed\n");
        let diff = unified_diff("f", before.as_bytes(), one_line.as_bytes()).unwrap();
        assert!(diff.contains("@@ -99997,7 +99997,7 @@"), "{diff}");
        assert_eq!(unified_diff("f", before.as_bytes(), b""), None);
    }
}
