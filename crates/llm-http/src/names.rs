//! Call ids and tool names that a provider will take, whatever the model once wrote.

use minidsh_message::ToolCall;
use std::collections::{HashMap, HashSet};

/// The call ids that a provider accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IdForm {
    /// Up to 40 visible ASCII characters.
    Short,
    /// Any visible ASCII characters. Gateways put their upstream's state in long ids.
    Any,
    /// Up to 64 letters, digits, `_` and `-`.
    Word,
    /// Exactly 9 letters and digits.
    Nine,
}

impl IdForm {
    /// Whether `id` has this form.
    pub fn accepts(self, id: &str) -> bool {
        let all = |lengths: std::ops::RangeInclusive<usize>, valid: fn(char) -> bool| {
            lengths.contains(&id.len()) && id.chars().all(valid)
        };
        match self {
            IdForm::Short => all(1..=40, |c| c.is_ascii_graphic()),
            IdForm::Any => all(1..=usize::MAX, |c| c.is_ascii_graphic()),
            IdForm::Word => all(1..=64, is_word),
            IdForm::Nine => all(9..=9, |c| c.is_ascii_alphanumeric()),
        }
    }
}

/// Gives each call of a history an id that is valid and unique: the provider's own where it can.
#[derive(Debug, Default)]
pub struct CallIds {
    used: HashSet<Box<str>>,
    /// From our id to the one that was sent, for calls whose result is still to come.
    open: HashMap<String, String>,
}

impl CallIds {
    /// The id to send for `call`.
    pub fn assign(&mut self, call: &ToolCall, form: IdForm) -> String {
        let mut id = call.provider_id.clone().unwrap_or_else(|| call.id.clone());
        let mut spare = self.used.len();
        while !form.accepts(&id) || !self.used.insert(id.as_str().into()) {
            (id, spare) = (format!("c{spare:08}"), spare + 1);
        }
        self.open.insert(call.id.clone(), id.clone());
        id
    }

    /// The id to send for the result of the call `id`.
    pub fn answer(&mut self, id: Option<&str>) -> String {
        let id = id.unwrap_or_default();
        self.open.remove(id).unwrap_or_else(|| id.into())
    }

    /// Whether every call has had its result.
    pub fn all_answered(&self) -> bool {
        self.open.is_empty()
    }
}

/// A name that providers take in a history. Models do call tools that could never exist.
pub fn valid_name(name: &str) -> String {
    let name: String = name.chars().take(64).map(|c| if is_word(c) { c } else { '_' }).collect();
    if name.is_empty() { "unnamed".into() } else { name }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
