//! Headings, indented text and aligned tables.

use textwrap::Options;
use textwrap::core::display_width;

const INDENT: &str = "   ";
const QUOTE_WIDTH: usize = 88;

pub(crate) fn heading(title: &str) {
    println!("\n{title}\n");
}

pub(crate) fn text(text: &str) {
    for line in text.lines() {
        println!("{}", format!("{INDENT}{line}").trim_end());
    }
}

/// Sets off text that comes from minidsh itself.
pub(crate) fn quote(quoted: &str) {
    let options = Options::new(QUOTE_WIDTH).initial_indent("│ ").subsequent_indent("│   ");
    for line in quoted.lines() {
        text(&textwrap::fill(line, &options));
    }
}

pub(crate) struct Table<const COLUMNS: usize> {
    header: [String; COLUMNS],
    rows: Vec<[String; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub(crate) fn new(header: [&str; COLUMNS]) -> Self {
        Table { header: header.map(String::from), rows: Vec::new() }
    }

    pub(crate) fn add(&mut self, row: [String; COLUMNS]) {
        self.rows.push(row);
    }

    pub(crate) fn print(&self) {
        // In terminal cells, of which a Chinese character takes two.
        let mut widths = self.header.each_ref().map(|title| display_width(title));
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = display_width(cell).max(*width);
            }
        }
        print_row(&self.header, &widths);
        print_row(&widths.map(|width| "─".repeat(width)), &widths);
        for row in &self.rows {
            print_row(row, &widths);
        }
    }
}

fn print_row(cells: &[String], widths: &[usize]) {
    let mut line = String::new();
    for (cell, width) in cells.iter().zip(widths) {
        let padding = width - display_width(cell) + 2;
        line.push_str(cell);
        line.push_str(&" ".repeat(padding));
    }
    text(&line);
}
