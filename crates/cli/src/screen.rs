//! The terminal: lines that go into the scrollback, and below them a few rows that are redrawn.

use crate::{output, text};
use std::env;
use std::io::{self, IsTerminal};

/// The width where there is no terminal to ask.
const DEFAULT_COLUMNS: usize = 100;
/// Callers take margins off the width, and count on this much.
const MIN_COLUMNS: usize = 20;

const CURSOR_UP: &str = "\x1b[A";
const CLEAR_BELOW: &str = "\x1b[J";

/// Each has the number that selects it in a terminal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Italic = 3,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

pub(crate) struct Screen {
    /// Whether standard error is a terminal that can redraw.
    pub(crate) is_live: bool,
    pub(crate) has_colour: bool,
    pub(crate) columns: usize,
    /// How many redrawn rows are showing.
    drawn_rows: usize,
}

impl Screen {
    pub(crate) fn new() -> Screen {
        let can_redraw = env::var_os("TERM").is_some_and(|term| term != "dumb");
        let is_live = io::stderr().is_terminal() && can_redraw;
        let has_colour = is_live && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let mut screen = Screen { is_live, has_colour, columns: DEFAULT_COLUMNS, drawn_rows: 0 };
        screen.measure();
        screen
    }

    /// `text` must be plain already.
    pub(crate) fn paint(&self, style: Style, text: &str) -> String {
        paint(self.has_colour, style, text)
    }

    /// A unified diff from its first hunk on, indented and in colour.
    pub(crate) fn paint_diff(&self, diff: &str, max_lines: usize) -> String {
        let diff = text::plain(diff);
        let mut lines = diff.lines().skip_while(|line| !line.starts_with("@@"));
        let mut painted = Vec::new();
        for line in lines.by_ref().take(max_lines) {
            let style = match line.chars().next() {
                Some('+') => Style::Green,
                Some('-') => Style::Red,
                Some('@') => Style::Cyan,
                _ => Style::Plain,
            };
            painted.push(format!("    {}", self.paint(style, line)));
        }
        let left_out = lines.count();
        if left_out > 0 {
            let remark = self.paint(Style::Dim, &format!("… {left_out} more lines"));
            painted.push(format!("    {remark}"));
        }
        painted.join("\n")
    }

    /// Adds lines of progress to the scrollback.
    pub(crate) fn note(&mut self, lines: &str) {
        output::eprint(self.erase_drawn_rows() + &self.with_line_ends(lines) + self.line_end());
    }

    /// Adds rows of the answer, each with its line end, to standard output.
    pub(crate) fn answer(&mut self, rows: &str) {
        if !rows.is_empty() {
            self.draw(&[]);
            output::print(self.with_line_ends(rows));
        }
    }

    /// Replaces the redrawn rows. None may be wider than the screen, or it could not be erased.
    pub(crate) fn draw(&mut self, rows: &[String]) {
        if !self.is_live || (self.drawn_rows == 0 && rows.is_empty()) {
            return;
        }
        output::eprint(self.erase_drawn_rows() + &rows.join(self.line_end()));
        self.drawn_rows = rows.len();
        // The window may have been resized.
        self.measure();
    }

    fn measure(&mut self) {
        if self.is_live
            && let Ok((columns, _rows)) = crossterm::terminal::size()
            && columns > 0
        {
            self.columns = usize::from(columns).max(MIN_COLUMNS);
        }
    }

    /// What the caller must write to erase them. It goes in one write with what follows, so that
    /// nothing flickers.
    fn erase_drawn_rows(&mut self) -> String {
        match std::mem::take(&mut self.drawn_rows) {
            0 => String::new(),
            rows => format!("\r{}{CLEAR_BELOW}", CURSOR_UP.repeat(rows - 1)),
        }
    }

    /// In raw mode a line feed alone does not go back to the left edge.
    fn line_end(&self) -> &'static str {
        if self.is_live { "\r\n" } else { "\n" }
    }

    fn with_line_ends(&self, lines: &str) -> String {
        lines.replace('\n', self.line_end())
    }
}

pub(crate) fn paint(has_colour: bool, style: Style, text: &str) -> String {
    if !has_colour || style == Style::Plain || text.is_empty() {
        return text.to_owned();
    }
    format!("\x1b[{}m{text}\x1b[0m", style as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_diff_says_how_much_is_left_out() {
        let screen = Screen { is_live: true, has_colour: false, columns: 80, drawn_rows: 0 };
        let diff = "--- a\n+++ a\n@@ -1 +1,2 @@\n-old\n+new\n+more\n";
        assert_eq!(screen.paint_diff(diff, 2), "    @@ -1 +1,2 @@\n    -old\n    … 2 more lines");
    }
}
