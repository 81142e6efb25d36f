//! Replacing text whatever the file's line ends are.
//!
//! A model writes line ends as LF. So `old` is looked for in a copy of the file that has only LF,
//! and each match is mapped back to the file, of which nothing else is touched.

use crate::near_miss;
use crate::text::Text;
use minidsh_fs_api::MAX_FILE_BYTES;
use similar::{DiffTag, TextDiff};
use std::borrow::Cow;
use std::iter::Peekable;
use std::ops::Range;
use std::str::MatchIndices;
use std::time::Duration;

/// After this long, more lines count as changed than have to.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// How many matches the error for an ambiguous `old` points to.
const MAX_LISTED_MATCHES: usize = 10;

pub(crate) struct Replaced {
    pub(crate) text: String,
    pub(crate) count: usize,
}

/// The text of `file` with `new` for `old`. The error helps a model to try again.
pub(crate) fn replace(file: &Text, old: &str, new: &str, all: bool) -> Result<Replaced, String> {
    let normalized = Normalized::of(file);
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    let count = count_matches(&normalized.text, &old, all)?;
    if old == new {
        return Err("`old` and `new` are the same".into());
    }

    // Only a file with some CRLF can have line ends that differ from line to line.
    let pieces = if normalized.crlf_offsets.is_empty() {
        vec![Piece::between(0, &old, &new)]
    } else {
        pieces_by_line(&old, &new)
    };

    // Checked before the text is built: a short call can ask for gigabytes.
    let kept_bytes = file.text.len() - count * old.len();
    if count.saturating_mul(new.len()).saturating_add(kept_bytes) > MAX_FILE_BYTES {
        return Err(format!("it would be larger than {} MiB", MAX_FILE_BYTES >> 20));
    }

    let mut line_ends = LineEnds::of(&normalized);
    let mut text = String::with_capacity(file.text.len() + new.len());
    let mut copied_up_to = 0;
    for (match_start, _) in normalized.text.match_indices(&old) {
        for Piece { removed, inserted } in &pieces {
            let start = match_start + removed.start;
            text.push_str(&file.text[copied_up_to..normalized.offset_in_file(start)]);
            text.push_str(&inserted.replace('\n', line_ends.at(start)));
            copied_up_to = normalized.offset_in_file(match_start + removed.end);
        }
    }
    text.push_str(&file.text[copied_up_to..]);
    Ok(Replaced { text, count })
}

/// A part of `old` that changes. All between the pieces stays as it is, with its own line ends.
struct Piece<'a> {
    removed: Range<usize>,
    inserted: &'a str,
}

impl<'a> Piece<'a> {
    /// What differs between `before`, which stands at `offset` in `old`, and `after`.
    fn between(offset: usize, before: &str, after: &'a str) -> Self {
        let prefix_len = common_len(before.chars(), after.chars());
        let suffix_len =
            common_len(before[prefix_len..].chars().rev(), after[prefix_len..].chars().rev());
        Piece {
            removed: offset + prefix_len..offset + before.len() - suffix_len,
            inserted: &after[prefix_len..after.len() - suffix_len],
        }
    }
}

fn pieces_by_line<'a>(old: &str, new: &'a str) -> Vec<Piece<'a>> {
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let old_starts = starts_of(&old_lines);
    let new_starts = starts_of(&new_lines);
    let piece = |from: Range<usize>, to: Range<usize>| {
        let before = &old[old_starts[from.start]..old_starts[from.end]];
        let after = &new[new_starts[to.start]..new_starts[to.end]];
        Piece::between(old_starts[from.start], before, after)
    };

    let mut pieces = Vec::new();
    let mut old_line = 0;
    let mut new_line = 0;
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_slices(&old_lines, &new_lines);
    for change in diff.ops() {
        let from = old_line..old_line + change.old_range().len();
        let to = new_line..new_line + change.new_range().len();
        old_line = from.end;
        new_line = to.end;
        match change.tag() {
            DiffTag::Equal => {}
            // Line for line, so that each keeps its end.
            _ if from.len() == to.len() => {
                for (old, new) in from.zip(to) {
                    pieces.push(piece(old..old + 1, new..new + 1));
                }
            }
            _ => pieces.push(piece(from, to)),
        }
    }
    pieces
}

/// The offset of each line, and then of the end.
fn starts_of(lines: &[&str]) -> Vec<usize> {
    let mut starts = vec![0];
    for line in lines {
        starts.push(starts[starts.len() - 1] + line.len());
    }
    starts
}

/// The length in bytes of what two runs of characters begin with alike.
fn common_len(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(same, _)| same.len_utf8()).sum()
}

/// How often `old` is in `text`: once, or with `all` once or more.
fn count_matches(text: &str, old: &str, all: bool) -> Result<usize, String> {
    let Some(first_char) = old.chars().next() else {
        return Err("`old` is empty; use write_file to make or fill a file".into());
    };
    let count = text.matches(old).count();
    if count == 0 {
        return Err(near_miss::explain(text, old));
    }
    if all {
        return Ok(count);
    }
    let offsets = text.match_indices(old).map(|(offset, _)| offset);
    let mut listed: Vec<usize> = offsets.take(MAX_LISTED_MATCHES).collect();
    // `match_indices` skips a match that overlaps the one before, yet `aa` in `aaa` is ambiguous.
    if let [only] = listed[..] {
        let next = only + first_char.len_utf8();
        if let Some(distance) = text[next..].find(old) {
            listed.push(next + distance);
        }
    }
    if listed.len() > 1 {
        return Err(explain_ambiguity(text, &listed, count.max(listed.len())));
    }
    Ok(count)
}

fn explain_ambiguity(text: &str, listed: &[usize], count: usize) -> String {
    let lines: Vec<String> =
        listed.iter().map(|offset| line_number(text, *offset).to_string()).collect();
    let lines = lines.join(", ");
    format!("`old` is in it {count} times, at lines {lines}. Add the lines around it, or set `all`")
}

fn line_number(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

/// A file's text with LF for every line end.
struct Normalized<'a> {
    text: Cow<'a, str>,
    /// The offset in `text` of each LF that is a CRLF in the file, in order. A file of short lines
    /// has very many, and none is too large for 32 bits.
    crlf_offsets: Vec<u32>,
    /// What every other LF is in the file.
    other_line_end: &'static str,
}

impl<'a> Normalized<'a> {
    fn of(file: &'a Text) -> Self {
        if file.line_end() == '\r' {
            let text = file.text.replace('\r', "\n").into();
            return Normalized { text, crlf_offsets: Vec::new(), other_line_end: "\r" };
        }
        // Each CR that is dropped moves what follows it one byte forward.
        let pairs = file.text.match_indices("\r\n").enumerate();
        let crlf_offsets: Vec<u32> =
            pairs.map(|(dropped, (offset, _))| (offset - dropped) as u32).collect();
        let text = if crlf_offsets.is_empty() {
            Cow::Borrowed(&*file.text)
        } else {
            file.text.replace("\r\n", "\n").into()
        };
        Normalized { text, crlf_offsets, other_line_end: "\n" }
    }

    /// An offset just before an LF maps to one before its CR, so that no pair is split.
    fn offset_in_file(&self, offset: usize) -> usize {
        let dropped = self.crlf_offsets.partition_point(|crlf| (*crlf as usize) < offset);
        offset + dropped
    }
}

/// Chooses the line end for text that is put in, in one pass over the file however many places
/// there are.
struct LineEnds<'a> {
    file: &'a Normalized<'a>,
    ahead: Peekable<MatchIndices<'a, char>>,
    last_passed: Option<usize>,
}

impl<'a> LineEnds<'a> {
    fn of(file: &'a Normalized<'a>) -> Self {
        LineEnds { file, ahead: file.text.match_indices('\n').peekable(), last_passed: None }
    }

    /// The end of the line that `offset` is in, or if that has none, of the line before. Offsets
    /// must be asked for in order.
    fn at(&mut self, offset: usize) -> &'static str {
        while let Some((passed, _)) = self.ahead.next_if(|(end, _)| *end < offset) {
            self.last_passed = Some(passed);
        }
        let next = self.ahead.peek().map(|(end, _)| *end);
        match next.or(self.last_passed) {
            Some(end) if self.file.crlf_offsets.binary_search(&(end as u32)).is_ok() => "\r\n",
            _ => self.file.other_line_end,
        }
    }
}
