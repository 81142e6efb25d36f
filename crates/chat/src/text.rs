//! Text on its way to a terminal.

use minidsh_message::escape;
use unicode_width::UnicodeWidthChar;

/// More bytes than this for each column can only be a run of characters that have no width.
const MAX_BYTES_PER_COLUMN: usize = 16;
/// How much of a text is looked at to make it brief. A long text then costs no more than a short one.
const BRIEF_BYTES_PER_COLUMN: usize = 8;

/// `text` with its control characters spelt out, so that a terminal shows it and does not obey it.
pub fn plain(text: &str) -> String {
    escape::visible(&text.replace("\r\n", "\n"))
}

/// How many bytes of `text` fit in `columns`.
fn fitting(text: &str, columns: usize) -> usize {
    let mut used_columns = 0;
    for (offset, c) in text.char_indices() {
        used_columns += c.width().unwrap_or(1);
        if used_columns > columns || offset > columns * MAX_BYTES_PER_COLUMN {
            return offset;
        }
    }
    text.len()
}

/// The start of `text`, plain and on one line of at most `columns`.
pub fn brief(text: &str, columns: usize) -> String {
    let start = &text[..text.floor_char_boundary(columns * BRIEF_BYTES_PER_COLUMN)];
    let line = plain(start).replace(['\n', '\t'], " ");
    if fitting(&line, columns) == line.len() {
        return line;
    }
    let end = fitting(&line, columns.saturating_sub(1));
    format!("{}…", &line[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brief_text_is_one_plain_line_that_fits() {
        let cases = [
            ("exactly 10", "exactly 10"),
            ("more than ten", "more than…"),
            ("a\r\nb\tc", "a b c"),
            ("你好你好你好", "你好你好…"),
            ("\u{1b}[2J", r"\u{1b}[2J"),
        ];
        for (text, expected) in cases {
            assert_eq!(brief(text, 10), expected, "{text:?}");
        }
    }

    #[test]
    fn a_run_of_characters_without_width_ends() {
        let accents = "\u{301}".repeat(1000);
        assert_eq!(fitting(&accents, 10), 162);
    }
}
