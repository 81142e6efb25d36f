//! Markdown as it streams in.
//!
//! The text is cut into **blocks**, such as a paragraph, a list item or a table. A block is laid out
//! for good once it is whole, and a line of code once it has ended. So the cost stays linear.

mod block;
mod code;
mod table;

use crate::row::{Row, style};
use code::Fence;
use std::mem;

/// A longer line or block is cut, since the open one is laid out again for every frame.
const MAX_OPEN_BYTES: usize = 16 << 10;
/// Colouring is slow, so code past this much in one reply is plain.
const MAX_COLOURED_BYTES: usize = 128 << 10;
/// Outside a list, a block that is indented so far is code.
const CODE_INDENT: usize = 4;

/// How text is laid out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) columns: usize,
    pub(crate) has_colours: bool,
}

#[derive(Default)]
pub(crate) struct Markdown {
    /// The line that has not ended.
    line: String,
    /// The whole lines of the block that has not ended.
    block: String,
    fence: Option<Fence>,
    is_in_list: bool,
    /// A blank row is shown only between others, and only once.
    owes_gap: bool,
    has_shown_rows: bool,
    coloured_bytes: usize,
}

impl Markdown {
    /// The rows of a whole text.
    pub(crate) fn render(text: &str, layout: Layout) -> Vec<Row> {
        let mut markdown = Markdown::default();
        let mut rows = markdown.push(text, layout);
        rows.extend(markdown.finish(layout));
        rows
    }

    /// Takes in more text, and returns the rows that it completes.
    pub(crate) fn push(&mut self, more: &str, layout: Layout) -> Vec<Row> {
        let mut rows = Vec::new();
        for piece in more.split_inclusive('\n') {
            self.line += piece;
            if self.line.ends_with('\n') {
                let line = mem::take(&mut self.line);
                self.end_line(&line, layout, &mut rows);
            } else if self.line.len() > MAX_OPEN_BYTES {
                let cut = self.line.rfind(' ').map_or(self.line.len(), |space| space + 1);
                let rest = self.line.split_off(cut);
                let start = mem::replace(&mut self.line, rest);
                self.end_line(&start, layout, &mut rows);
            }
        }
        rows
    }

    /// The rest, once the text has ended. After that it is ready for another.
    pub(crate) fn finish(&mut self, layout: Layout) -> Vec<Row> {
        let mut rows = Vec::new();
        if !self.line.is_empty() {
            let line = mem::take(&mut self.line);
            self.end_line(&line, layout, &mut rows);
        }
        self.end_block(layout, &mut rows);
        *self = Markdown::default();
        rows
    }

    /// What is still open, as it would look now.
    pub(crate) fn open_rows(&self, layout: Layout) -> Vec<Row> {
        let line = self.line.trim_end_matches('\r');
        if self.fence.is_some() {
            let row = Row::new(style::PLAIN, line);
            return if row.is_empty() { Vec::new() } else { row.wrapped(layout.columns) };
        }
        let mut rows = self.lay_out(&format!("{}{line}", self.block), layout);
        if self.owes_gap && !rows.is_empty() {
            rows.insert(0, Row::default());
        }
        rows
    }

    fn end_line(&mut self, line: &str, layout: Layout, rows: &mut Vec<Row>) {
        let line = line.trim_end_matches(['\n', '\r']);
        if let Some(fence) = &mut self.fence {
            if fence.is_closed_by(line) {
                self.fence = None;
                rows.push(Row::new(style::DIM, line));
            } else {
                self.coloured_bytes += line.len();
                let wants_colours = layout.has_colours && self.coloured_bytes <= MAX_COLOURED_BYTES;
                rows.push(fence.row_of(line, wants_colours));
            }
        } else if let Some(fence) = Fence::opened_by(line) {
            self.end_block(layout, rows);
            self.fence = Some(fence);
            self.show(vec![Row::new(style::DIM, line)], rows);
        } else if line.trim().is_empty() {
            self.end_block(layout, rows);
            self.owes_gap = self.has_shown_rows;
        } else {
            self.add_to_block(line, layout, rows);
        }
    }

    fn add_to_block(&mut self, line: &str, layout: Layout, rows: &mut Vec<Row>) {
        if begins_item(line) || line.starts_with('#') {
            self.end_block(layout, rows);
        }
        if self.block.is_empty() && indent_of(line) < CODE_INDENT {
            let goes_on_with_list = self.is_in_list && indent_of(line) > 0;
            self.is_in_list = begins_item(line.trim_start()) || goes_on_with_list;
        }
        self.block += line;
        self.block.push('\n');
        if self.block.len() > MAX_OPEN_BYTES {
            self.end_block(layout, rows);
        }
    }

    fn end_block(&mut self, layout: Layout, rows: &mut Vec<Row>) {
        let block = mem::take(&mut self.block);
        self.show(self.lay_out(&block, layout), rows);
    }

    fn show(&mut self, new_rows: Vec<Row>, rows: &mut Vec<Row>) {
        if new_rows.is_empty() {
            return;
        }
        if mem::take(&mut self.owes_gap) {
            rows.push(Row::default());
        }
        self.has_shown_rows = true;
        rows.extend(new_rows);
    }

    /// The parser sees one block at a time. So a later paragraph of a list item is taken out of its
    /// indent, in which it would pass for code, and put back afterwards.
    fn lay_out(&self, block: &str, layout: Layout) -> Vec<Row> {
        let indent = if self.is_in_list { indent_of(block) } else { 0 };
        let lines: Vec<&str> =
            block.lines().map(|line| &line[indent_of(line).min(indent)..]).collect();
        let indent = indent.min(layout.columns / 2);
        let narrower = Layout { columns: layout.columns - indent, ..layout };
        block::render(&lines.join("\n"), narrower)
            .into_iter()
            .map(|row| row.indented(indent))
            .collect()
    }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn begins_item(line: &str) -> bool {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] =
        if after_digits.len() < line.len() { &[". ", ") "] } else { &["- ", "* ", "+ "] };
    marks.iter().any(|mark| after_digits.starts_with(mark))
}

#[cfg(test)]
mod tests;
