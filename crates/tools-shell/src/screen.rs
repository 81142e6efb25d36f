//! Output as a terminal would leave it: no colour codes, and only a progress bar's last frame.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use vte::{Params, Parser, Perform};

/// A program can go back up this many lines. Those above them are final.
const ROWS: usize = 50;
/// A longer line is no progress bar, and its start is final too.
const COLUMNS: usize = 4096;

/// The end of a large piece always goes through the grid, since the next piece may draw over it.
const PLAIN_TAIL_BYTES: usize = 1024;

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;

#[derive(Default)]
pub(crate) struct Screen {
    parser: Parser,
    grid: Grid,
    /// Until the first control code, whole lines need no interpreting.
    has_controls: bool,
}

#[derive(Default)]
struct Grid {
    /// What can no longer change, and has not been taken.
    finished: Vec<u8>,
    rows: VecDeque<Vec<char>>,
    row: usize,
    column: usize,
}

impl Screen {
    /// Takes in output, and gives what has become final.
    pub(crate) fn add(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        self.has_controls |= bytes.iter().any(|byte| matches!(*byte, ESCAPE | BACKSPACE | b'\r'));
        // Most output has none, and may be gigabytes. Only its first and last lines go through the grid.
        if !self.has_controls
            && let Some(middle) = middle_lines(bytes)
        {
            self.parser.advance(&mut self.grid, &bytes[..middle.start]);
            self.grid.finish_all();
            self.grid.finished.extend(&bytes[middle.clone()]);
            bytes = &bytes[middle.end..];
        }
        self.parser.advance(&mut self.grid, bytes);
        mem::take(&mut self.grid.finished)
    }

    /// All that is still on the screen, which is then blank.
    pub(crate) fn take_rest(&mut self) -> Vec<u8> {
        self.grid.finish_all();
        mem::take(&mut self.grid.finished)
    }
}

/// The whole lines after the first one and before the last [`PLAIN_TAIL_BYTES`], if there are any.
fn middle_lines(bytes: &[u8]) -> Option<Range<usize>> {
    let before_tail = &bytes[..bytes.len().saturating_sub(PLAIN_TAIL_BYTES)];
    let start = before_tail.iter().position(|byte| *byte == b'\n')? + 1;
    let end = before_tail.iter().rposition(|byte| *byte == b'\n')? + 1;
    if start < end { Some(start..end) } else { None }
}

impl Grid {
    fn line(&mut self) -> &mut Vec<char> {
        if self.rows.len() <= self.row {
            self.rows.resize_with(self.row + 1, Vec::new);
        }
        &mut self.rows[self.row]
    }

    fn line_feed(&mut self) {
        self.row += 1;
        self.column = 0;
        self.line();
        if self.rows.len() > ROWS
            && let Some(top) = self.rows.pop_front()
        {
            self.finished.extend(String::from_iter(top).as_bytes());
            self.finished.push(b'\n');
            self.row -= 1;
        }
    }

    fn finish_all(&mut self) {
        let lines: Vec<String> = self.rows.drain(..).map(String::from_iter).collect();
        self.finished.extend(lines.join("\n").as_bytes());
        self.row = 0;
        self.column = 0;
    }
}

impl Perform for Grid {
    fn print(&mut self, c: char) {
        if self.column >= COLUMNS {
            self.finish_all();
        }
        let column = self.column;
        let line = self.line();
        if line.len() <= column {
            line.resize(column + 1, ' ');
        }
        line[column] = c;
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' => self.line_feed(),
            b'\r' => self.column = 0,
            b'\t' => self.print('\t'),
            BACKSPACE => self.column = self.column.saturating_sub(1),
            // It parts the names that `find -print0` gives, which would otherwise run together.
            0 => self.print('\0'),
            // Not UTF-8, and no terminal's control code either.
            0x80.. => self.print(char::REPLACEMENT_CHARACTER),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: char) {
        let parameter =
            params.iter().next().and_then(|values| values.first().copied()).unwrap_or(0);
        let distance = usize::from(parameter.max(1));
        let column = self.column;
        match action {
            'A' | 'F' => self.row = self.row.saturating_sub(distance),
            'B' | 'E' => self.row = (self.row + distance).min(self.rows.len().saturating_sub(1)),
            'C' => self.column = (column + distance).min(COLUMNS),
            'D' => self.column = column.saturating_sub(distance),
            'G' => self.column = (distance - 1).min(COLUMNS),
            'K' if parameter == 0 => self.line().truncate(column),
            'K' if parameter == 2 => self.line().clear(),
            'J' if parameter == 0 => {
                self.line().truncate(column);
                self.rows.truncate(self.row + 1);
            }
            // Colours, and whatever else leaves the text as it is.
            _ => {}
        }
        if matches!(action, 'E' | 'F') {
            self.column = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Screen;

    fn shown(output: &str, piece_bytes: usize) -> String {
        let mut screen = Screen::default();
        let mut text: Vec<u8> =
            output.as_bytes().chunks(piece_bytes).flat_map(|piece| screen.add(piece)).collect();
        text.extend(screen.take_rest());
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn what_is_drawn_over_is_gone_wherever_the_pieces_end() {
        for (output, expected) in [
            ("\x1b[1;31merror\x1b[0m: é\n", "error: é\n"),
            ("10%\r50%\r100%\ndone", "100%\ndone"),
            ("downloading\r\x1b[Kok\r\n", "ok\n"),
            ("a 1%\nb 1%\n\x1b[2Aa 9%\nb 9%\n", "a 9%\nb 9%\n"),
            ("\x1b]0;title\x07x\x08y\tz", "y\tz"),
        ] {
            for piece_bytes in [1, 3, 100] {
                assert_eq!(
                    shown(output, piece_bytes),
                    expected,
                    "{output:?} in pieces of {piece_bytes}"
                );
            }
        }
    }

    #[test]
    fn plain_output_stays_as_it_is() {
        let lines: String = (0..20_000).map(|number| format!("lïne {number}\n")).collect();
        for output in [lines, "é".repeat(20_000)] {
            for piece_bytes in [7, 5001, 65_536] {
                assert!(shown(&output, piece_bytes) == output, "in pieces of {piece_bytes}");
            }
        }
    }
}
