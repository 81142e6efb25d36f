//! From the log's unified diffs to the protocol's, which are an old text and a new text.

use agent_client_protocol::v1::schema::{Diff, ToolCallLocation};
use std::path::Path;

/// One run of changed lines, with the unchanged lines around it.
pub(crate) struct Hunk {
    /// The line at which it starts in the new file, counted from 1.
    line: u32,
    pub(crate) diff: Diff,
}

impl Hunk {
    pub(crate) fn location(&self) -> ToolCallLocation {
        ToolCallLocation::new(&self.diff.path).line(self.line)
    }

    /// An empty hunk, from the part of `@@ -12,4 +12,5 @@` that follows the minus.
    fn from_ranges(path: &Path, ranges: &str) -> Option<Hunk> {
        let (old_range, new_range) = ranges.split_once(" +")?;
        let first_line = new_range.split([',', ' ']).next()?;
        let first_line: u32 = first_line.parse().ok()?;
        // To the protocol, a diff with no old text at all makes a new file.
        let old_text = if old_range == "0,0" { None } else { Some(String::new()) };
        // A file that is emptied has its hunk at line 0.
        Some(Hunk { line: first_line.max(1), diff: Diff::new(path, "").old_text(old_text) })
    }

    /// Applies `change` to the texts that a line with this `sign` belongs to.
    ///
    /// Gives `None` if no such line can be in this hunk.
    fn edit(&mut self, sign: &str, change: impl Fn(&mut String)) -> Option<()> {
        match sign {
            "+" => change(&mut self.diff.new_text),
            "-" => change(self.diff.old_text.as_mut()?),
            " " => {
                change(&mut self.diff.new_text);
                if let Some(old_text) = &mut self.diff.old_text {
                    change(old_text);
                }
            }
            _ => return None,
        }
        Some(())
    }
}

/// The hunks of a unified diff of the file at `path`.
///
/// Gives `None` unless all of `unified` is understood, so that no part of a change goes unshown.
pub(crate) fn hunks(path: &Path, unified: &str) -> Option<Vec<Hunk>> {
    let names_the_file = |line: &&str| line.starts_with("--- ") || line.starts_with("+++ ");
    let mut hunks = Vec::new();
    let mut previous_sign = "";
    for line in lines(unified).into_iter().skip_while(names_the_file) {
        if let Some(ranges) = line.strip_prefix("@@ -") {
            hunks.push(Hunk::from_ranges(path, ranges)?);
            continue;
        }
        let hunk = hunks.last_mut()?;
        let (sign, text) = line.split_at_checked(1)?;
        if sign == "\\" {
            // This is "\ No newline at end of file", which is about the line before it.
            hunk.edit(previous_sign, |side| _ = side.pop())?;
        } else {
            hunk.edit(sign, |side| side.push_str(text))?;
        }
        previous_sign = sign;
    }
    if hunks.is_empty() { None } else { Some(hunks) }
}

/// The lines of `text` with their ends, as the diff counts them: a lone carriage return ends one too.
fn lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut remaining = text;
    while !remaining.is_empty() {
        let length = match remaining.find(['\r', '\n']) {
            Some(end) if remaining[end..].starts_with("\r\n") => end + 2,
            Some(end) => end + 1,
            None => remaining.len(),
        };
        let (line, after) = remaining.split_at(length);
        lines.push(line);
        remaining = after;
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::hunks;
    use std::path::Path;

    /// Checks that `unified` has these hunks: each a line, an old text and a new text.
    #[track_caller]
    fn check(unified: &str, expected: &[(u32, Option<&str>, &str)]) {
        let hunks = hunks(Path::new("f"), unified).expect("the diff is understood");
        let found: Vec<_> = hunks
            .iter()
            .map(|hunk| (hunk.line, hunk.diff.old_text.as_deref(), hunk.diff.new_text.as_str()))
            .collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn each_hunk_has_its_line_and_both_texts() {
        check(
            "--- f\n+++ f\n@@ -1,2 +1,3 @@\n a\n+b\n c\n@@ -9 +10 @@\n-x\n+y\n",
            &[(1, Some("a\nc\n"), "a\nb\nc\n"), (10, Some("x\n"), "y\n")],
        );
    }

    #[test]
    fn a_new_file_has_no_old_text() {
        check("@@ -0,0 +1 @@\n+a\n", &[(1, None, "a\n")]);
    }

    #[test]
    fn an_emptied_file_is_changed_at_its_first_line() {
        check("@@ -1 +0,0 @@\n-a\n", &[(1, Some("a\n"), "")]);
    }

    #[test]
    fn a_missing_line_end_is_missing_on_its_own_side() {
        check("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n", &[(1, Some("a"), "a\n")]);
    }

    #[test]
    fn a_diff_that_is_not_wholly_understood_gives_nothing() {
        let cases = [
            "",
            "+a line before any hunk\n",
            "@@ -1 +one @@\n",
            "@@ -0,0 +1 @@\n-a line of a file that did not exist\n",
            "@@ -1 +1 @@\n-a\n+b\n[the rest is cut]\n",
        ];
        for unified in cases {
            assert!(hunks(Path::new("f"), unified).is_none(), "{unified:?}");
        }
    }
}
