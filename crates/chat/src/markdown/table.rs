//! Fitting a table to the screen.

use crate::row::{Row, style};
use pulldown_cmark::Alignment;

const GAP: usize = 2;
/// If a column would have to be narrower, the table is shown as a list.
const MIN_COLUMN_WIDTH: usize = 8;

pub(super) struct Table {
    alignments: Vec<Alignment>,
    /// Row by row, from the head on.
    cells: Vec<Row>,
}

impl Table {
    pub(super) fn new(alignments: Vec<Alignment>) -> Table {
        Table { alignments, cells: Vec::new() }
    }

    pub(super) fn add_cell(&mut self, cell: Row) {
        self.cells.push(cell);
    }

    pub(super) fn rows(self, columns: usize) -> Vec<Row> {
        let Some(widths) = self.widths_within(columns) else {
            return self.as_list(columns);
        };
        let mut rows = Vec::new();
        for (number, cells) in self.cells.chunks(widths.len()).enumerate() {
            rows.extend(self.side_by_side(cells, &widths));
            if number == 0 {
                let rules: Vec<String> = widths.iter().map(|width| "─".repeat(*width)).collect();
                rows.push(Row::new(style::DIM, &rules.join(&" ".repeat(GAP))));
            }
        }
        rows
    }

    /// The widest columns give way first.
    fn widths_within(&self, columns: usize) -> Option<Vec<usize>> {
        let count = self.alignments.len();
        let mut wanted = vec![1; count];
        for (place, cell) in self.cells.iter().enumerate() {
            wanted[place % count] = wanted[place % count].max(cell.width());
        }
        let room = columns.checked_sub(GAP * (count - 1))?;
        let capped = |cap: usize| wanted.iter().map(move |width| cap.min(*width));
        let cap = (MIN_COLUMN_WIDTH..=room).rfind(|cap| capped(*cap).sum::<usize>() <= room)?;
        Some(capped(cap).collect())
    }

    fn side_by_side(&self, cells: &[Row], widths: &[usize]) -> Vec<Row> {
        let wrapped: Vec<Vec<Row>> =
            cells.iter().zip(widths).map(|(cell, width)| cell.clone().wrapped(*width)).collect();
        let height = wrapped.iter().map(Vec::len).max().unwrap_or(0);
        let mut rows = vec![Row::default(); height];
        let mut left_edge = 0;
        for ((parts, width), alignment) in wrapped.into_iter().zip(widths).zip(&self.alignments) {
            for (row, part) in rows.iter_mut().zip(parts) {
                let spare = width.saturating_sub(part.width());
                let shift = match alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                *row = std::mem::take(row).padded(left_edge + shift).followed_by(part);
            }
            left_edge += width + GAP;
        }
        rows
    }

    /// Each cell on a row of its own, after its heading.
    fn as_list(&self, columns: usize) -> Vec<Row> {
        let mut records = self.cells.chunks(self.alignments.len());
        let headings = records.next().unwrap_or_default();
        if records.len() == 0 {
            return headings.iter().flat_map(|heading| heading.clone().wrapped(columns)).collect();
        }
        let mut rows = Vec::new();
        for cells in records {
            if !rows.is_empty() {
                rows.push(Row::default());
            }
            for (heading, cell) in headings.iter().zip(cells) {
                let heading = heading.clone().clipped(columns).with(style::PLAIN, ": ");
                rows.extend(heading.followed_by(cell.clone()).wrapped(columns));
            }
        }
        rows
    }
}
