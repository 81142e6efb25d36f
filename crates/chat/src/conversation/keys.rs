//! What each key does. It goes to the first that wants it: a menu, the chat, a question's choices,
//! the completions, and last the input box.

use super::{Conversation, MenuUse};
use crate::asking::Asking;
use crate::input::{edit_externally, is_control};
use crate::menu::{Picked, Picker};
use crate::row::style;
use crossterm::event::{Event, KeyCode, KeyEvent};
use minidsh_agent_api::front_end::{Menu, MenuItem};
use std::collections::HashSet;
use std::io;

const MAX_PASTE_MIB: usize = 16;

impl Conversation {
    pub(super) async fn on_event(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Key(key) if self.menu.is_some() => self.on_menu_key(key).await,
            Event::Key(key) => self.on_key(key).await?,
            Event::Paste(text) if text.len() > MAX_PASTE_MIB << 20 => {
                self.note(style::BAD, &format!("a paste can have at most {MAX_PASTE_MIB} MiB"));
            }
            Event::Paste(text) => match &mut self.menu {
                Some((picker, _)) => picker.search_for(&text),
                None => {
                    self.note_typing();
                    self.input.paste(&text);
                }
            },
            Event::Resize(..) => self.terminal.screen.mark_stale(),
            _ => {}
        }
        // Keys may come faster than frames, and the next one may be for a completion.
        self.update_completion();
        Ok(())
    }

    async fn on_menu_key(&mut self, key: KeyEvent) {
        let Some((mut picker, purpose)) = self.menu.take() else { return };
        match picker.on_key(key) {
            Picked::NotYet => self.menu = Some((picker, purpose)),
            Picked::Nothing => {}
            Picked::Item(place) if purpose == MenuUse::Run => {
                self.submit(picker.item(place).line.clone()).await
            }
            Picked::Item(place) => self.set_input(&picker.item(place).line),
        }
        self.note_typing();
    }

    async fn on_key(&mut self, key: KeyEvent) -> io::Result<()> {
        let may_leave = std::mem::take(&mut self.may_leave);
        match key.code {
            _ if is_control(key, 'c') && may_leave => self.is_leaving = true,
            _ if is_control(key, 'c') => self.on_control_c().await,
            _ if is_control(key, 'd') && self.input.is_empty() => {
                self.is_leaving = self.work.began().is_none();
            }
            _ if is_control(key, 'z') => self.terminal.suspend().await?,
            _ if is_control(key, 'l') => self.terminal.clear_screen(),
            _ if is_control(key, 'o') => self.transcript.unfold(),
            _ if is_control(key, 't') => {
                let how = if self.transcript.toggle_reasoning() { "shown whole" } else { "folded" };
                self.note(style::DIM, &format!("from now on reasoning is {how}"));
            }
            _ if is_control(key, 'r') => self.search_history(),
            _ if is_control(key, 'g') => {
                self.note_typing();
                if let Some(edited) = self.edit_outside(self.input.text(), ".md").await? {
                    self.set_input(&edited);
                }
            }
            KeyCode::BackTab => self.cycle_mode().await,
            KeyCode::Esc if self.completion.offers.is_some() => self.dismiss_completion(),
            KeyCode::Esc => self.cancel().await,
            _ => {
                if !self.offer_to_choices(key).await? {
                    self.note_typing();
                    self.on_box_key(key).await;
                }
            }
        }
        Ok(())
    }

    async fn on_control_c(&mut self) {
        let is_busy = self.work.began().is_some() || self.asking.is_some();
        if !self.input.is_empty() && self.work.began().is_none() {
            // It can be had back with the arrow key.
            self.history.keep_unsent(&self.input.take());
        } else if is_busy {
            self.may_leave = self.work.is_stuck();
            self.cancel().await;
        } else {
            self.may_leave = true;
        }
    }

    async fn on_box_key(&mut self, key: KeyEvent) {
        let is_enter = key.code == KeyCode::Enter && key.modifiers.is_empty();
        if let Some(offers) = &mut self.completion.offers {
            if offers.moves_by(key) {
                return;
            }
            if let Some(offer) = offers.selected().filter(|_| is_enter || key.code == KeyCode::Tab)
            {
                let typed = self.input.last_word().0;
                // Enter runs a command that it has completed, but only sends a path that was whole.
                let sends = is_enter && (typed.starts_with('/') || typed == offer.line.trim_end());
                self.input.replace_last_word(&offer.line);
                if !sends {
                    return;
                }
            }
        }
        match key.code {
            _ if is_enter && self.input.continues_line() => {}
            _ if is_enter => self.on_enter().await,
            KeyCode::Up => self.move_or_recall(true),
            KeyCode::Down => self.move_or_recall(false),
            _ if is_control(key, 'p') => self.move_or_recall(true),
            _ if is_control(key, 'n') => self.move_or_recall(false),
            _ => self.input.edit(key),
        }
    }

    async fn on_enter(&mut self) {
        if let Some(label) = self.input.damaged_label() {
            return self
                .note(style::BAD, &format!("{label} is cut; mend it, or remove the rest of it"));
        }
        let text = self.input.take();
        if self.asking.as_ref().is_some_and(Asking::owns_the_box) {
            self.answer_with(text).await;
        } else if !text.trim().is_empty() {
            self.history.add(text.trim_end());
            self.submit(text).await;
        }
    }

    fn move_or_recall(&mut self, is_up: bool) {
        if self.input.moves_a_row(is_up) {
            return;
        }
        let entry =
            if is_up { self.history.earlier(self.input.text()) } else { self.history.later() };
        if let Some(entry) = entry.map(str::to_owned) {
            self.set_input(&entry);
        }
    }

    fn search_history(&mut self) {
        let mut seen = HashSet::new();
        let entries = self.history.latest_first().filter(|entry| seen.insert(*entry));
        let items = entries.map(|entry| MenuItem::new(entry, "", entry)).collect();
        let (_, picker) = Picker::of(Menu::new("What you have sent:", items));
        self.menu = Some((picker, MenuUse::PutInBox));
    }

    /// Gives `text` as the user's editor has saved it, or `None` if that has failed.
    pub(super) async fn edit_outside(
        &mut self,
        text: String,
        extension: &'static str,
    ) -> io::Result<Option<String>> {
        let editing = async move {
            tokio::task::spawn_blocking(move || edit_externally(&text, extension)).await
        };
        let edited = self.terminal.lend(editing).await??;
        Ok(self.report(edited))
    }

    /// Text that was not typed is not completed, so that the arrow keys go on through the history.
    pub(super) fn set_input(&mut self, text: &str) {
        self.input.set(text);
        self.dismiss_completion();
    }

    fn dismiss_completion(&mut self) {
        self.completion.dismiss(self.input.last_word().0);
    }

    fn note_typing(&mut self) {
        if let Some(asking) = &mut self.asking {
            asking.note_typing();
        }
    }
}
