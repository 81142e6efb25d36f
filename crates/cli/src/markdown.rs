//! Markdown as it streams in.
//!
//! A **line** of the text takes one or more **rows** of the screen. A row is styled once, when it is
//! full, so the cost stays linear.

use crate::screen::{Style, paint};
use crate::text;

const FENCE: &str = "```";
const CODE_MARK: &str = "`";
const BOLD_MARK: &str = "**";

#[derive(Default)]
pub(crate) struct Markdown {
    /// The text of the row that is not full yet.
    pending: String,
    styles: Styles,
}

/// The styles that are in force at the start of a row.
#[derive(Clone, Copy, Default)]
struct Styles {
    /// The style of the line that the row continues, if it does.
    line: Option<Style>,
    in_fence: bool,
    in_bold: bool,
    in_code: bool,
}

/// Where a full row ends in the text.
struct RowEnd {
    /// The length of the row.
    length: usize,
    /// Where the next row starts, past a line feed or the space that the row was wrapped at.
    next: usize,
    ends_line: bool,
}

impl Markdown {
    /// Takes in more text, and returns the rows that it completes.
    pub(crate) fn push(&mut self, more: &str, columns: usize, has_colour: bool) -> String {
        let text = std::mem::take(&mut self.pending) + &text::plain(more).replace('\t', "    ");
        let mut rest = text.as_str();
        let mut rows = String::new();
        // The last column stays free, since terminals differ in what they do when it is filled.
        while let Some(end) = self.find_row_end(rest, columns - 1) {
            rows += &self.styles.paint_row(&rest[..end.length], has_colour);
            // The terminal wraps code itself, so that a long line can be copied whole.
            if end.ends_line || !self.styles.in_fence {
                rows.push('\n');
            }
            if end.ends_line {
                self.styles.end_line();
            }
            rest = &rest[end.next..];
        }
        self.pending = rest.to_owned();
        rows
    }

    /// The row that is not full yet, as it would look now.
    pub(crate) fn unfinished_row(&self, has_colour: bool) -> String {
        // On a copy, since the row will be painted again.
        let mut styles = self.styles;
        styles.paint_row(&self.pending, has_colour)
    }

    /// Whether a long line of code is partly printed, so that the cursor is in the middle of it.
    pub(crate) fn is_mid_code(&self) -> bool {
        self.styles.in_fence && self.styles.line.is_some()
    }

    /// The last row, at the end of a reply. The next text starts afresh.
    pub(crate) fn finish(&mut self, has_colour: bool) -> String {
        let finished = std::mem::take(self);
        if finished.pending.is_empty() && !finished.is_mid_code() {
            return String::new();
        }
        finished.unfinished_row(has_colour) + "\n"
    }

    /// The end of the first row of `text`, or `None` if that row is not full yet.
    fn find_row_end(&self, text: &str, columns: usize) -> Option<RowEnd> {
        let fitting = text::fitting(text, columns);
        if let Some(length) = text[..fitting].find('\n') {
            return Some(RowEnd { length, next: length + 1, ends_line: true });
        }
        if fitting == text.len() {
            return None;
        }
        if text[fitting..].starts_with('\n') {
            return Some(RowEnd { length: fitting, next: fitting + 1, ends_line: true });
        }
        if !self.styles.in_fence
            && let Some(space) = text[..fitting].rfind(' ')
            && space > 0
        {
            return Some(RowEnd { length: space, next: space + 1, ends_line: false });
        }
        Some(RowEnd { length: fitting, next: fitting, ends_line: false })
    }
}

impl Styles {
    /// Only a fence outlasts its line.
    fn end_line(&mut self) {
        *self = Styles { in_fence: self.in_fence, ..Styles::default() };
    }

    fn paint_row(&mut self, row: &str, has_colour: bool) -> String {
        if let Some(style) = self.line {
            return self.paint_text(row, style, has_colour);
        }

        // The row starts a line, and its first marks say what kind.
        let body = row.trim_start();
        if body.starts_with(FENCE) {
            self.in_fence = !self.in_fence;
            return paint(has_colour, Style::Dim, row);
        }
        let style = self.style_of_line(body);
        self.line = Some(style);
        if !self.in_fence
            && let Some(item) = body.strip_prefix("- ").or(body.strip_prefix("* "))
        {
            let indent = &row[..row.len() - body.len()];
            return format!("{indent}• {}", self.paint_text(item, style, has_colour));
        }
        self.paint_text(row, style, has_colour)
    }

    fn style_of_line(&self, body: &str) -> Style {
        let is_heading = body.starts_with('#') && body.trim_start_matches('#').starts_with(' ');
        if self.in_fence {
            Style::Cyan
        } else if is_heading {
            Style::Bold
        } else if body.starts_with("> ") {
            Style::Italic
        } else {
            Style::Plain
        }
    }

    /// Paints `text`, with styles in place of the marks for code and bold.
    fn paint_text(&mut self, mut text: &str, line_style: Style, has_colour: bool) -> String {
        // Without colour the marks are all that shows what is code or bold.
        if self.in_fence || !has_colour {
            return paint(has_colour, line_style, text);
        }
        let mut painted = String::new();
        while let Some(offset) = self.find_mark(text) {
            painted += &paint(has_colour, self.style_of_span(line_style), &text[..offset]);
            if text[offset..].starts_with(CODE_MARK) {
                self.in_code = !self.in_code;
                text = &text[offset + CODE_MARK.len()..];
            } else {
                self.in_bold = !self.in_bold;
                text = &text[offset + BOLD_MARK.len()..];
            }
        }
        painted + &paint(has_colour, self.style_of_span(line_style), text)
    }

    fn find_mark(&self, text: &str) -> Option<usize> {
        let code = text.find(CODE_MARK);
        // In code, stars are only stars.
        let bold = if self.in_code { None } else { text.find(BOLD_MARK) };
        [code, bold].into_iter().flatten().min()
    }

    fn style_of_span(&self, line_style: Style) -> Style {
        if self.in_code {
            Style::Cyan
        } else if self.in_bold {
            Style::Bold
        } else {
            line_style
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLUMNS: usize = 20;

    fn render(pieces: impl Iterator<Item = String>, has_colour: bool) -> String {
        let mut markdown = Markdown::default();
        let mut shown = String::new();
        for piece in pieces {
            shown += &markdown.push(&piece, COLUMNS, has_colour);
        }
        shown += &markdown.finish(has_colour);
        shown.replace("\x1b[0m", "</>").replace("\x1b[1m", "<bold>").replace("\x1b[36m", "<code>")
    }

    /// The text must look the same whether it comes at once or a character at a time.
    #[track_caller]
    fn check(text: &str, has_colour: bool, expected: &str) {
        assert_eq!(render([text.to_owned()].into_iter(), has_colour), expected, "at once");
        assert_eq!(render(text.chars().map(String::from), has_colour), expected, "streamed");
    }

    #[test]
    fn marks_become_styles() {
        check("# Title\n- **a** `b**`", true, "<bold># Title</>\n• <bold>a</> <code>b**</>\n");
    }

    #[test]
    fn without_colour_the_marks_stay() {
        check("  * **a** `b`", false, "  • **a** `b`\n");
    }

    #[test]
    fn a_style_lasts_over_a_wrap_and_ends_with_its_line() {
        check(
            "**one two three four five\nsix",
            true,
            "<bold>one two three</>\n<bold>four five</>\nsix\n",
        );
    }

    #[test]
    fn code_is_not_wrapped_or_changed() {
        let code = "```\n- a very long line of code with **stars**\n```\n";
        check(code, false, code);
    }

    #[test]
    fn a_word_longer_than_a_row_is_cut() {
        check(&"x".repeat(21), false, &format!("{}\nxx\n", "x".repeat(19)));
    }
}
