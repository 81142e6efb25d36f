//! The screen: rows that go into the scrollback, and below them a few **live rows** that are redrawn.
//!
//! Between frames the cursor rests at the start of the first live row. Erasing from there down is
//! then right however the terminal has rewrapped those rows, and nothing has to be asked of it.

use crate::row::{Paint, Row};
use std::env;

const USUAL_SIZE: (u16, u16) = (80, 24);
/// Callers take margins off the width, and count on this much.
const MIN_COLUMNS: usize = 20;

/// It steps a column to the right to do so. Done in the top left corner, tmux would take it for a
/// clearing of the screen, and save all of it to the scrollback.
const ERASE_BELOW: &str = "\r\x1b[2K\x1b[C\x1b[J\r";
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

/// Makes the text that draws on a terminal. It writes nothing itself.
#[derive(Debug)]
pub struct Screen {
    is_terminal: bool,
    paint: Paint,
    live: Vec<Row>,
    /// The terminal may have rewrapped the live rows.
    is_stale: bool,
}

impl Screen {
    /// A screen for a terminal, or for a file or a pipe, which gets no styles and no live rows.
    pub fn new(is_terminal: bool) -> Screen {
        let paint = if !is_terminal || !takes_escapes() {
            Paint::Nothing
        } else if env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            Paint::NoColours
        } else {
            Paint::Colours
        };
        Screen { is_terminal, paint, live: Vec::new(), is_stale: false }
    }

    /// Whether it has live rows.
    pub fn can_redraw(&self) -> bool {
        self.paint != Paint::Nothing
    }

    /// Which styles it shows.
    pub fn paint(&self) -> Paint {
        self.paint
    }

    /// The columns that a row may take, and the most live rows.
    pub fn room(&self) -> (usize, usize) {
        let measured = if self.is_terminal { crossterm::terminal::size().ok() } else { None };
        let (columns, rows) =
            measured.filter(|size| size.0 > 0 && size.1 > 0).unwrap_or(USUAL_SIZE);
        // The last column stays free, since terminals differ in what they do when it is filled.
        (usize::from(columns - 1).max(MIN_COLUMNS), usize::from(rows - 1).max(1))
    }

    /// Has the live rows drawn again, even if they are the same.
    pub(crate) fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    /// Takes the live rows away.
    pub fn erase(&mut self) -> String {
        match std::mem::take(&mut self.live).as_slice() {
            [] => String::new(),
            _ if self.can_redraw() => ERASE_BELOW.to_owned(),
            [.., last] => format!("\r{}\r", " ".repeat(last.width())),
        }
    }

    /// Adds `rows` to the scrollback, in place of the live rows.
    pub fn print<'a>(&mut self, rows: impl IntoIterator<Item = &'a Row>) -> String {
        // In raw mode a line feed alone does not go back to the left edge.
        let line_end = if self.is_terminal { "\r\n" } else { "\n" };
        let mut text = self.erase();
        for row in rows {
            text += &row.painted(self.paint);
            text += line_end;
        }
        text
    }

    /// Replaces the live rows. If there are too many, the first are left out. A terminal that cannot
    /// redraw gets only the last.
    pub fn draw(&mut self, rows: Vec<Row>) -> String {
        let (columns, height) = self.room();
        let height = if self.can_redraw() { height } else { 1 };
        let left_out = rows.len().saturating_sub(height);
        let rows: Vec<Row> =
            rows.into_iter().skip(left_out).map(|row| row.clipped(columns)).collect();
        if rows == self.live && !self.is_stale {
            return String::new();
        }

        let mut text = self.erase();
        let painted: Vec<String> = rows.iter().map(|row| row.painted(self.paint)).collect();
        let painted = painted.join("\r\n");
        if self.can_redraw() {
            // A row that wrapped, as in the middle of a resize, would put the way back up off by one.
            let way_back = "\x1b[A".repeat(rows.len().saturating_sub(1));
            text += &format!("{WRAP_OFF}{painted}{WRAP_ON}\r{way_back}");
        } else {
            text += &painted;
        }
        self.live = rows;
        self.is_stale = false;
        text
    }
}

pub(crate) fn takes_escapes() -> bool {
    env::var_os("TERM").map_or(cfg!(windows), |term| term != "dumb")
}
