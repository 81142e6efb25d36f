//! A list to choose from, which typing narrows down.

use crate::input::is_control;
use crate::row::{Row, style};
use crate::terminal::{Signal, Signals, Terminal};
use crate::text;
use crossterm::event::{Event, KeyCode, KeyEvent};
use minidsh_agent_api::front_end::{Menu, MenuItem};
use std::io;

const VISIBLE_ITEMS: usize = 8;
const MAX_PASTED_CHARS: usize = 200;

/// Shows `menu` on the terminal by itself, and gives the place of the item that the user chooses.
/// Gives `None` if they press Esc, or a signal comes.
///
/// # Errors
///
/// If standard input and output are no terminal, or it fails.
pub async fn choose(menu: Menu) -> io::Result<Option<usize>> {
    let mut signals = Signals::catch()?;
    let mut terminal = Terminal::open()?;
    let (mut finished, mut picker) = Picker::of(menu);
    loop {
        let (columns, _) = terminal.screen.room();
        let rows = picker.rows(columns, terminal.screen.can_redraw());
        terminal.draw(std::mem::take(&mut finished), rows);
        let event = tokio::select! {
            event = terminal.next_event() => event?,
            signal = signals.next() => match signal {
                Signal::End => return Ok(None),
                Signal::Continue => {
                    terminal.take_again()?;
                    continue;
                }
            },
        };
        match event {
            Event::Key(key) => match picker.on_key(key) {
                Picked::NotYet => {}
                Picked::Nothing => return Ok(None),
                Picked::Item(place) => return Ok(Some(place)),
            },
            _ => terminal.screen.mark_stale(),
        }
    }
}

/// Items, one of which is selected.
pub(crate) struct List {
    items: Vec<MenuItem>,
    selected: usize,
}

impl List {
    pub(crate) fn new(items: Vec<MenuItem>) -> List {
        List { items, selected: 0 }
    }

    pub(crate) fn selected(&self) -> Option<&MenuItem> {
        self.items.get(self.selected)
    }

    /// Moves the selection if `key` is one that does, and says whether it is.
    pub(crate) fn moves_by(&mut self, key: KeyEvent) -> bool {
        let count = self.items.len().max(1);
        let forward = match key.code {
            KeyCode::Down => 1,
            KeyCode::Up => count - 1,
            _ if is_control(key, 'n') || is_control(key, 'r') => 1,
            _ if is_control(key, 'p') => count - 1,
            _ => return false,
        };
        self.selected = (self.selected + forward) % count;
        true
    }

    /// The rows of the items around the selected one.
    pub(crate) fn rows(&self, columns: usize) -> Vec<Row> {
        let first = self.selected.saturating_sub(VISIBLE_ITEMS - 1);
        let visible = &self.items[first..self.items.len().min(first + VISIBLE_ITEMS)];
        let labels =
            visible.iter().map(|item| Row::new(style::PLAIN, &text::brief(&item.label, columns)));
        let label_width = labels.map(|label| label.width()).max().unwrap_or(0);

        let mut rows = Vec::new();
        for (item, place) in visible.iter().zip(first..) {
            let label = text::brief(&item.label, columns);
            let mut row = if place == self.selected {
                Row::new(style::ACCENT.bold(), &format!("› {label}"))
            } else {
                Row::new(style::PLAIN, &format!("  {label}"))
            };
            if !item.detail.is_empty() {
                row = row
                    .padded(label_width + 4)
                    .with(style::DIM, &text::brief(&item.detail, columns));
            }
            rows.push(row);
        }
        if self.items.len() > VISIBLE_ITEMS {
            rows.push(Row::new(
                style::DIM,
                &format!("  {} of {}", self.selected + 1, self.items.len()),
            ));
        }
        rows
    }
}

pub(crate) enum Picked {
    NotYet,
    Nothing,
    /// By its place in the menu.
    Item(usize),
}

pub(crate) struct Picker {
    title: String,
    items: Vec<MenuItem>,
    filter: String,
    /// The places of the items that the filter lets through, which `list` shows.
    places: Vec<usize>,
    list: List,
}

impl Picker {
    /// The rows of the menu's text that come before its title, and a picker for the rest.
    pub(crate) fn of(menu: Menu) -> (Vec<Row>, Picker) {
        let (preamble, title) = menu.text.rsplit_once('\n').unwrap_or(("", &menu.text));
        let picker = Picker {
            title: title.to_owned(),
            filter: String::new(),
            places: (0..menu.items.len()).collect(),
            list: List::new(menu.items.clone()),
            items: menu.items,
        };
        (Row::lines(style::PLAIN, preamble), picker)
    }

    pub(crate) fn item(&self, place: usize) -> &MenuItem {
        &self.items[place]
    }

    /// Adds the start of a paste to the filter.
    pub(crate) fn search_for(&mut self, pasted: &str) {
        self.filter.extend(pasted.trim().chars().take(MAX_PASTED_CHARS));
        self.narrow_down();
    }

    pub(crate) fn on_key(&mut self, key: KeyEvent) -> Picked {
        if self.list.moves_by(key) {
            return Picked::NotYet;
        }
        match key.code {
            KeyCode::Esc => return Picked::Nothing,
            _ if is_control(key, 'c') || is_control(key, 'd') => return Picked::Nothing,
            KeyCode::Enter | KeyCode::Tab => {
                return match self.places.get(self.list.selected) {
                    Some(place) => Picked::Item(*place),
                    None => Picked::NotYet,
                };
            }
            _ if is_control(key, 'u') => self.filter.clear(),
            KeyCode::Backspace => _ = self.filter.pop(),
            KeyCode::Char(c) => self.filter.push(c),
            _ => return Picked::NotYet,
        }
        self.narrow_down();
        Picked::NotYet
    }

    pub(crate) fn rows(&self, columns: usize, has_room: bool) -> Vec<Row> {
        let title =
            Row::new(style::BOLD, &self.title).with(style::ACCENT, &format!(" {}", self.filter));
        if !has_room {
            let label = self.list.selected().map_or("", |item| &item.label);
            return vec![title.with(style::PLAIN, &format!(" › {label}"))];
        }
        let mut rows = title.wrapped(columns);
        rows.extend(self.list.rows(columns));
        let hint =
            if self.places.is_empty() { "nothing fits" } else { "type to search · enter · esc" };
        rows.push(Row::new(style::DIM, &format!("  {hint}")));
        rows
    }

    /// Keeps the items that have each word of the filter. Those whose label begins with it come first.
    fn narrow_down(&mut self) {
        let filter = self.filter.to_lowercase();
        let fits = |place: &usize| {
            let item = &self.items[*place];
            let text = format!("{} {}", item.label, item.detail).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word))
        };
        self.places = (0..self.items.len()).filter(fits).collect();
        self.places.sort_by_key(|place| !self.items[*place].label.starts_with(&filter));
        self.list = List::new(self.places.iter().map(|place| self.items[*place].clone()).collect());
    }
}
