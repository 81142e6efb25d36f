//! Fenced code. Its lines are not wrapped, so that a long one can be copied whole.

use crate::row::{Row, style};
use anstyle::{Ansi256Color, AnsiColor, Style};
use std::sync::LazyLock;
use two_face::re_exports::syntect::easy::HighlightLines;
use two_face::re_exports::syntect::highlighting::{Color, Theme};
use two_face::re_exports::syntect::parsing::SyntaxSet;
use two_face::theme::EmbeddedThemeName;

const MIN_MARKS: usize = 3;
/// A longer line, such as minified code, would take the grammar's patterns too long.
const MAX_COLOURED_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
static THEME: LazyLock<Theme> =
    LazyLock::new(|| two_face::theme::extra().get(EmbeddedThemeName::Ansi).clone());

pub(super) struct Fence {
    mark: char,
    marks: usize,
    /// It is taken when the first line is coloured.
    language: Option<String>,
    highlighter: Option<HighlightLines<'static>>,
}

impl Fence {
    pub(super) fn opened_by(line: &str) -> Option<Fence> {
        let line = line.trim();
        let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = line.trim_start_matches(mark);
        let marks = line.len() - info.len();
        // With more backticks behind them, they begin code within a line.
        if marks < MIN_MARKS || info.contains('`') {
            return None;
        }
        let language = info.trim().split([' ', ',']).next().filter(|word| !word.is_empty());
        Some(Fence { mark, marks, language: language.map(str::to_owned), highlighter: None })
    }

    pub(super) fn is_closed_by(&self, line: &str) -> bool {
        let line = line.trim();
        line.len() >= self.marks && line.chars().all(|c| c == self.mark)
    }

    pub(super) fn row_of(&mut self, line: &str, wants_colours: bool) -> Row {
        let is_coloured = wants_colours && line.len() <= MAX_COLOURED_LINE_BYTES;
        let coloured = if is_coloured { self.colour(line) } else { None };
        coloured.unwrap_or_else(|| Row::new(style::PLAIN, line))
    }

    fn colour(&mut self, line: &str) -> Option<Row> {
        if let Some(language) = self.language.take() {
            let syntax = SYNTAXES.find_syntax_by_token(&language)?;
            self.highlighter = Some(HighlightLines::new(syntax, &THEME));
        }
        let mut row = Row::default();
        for (found, text) in self.highlighter.as_mut()?.highlight_line(line, &SYNTAXES).ok()? {
            row.push(style_of(found.foreground), text);
        }
        Some(row)
    }
}

/// In this theme an alpha of 0 means that the red is the number of one of the terminal's own colours.
fn style_of(colour: Color) -> Style {
    let own = Ansi256Color(colour.r).into_ansi().filter(|_| colour.a == 0);
    own.map_or(style::PLAIN, AnsiColor::on_default)
}
