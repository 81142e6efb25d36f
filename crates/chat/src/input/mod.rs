//! The input box, which is the same during a turn and between turns.

mod completion;
mod external;
mod history;

pub(crate) use completion::Completion;
pub(crate) use external::edit_externally;
pub(crate) use history::History;

use crate::row::{Row, style};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::widgets::Widget;
use ratatui_textarea::{CursorMove, Input, Key, TextArea, WrapMode};
use unicode_width::UnicodeWidthStr;

const MARK: &str = "┃ ";
const CURSOR: anstyle::Style = anstyle::Style::new().invert();

/// A paste with more lines or bytes is shown as one short label.
const MAX_UNFOLDED_PASTE_LINES: usize = 10;
const MAX_UNFOLDED_PASTE_BYTES: usize = 1000;
/// So is any text that is longer, since each key lays all of the box out again.
const MAX_UNFOLDED_BYTES: usize = 32 << 10;

/// Whether `key` is Ctrl with `letter`.
pub(crate) fn is_control(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers.contains(KeyModifiers::CONTROL)
}

pub(crate) struct InputBox {
    area: TextArea<'static>,
    /// Each label that stands in the box, and the text that it stands for.
    folded: Vec<(String, String)>,
}

impl InputBox {
    pub(crate) fn new() -> InputBox {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        InputBox { area, folded: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// All of its text, with each paste in place of its label.
    pub(crate) fn text(&self) -> String {
        let mut text = self.area.lines().join("\n");
        // The latest first, since an earlier paste cannot hold a later one's label by chance.
        for (label, pasted) in self.folded.iter().rev() {
            text = text.replacen(label, pasted, 1);
        }
        text
    }

    /// A paste's label of which only the start is left. Sent like that, the paste would be lost unnoticed.
    pub(crate) fn damaged_label(&self) -> Option<&str> {
        let shown = self.area.lines().join("\n");
        let mut labels = self.folded.iter().map(|(label, _)| label.as_str());
        labels.find(|label| {
            let start = label.split_inclusive(':').next().unwrap_or(label);
            shown.contains(start) && !shown.contains(label)
        })
    }

    /// Empties it, and gives what it held.
    pub(crate) fn take(&mut self) -> String {
        std::mem::replace(self, InputBox::new()).text()
    }

    pub(crate) fn set(&mut self, text: &str) {
        *self = InputBox::new();
        self.insert(text, text.len() > MAX_UNFOLDED_BYTES);
    }

    pub(crate) fn paste(&mut self, text: &str) {
        // Terminals send a paste's line ends as returns.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_large = text.len() > MAX_UNFOLDED_PASTE_BYTES
            || text.lines().count() > MAX_UNFOLDED_PASTE_LINES;
        self.insert(&text, is_large);
    }

    /// Edits the text by `key`, which is none that the chat itself acts on.
    pub(crate) fn edit(&mut self, key: KeyEvent) {
        if key.code == KeyCode::Backspace && self.remove_label_before_cursor() {
            return;
        }
        match key.code {
            // The editor's own meanings of these are not those that users know from their shells.
            _ if is_control(key, 'j') => self.area.insert_newline(),
            _ if is_control(key, 'u') => _ = self.area.delete_line_by_head(),
            _ if is_control(key, '_') || is_control(key, '7') => _ = self.area.undo(),
            _ => _ = self.area.input(input_of(key)),
        }
        // A selection would not be shown.
        self.area.cancel_selection();
    }

    /// Takes a backslash before the cursor for the wish to go on in a new line, and says if there was one.
    pub(crate) fn continues_line(&mut self) -> bool {
        let has_backslash = self.before_cursor().ends_with('\\');
        if has_backslash {
            self.area.delete_char();
            self.area.insert_newline();
        }
        has_backslash
    }

    /// Moves the cursor a row up or down, and says whether there was such a row.
    pub(crate) fn moves_a_row(&mut self, is_up: bool) -> bool {
        let row = self.area.screen_cursor().row;
        self.area.move_cursor(if is_up { CursorMove::Up } else { CursorMove::Down });
        self.area.screen_cursor().row != row
    }

    /// The word that ends at the cursor, and whether it begins the text.
    pub(crate) fn last_word(&self) -> (&str, bool) {
        let before = self.before_cursor();
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        (word, self.area.cursor().0 == 0 && word.len() == before.len())
    }

    pub(crate) fn replace_last_word(&mut self, text: &str) {
        for _ in 0..self.last_word().0.chars().count() {
            self.area.delete_char();
        }
        self.area.insert_str(text);
    }

    /// Its rows, at most `height`. While it is empty it shows `hint`.
    pub(crate) fn rows(&self, columns: usize, height: usize, hint: &str) -> Vec<Row> {
        if self.is_empty() {
            return vec![Row::new(style::ACCENT, MARK).with(CURSOR, " ").with(style::DIM, hint)];
        }
        // One column more than the editor has is for a cursor at the end of a full row.
        let width = columns - MARK.width() - 1;
        let mut buffer = Buffer::empty(Rect::new(0, 0, width as u16, height as u16));
        self.area.render(buffer.area, &mut buffer);
        let cursor = self.area.screen_cursor();
        let cursor_row = cursor.row.saturating_sub(self.area.scroll_offset().0.into());

        let mut rows = Vec::new();
        let mut last_used = 0;
        for (number, cells) in buffer.content.chunks(width).enumerate() {
            let symbols: Vec<&str> = cells.iter().map(|cell| cell.symbol()).collect();
            let cursor_column = Some(cursor.col).filter(|_| number == cursor_row);
            let text = row_of(&symbols, cursor_column);
            if !text.is_empty() {
                last_used = number;
            }
            rows.push(Row::new(style::ACCENT, MARK).followed_by(text));
        }
        rows.truncate(last_used + 1);
        rows
    }

    fn insert(&mut self, text: &str, is_folded: bool) {
        if !is_folded {
            self.area.insert_str(text);
            return;
        }
        let size = match text.lines().count() {
            1 => format!("{} characters", text.chars().count()),
            lines => format!("{lines} lines"),
        };
        let label = format!("[paste {}: {size}]", self.folded.len() + 1);
        self.area.insert_str(&label);
        self.folded.push((label, text.to_owned()));
    }

    fn remove_label_before_cursor(&mut self) -> bool {
        let before = self.before_cursor();
        let Some((label, _)) = self.folded.iter().find(|(label, _)| before.ends_with(label)) else {
            return false;
        };
        for _ in 0..label.chars().count() {
            self.area.delete_char();
        }
        true
    }

    fn before_cursor(&self) -> &str {
        let cursor = self.area.cursor();
        let line = &self.area.lines()[cursor.0];
        let end = line.char_indices().nth(cursor.1).map_or(line.len(), |(offset, _)| offset);
        &line[..end]
    }
}

/// The symbols of one row of cells, up to the last that is not blank or has the cursor.
fn row_of(symbols: &[&str], cursor: Option<usize>) -> Row {
    let last_used = symbols.iter().rposition(|symbol| *symbol != " ").max(cursor);
    let mut row = Row::default();
    let mut column = 0;
    while last_used.is_some_and(|last| column <= last) {
        let symbol = symbols.get(column).copied().unwrap_or(" ");
        row.push(if cursor == Some(column) { CURSOR } else { style::PLAIN }, symbol);
        // A wide symbol covers the cell after its own.
        column += symbol.width().max(1);
    }
    row
}

fn input_of(key: KeyEvent) -> Input {
    let ctrl = key.modifiers.contains(KeyModifiers::CONTROL);
    let alt = key.modifiers.contains(KeyModifiers::ALT);
    let is_by_word = ctrl || alt;
    let key = match key.code {
        KeyCode::Left if is_by_word => {
            return Input { key: Key::Left, ctrl: true, ..Input::default() };
        }
        KeyCode::Right if is_by_word => {
            return Input { key: Key::Right, ctrl: true, ..Input::default() };
        }
        // On Windows, AltGr comes as both.
        KeyCode::Char(c) if ctrl && alt => return Input { key: Key::Char(c), ..Input::default() },
        KeyCode::Char(c) => Key::Char(c),
        KeyCode::Enter => Key::Enter,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Delete => Key::Delete,
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        _ => Key::Null,
    };
    Input { key, ctrl, alt, shift: false }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::text_of;

    #[test]
    fn long_lines_wrap_and_wide_characters_take_two_columns() {
        let mut input = InputBox::new();
        input.paste("你好 one two three four\r\nlast");
        assert_eq!(text_of(&input.rows(20, 5, "")), "┃ 你好 one two\n┃ three four\n┃ last\n");
    }

    #[test]
    fn a_large_paste_is_one_label_that_is_sent_whole_or_removed_whole() {
        let large = "line\n".repeat(11);
        let mut input = InputBox::new();
        input.paste("see ");
        input.paste(&large);
        assert_eq!(text_of(&input.rows(40, 5, "")), "┃ see [paste 1: 11 lines]\n");
        assert_eq!(input.text(), format!("see {large}"));

        input.edit(KeyCode::Backspace.into());
        assert_eq!(input.take(), "see ");

        input.paste(&large);
        input.edit(KeyEvent::new(KeyCode::Char('w'), KeyModifiers::CONTROL));
        assert_eq!(input.damaged_label(), Some("[paste 1: 11 lines]"));
    }
}
