//! Laying out one block of Markdown.

use super::Layout;
use super::table::Table;
use crate::row::{Row, style};
use anstyle::Style;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use std::mem;

/// Deeper lists and quotes are not indented further.
const MAX_MARGINS: usize = 6;
const MIN_TEXT_COLUMNS: usize = 8;

pub(super) fn render(block: &str, layout: Layout) -> Vec<Row> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut writer = Writer {
        layout,
        rows: Vec::new(),
        line: Row::default(),
        styles: Vec::new(),
        margins: Vec::new(),
        item_numbers: Vec::new(),
        link: None,
        table: None,
    };
    for event in Parser::new_ext(block, options) {
        writer.take(event);
    }
    writer.end_line();
    writer.rows
}

struct Writer {
    layout: Layout,
    rows: Vec<Row>,
    line: Row,
    /// The styles of the elements that are open, the innermost last.
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// For each open list, the number of its next item, if it has numbers.
    item_numbers: Vec<Option<u64>>,
    /// The address of the open link, unless its text has shown that.
    link: Option<String>,
    table: Option<Table>,
}

/// What a list item or a quote puts before its rows.
struct Margin {
    next_row: Row,
    later_rows: Row,
}

impl Writer {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text),
            Event::Code(code) if self.layout.has_colours => self.line.push(style::ACCENT, &code),
            // Without colours the marks are all that shows what is code.
            Event::Code(code) => self.write(&format!("`{code}`")),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.line.push(style::DIM, &"─".repeat(self.text_columns()));
                self.end_line();
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        let mut inner = self.style();
        match tag {
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => inner = inner.bold(),
            Tag::Emphasis => inner = inner.italic(),
            Tag::Strikethrough => inner = inner.strikethrough(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                inner = inner.underline();
                self.link = Some(dest_url.into_string());
            }
            Tag::CodeBlock(_) => {
                self.end_line();
                inner = style::ACCENT;
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                let bar = Row::new(style::DIM, "│ ");
                self.margins.push(Margin { next_row: bar.clone(), later_rows: bar });
            }
            Tag::List(first_number) => {
                self.end_line();
                self.item_numbers.push(first_number);
            }
            Tag::Item => self.open_item(),
            Tag::Table(alignments) => self.table = Some(Table::new(alignments)),
            _ => {}
        }
        self.styles.push(inner);
    }

    fn open_item(&mut self) {
        let mut mark = "• ".to_owned();
        if let Some(Some(number)) = self.item_numbers.last_mut() {
            mark = format!("{number}. ");
            *number += 1;
        }
        let next_row = Row::new(style::PLAIN, &mark);
        let later_rows = Row::default().padded(next_row.width());
        self.margins.push(Margin { next_row, later_rows });
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => {}
            // The address is shown, and not hidden behind the text, which could pass for another.
            TagEnd::Link | TagEnd::Image => {
                if let Some(address) = self.link.take() {
                    self.line.push(style::DIM, &format!(" ({address})"));
                }
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => _ = self.item_numbers.pop(),
            TagEnd::TableCell => {
                if let Some(table) = &mut self.table {
                    table.add_cell(mem::take(&mut self.line));
                }
            }
            TagEnd::Table => {
                let columns = self.text_columns();
                for row in self.table.take().map(|table| table.rows(columns)).unwrap_or_default() {
                    self.add_row(row);
                }
            }
            _ => self.end_line(),
        }
    }

    fn write(&mut self, text: &str) {
        self.link.take_if(|address| address == text);
        let style = self.style();
        for piece in text.split_inclusive('\n') {
            self.line.push(style, piece.trim_end_matches('\n'));
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            for row in mem::take(&mut self.line).wrapped(self.text_columns()) {
                self.add_row(row);
            }
        }
    }

    fn add_row(&mut self, text: Row) {
        let mut row = Row::default();
        for margin in self.margins.iter_mut().take(MAX_MARGINS) {
            row = row.followed_by(mem::replace(&mut margin.next_row, margin.later_rows.clone()));
        }
        self.rows.push(row.followed_by(text));
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn text_columns(&self) -> usize {
        let margins = self.margins.iter().take(MAX_MARGINS);
        let taken: usize = margins.map(|margin| margin.later_rows.width()).sum();
        self.layout.columns.saturating_sub(taken).max(MIN_TEXT_COLUMNS)
    }
}
