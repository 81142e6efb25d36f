//! Markdown as it streams in. A row is styled once, when it is full, so the cost stays linear.

use crate::screen::{Style, paint};
use crate::text;

#[derive(Clone, Default)]
pub(crate) struct Markdown {
    /// The text of the row that is not full yet.
    pending: String,
    /// The style of the line that this row continues, if it does.
    line: Option<Style>,
    fenced: bool,
    bold: bool,
    code: bool,
}

impl Markdown {
    /// Takes in more text, and returns the rows that it completes.
    pub(crate) fn push(&mut self, more: &str, columns: usize, colour: bool) -> String {
        let text = std::mem::take(&mut self.pending) + &text::plain(more).replace('\t', "    ");
        let (mut rows, mut rest) = (String::new(), text.as_str());
        loop {
            let fits = text::fitting(rest, columns - 1);
            let (row, skip, ends_line) = match rest[..fits].find('\n') {
                Some(end) => (end, 1, true),
                None if fits == rest.len() => break,
                None if rest[fits..].starts_with('\n') => (fits, 1, true),
                None => rest[..fits]
                    .rfind(' ')
                    .filter(|at| *at > 0 && !self.fenced)
                    .map_or((fits, 0, false), |at| (at, 1, false)),
            };
            rows += &self.row(&rest[..row], colour);
            // The terminal wraps code itself, so that a long line can be copied whole.
            if ends_line || !self.fenced {
                rows.push('\n');
            }
            if ends_line {
                (self.line, self.bold, self.code) = (None, false, false);
            }
            rest = &rest[row + skip..];
        }
        self.pending = rest.into();
        rows
    }

    /// The row that is not full yet; none in the middle of a wrapped line of code.
    pub(crate) fn unfinished(&self, colour: bool) -> Option<String> {
        (!self.is_mid_code()).then(|| self.clone().row(&self.pending, colour))
    }

    pub(crate) fn is_mid_code(&self) -> bool {
        self.fenced && self.line.is_some()
    }

    /// The last row, at the end of a reply.
    pub(crate) fn finish(&mut self, colour: bool) -> String {
        let (mut last, pending) = (std::mem::take(self), String::new());
        let pending = std::mem::replace(&mut last.pending, pending);
        if pending.is_empty() && !last.is_mid_code() {
            pending
        } else {
            last.row(&pending, colour) + "\n"
        }
    }

    fn row(&mut self, mut row: &str, colour: bool) -> String {
        let mut out = String::new();
        if self.line.is_none() {
            let body = row.trim_start();
            if body.starts_with("```") {
                self.fenced = !self.fenced;
                return paint(colour, Style::Dim, row);
            }
            let heading = body.starts_with('#') && body.trim_start_matches('#').starts_with(' ');
            self.line = Some(match () {
                () if self.fenced => Style::Cyan,
                () if heading => Style::Bold,
                () if body.starts_with("> ") => Style::Italic,
                () => Style::Plain,
            });
            if let Some(item) =
                body.strip_prefix("- ").or(body.strip_prefix("* ")).filter(|_| !self.fenced)
            {
                (out, row) = (format!("{}• ", &row[..row.len() - body.len()]), item);
            }
        }
        let line = self.line.unwrap_or(Style::Plain);
        // Without colour the marks are all that shows what is code or bold.
        if self.fenced || !colour {
            return out + &paint(colour, line, row);
        }
        loop {
            let marks = [
                row.find('`').map(|at| (at, 1)),
                row.find("**").filter(|_| !self.code).map(|at| (at, 2)),
            ];
            let (at, len) = marks.into_iter().flatten().min().unwrap_or((row.len(), 0));
            let style = if self.code {
                Style::Cyan
            } else if self.bold {
                Style::Bold
            } else {
                line
            };
            out += &paint(colour, style, &row[..at]);
            match len {
                0 => return out,
                1 => self.code = !self.code,
                _ => self.bold = !self.bold,
            }
            row = &row[at + len..];
        }
    }
}
