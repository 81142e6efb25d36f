//! The terminal: lines that go into the scrollback, and below them a few that are redrawn.

use crate::text;
use std::io::{self, IsTerminal, Write};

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
    pub(crate) live: bool,
    pub(crate) colour: bool,
    pub(crate) columns: usize,
    /// How many redrawn rows are showing.
    drawn: usize,
}

impl Screen {
    pub(crate) fn new() -> Screen {
        let live = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let colour = live && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let mut screen = Screen { live, colour, columns: 100, drawn: 0 };
        screen.measure();
        screen
    }

    fn measure(&mut self) {
        if let Some((columns @ 1.., _)) =
            self.live.then(crossterm::terminal::size).and_then(Result::ok)
        {
            self.columns = usize::from(columns).max(20);
        }
    }

    /// `text` must be plain already.
    pub(crate) fn paint(&self, style: Style, text: &str) -> String {
        paint(self.colour, style, text)
    }

    /// Adds lines of progress to the scrollback.
    pub(crate) fn note(&mut self, lines: &str) {
        let clear = self.clearing();
        _ = io::stderr()
            .write_all((clear + &self.with_returns(lines) + self.line_end()).as_bytes());
    }

    /// Adds rows of the answer, each with its line end, to standard output.
    pub(crate) fn answer(&mut self, rows: &str) {
        if !rows.is_empty() {
            self.draw(&[]);
            _ = text::print(self.with_returns(rows));
        }
    }

    /// Replaces the redrawn rows, none of which may be wider than the screen.
    pub(crate) fn draw(&mut self, rows: &[String]) {
        if self.live && self.drawn + rows.len() > 0 {
            _ = io::stderr().write_all((self.clearing() + &rows.join("\r\n")).as_bytes());
            self.drawn = rows.len();
            self.measure();
        }
    }

    fn clearing(&mut self) -> String {
        match std::mem::take(&mut self.drawn) {
            0 => String::new(),
            rows => format!("\r{}\x1b[J", "\x1b[A".repeat(rows - 1)),
        }
    }

    /// In raw mode a line feed alone does not go back to the left edge.
    fn line_end(&self) -> &'static str {
        if self.live { "\r\n" } else { "\n" }
    }

    fn with_returns(&self, lines: &str) -> String {
        lines.replace('\n', self.line_end())
    }

    /// A unified diff in colour.
    pub(crate) fn diff(&self, diff: &str, most_lines: usize) -> String {
        let diff = text::plain(diff);
        let line = |line: &str| match line.chars().next() {
            Some('+') => self.paint(Style::Green, line),
            Some('-') => self.paint(Style::Red, line),
            Some('@') => self.paint(Style::Cyan, line),
            _ => line.into(),
        };
        let mut lines = diff.lines().skip_while(|line| !line.starts_with("@@"));
        let mut shown = Vec::from_iter(lines.by_ref().take(most_lines).map(line));
        shown.extend(
            Some(lines.count())
                .filter(|more| *more > 0)
                .map(|more| self.paint(Style::Dim, &format!("… {more} more lines"))),
        );
        shown.iter().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
    }
}

pub(crate) fn paint(colour: bool, style: Style, text: &str) -> String {
    if colour && style != Style::Plain && !text.is_empty() {
        format!("\x1b[{}m{text}\x1b[0m", style as u8)
    } else {
        text.into()
    }
}
