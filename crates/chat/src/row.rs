//! One row of styled text.
//!
//! All that the chat shows is a [`Row`], and text gets into a row only with its control characters
//! spelt out. So no escape of a model or a tool can reach the terminal.

use anstyle::Style;
use minidsh_message::escape;
use std::fmt::Write;
use std::mem;
use unicode_width::UnicodeWidthChar;

const TAB: &str = "    ";

/// The chat's styles. They use the terminal's own colours, and so suit a light one and a dark one.
pub mod style {
    use anstyle::{AnsiColor, Style};

    /// Ordinary text.
    pub const PLAIN: Style = Style::new();
    /// What the eye should find first.
    pub const BOLD: Style = Style::new().bold();
    /// What may be skipped.
    pub const DIM: Style = Style::new().dimmed();
    /// A success, or a line that was added.
    pub const GOOD: Style = AnsiColor::Green.on_default();
    /// A failure, or a line that was removed.
    pub const BAD: Style = AnsiColor::Red.on_default();
    /// A warning or a question.
    pub const WARNING: Style = AnsiColor::Yellow.on_default();
    /// Code, and what is selected.
    pub const ACCENT: Style = AnsiColor::Cyan.on_default();
}

/// Which styles a terminal is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Paint {
    /// None at all.
    Nothing,
    /// Bold and the like, but no colours.
    NoColours,
    /// All of them.
    Colours,
}

/// Styled text without a line end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    spans: Vec<(Style, String)>,
}

impl Row {
    /// A row that begins with `text`. A line feed in it becomes a space.
    pub fn new(style: Style, text: &str) -> Row {
        Row::default().with(style, text)
    }

    /// A row for each line of `text`.
    pub fn lines(style: Style, text: &str) -> Vec<Row> {
        text.lines().map(|line| Row::new(style, line)).collect()
    }

    pub(crate) fn with(mut self, style: Style, text: &str) -> Row {
        self.push(style, text);
        self
    }

    pub(crate) fn push(&mut self, style: Style, text: &str) {
        for c in text.chars() {
            match c {
                '\t' => self.span(style).push_str(TAB),
                '\n' => self.span(style).push(' '),
                c if escape::is_control(c) => self.span(style).extend(c.escape_default()),
                c => self.span(style).push(c),
            }
        }
    }

    /// This row, and then `more`.
    pub(crate) fn followed_by(mut self, more: Row) -> Row {
        self.spans.extend(more.spans);
        self
    }

    pub(crate) fn indented(self, columns: usize) -> Row {
        Row::new(style::PLAIN, &" ".repeat(columns)).followed_by(self)
    }

    /// This row, with spaces after it up to `columns`.
    pub(crate) fn padded(self, columns: usize) -> Row {
        let missing = columns.saturating_sub(self.width());
        self.with(style::PLAIN, &" ".repeat(missing))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub(crate) fn width(&self) -> usize {
        self.chars().map(|(_, c)| width_of(c)).sum()
    }

    /// As much as fits in `columns`, with an ellipsis if that is not all.
    pub(crate) fn clipped(self, columns: usize) -> Row {
        if self.width() <= columns {
            return self;
        }
        let mut start = Row::default();
        let mut used = 0;
        for (style, c) in self.chars() {
            used += width_of(c);
            if used >= columns {
                start.span(style).push('…');
                break;
            }
            start.span(style).push(c);
        }
        start
    }

    /// Breaks it into rows of at most `columns`, between words where it can. There is at least one.
    pub(crate) fn wrapped(self, columns: usize) -> Vec<Row> {
        if self.width() <= columns {
            return vec![self];
        }
        let mut rows = Vec::new();
        let mut open: Vec<(Style, char)> = Vec::new();
        let mut used = 0;
        for (style, c) in self.chars() {
            if used + width_of(c) > columns && !open.is_empty() {
                let space = open.iter().rposition(|(_, c)| *c == ' ').filter(|place| *place > 0);
                let carried = match space {
                    Some(place) if c != ' ' => {
                        let unfinished_word = open.split_off(place + 1);
                        // The space at the break goes on neither row.
                        open.pop();
                        unfinished_word
                    }
                    _ => Vec::new(),
                };
                rows.push(Row::of_chars(mem::replace(&mut open, carried)));
                used = open.iter().map(|(_, c)| width_of(*c)).sum();
                if c == ' ' {
                    continue;
                }
            }
            open.push((style, c));
            used += width_of(c);
        }
        if !open.is_empty() {
            rows.push(Row::of_chars(open));
        }
        rows
    }

    /// Like [`wrapped`](Self::wrapped), with `mark` before the first row and the others in line with it.
    pub(crate) fn hanging_from(self, mark: &Row, columns: usize) -> Vec<Row> {
        let indent = mark.width();
        let mut rows = Vec::new();
        for row in self.wrapped(columns.saturating_sub(indent)) {
            rows.push(if rows.is_empty() {
                mark.clone().followed_by(row)
            } else {
                row.indented(indent)
            });
        }
        rows
    }

    /// What to write to a terminal.
    pub fn painted(&self, paint: Paint) -> String {
        let mut painted = String::new();
        for (style, text) in &self.spans {
            let style = match paint {
                Paint::Nothing => Style::new(),
                Paint::NoColours => style.fg_color(None),
                Paint::Colours => *style,
            };
            // Writing to a string cannot fail.
            _ = write!(painted, "{style}{text}{style:#}");
        }
        painted
    }

    fn of_chars(chars: Vec<(Style, char)>) -> Row {
        let mut row = Row::default();
        for (style, c) in chars {
            row.span(style).push(c);
        }
        row
    }

    fn chars(&self) -> impl Iterator<Item = (Style, char)> {
        self.spans.iter().flat_map(|(style, text)| text.chars().map(|c| (*style, c)))
    }

    /// The text at the end, to which more in `style` can be added.
    fn span(&mut self, style: Style) -> &mut String {
        if self.spans.last().is_none_or(|(last, _)| *last != style) {
            self.spans.push((style, String::new()));
        }
        let last = self.spans.len() - 1;
        &mut self.spans[last].1
    }
}

fn width_of(c: char) -> usize {
    c.width().unwrap_or(1)
}

/// The text of `rows`, a line each.
#[cfg(test)]
pub(crate) fn text_of(rows: &[Row]) -> String {
    rows.iter().map(|row| row.painted(Paint::Nothing).trim_end().to_owned() + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_wraps_between_words_and_else_anywhere() {
        let cases = [
            ("one two three", "one two\nthree\n"),
            ("12345678 next", "12345678\nnext\n"),
            ("1234567890", "12345678\n90\n"),
            ("你好你好你", "你好你好\n你\n"),
            ("", "\n"),
        ];
        for (text, expected) in cases {
            assert_eq!(text_of(&Row::new(style::PLAIN, text).wrapped(8)), expected, "{text:?}");
        }
    }

    #[test]
    fn without_colours_other_styles_stay() {
        let row = Row::new(style::BAD, "a").with(style::BOLD, "\x1b[2J");
        assert_eq!(row.painted(Paint::NoColours), "a\x1b[1m\\u{1b}[2J\x1b[0m");
        assert_eq!(row.painted(Paint::Nothing), "a\\u{1b}[2J");
    }
}
