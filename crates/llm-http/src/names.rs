//! Call ids and tool names that a provider will take, whatever the model once wrote.

use minidsh_message::ToolCall;
use std::collections::{HashMap, HashSet};

const MAX_NAME_CHARS: usize = 64;

/// The call ids that a provider accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IdForm {
    /// Up to 40 visible ASCII characters, as OpenAI's Chat Completions wants.
    Short,
    /// Any visible ASCII characters. Gateways put their upstream's state in long ids.
    Any,
    /// Up to 64 letters, digits, `_` and `-`, as Anthropic and OpenAI's Responses want.
    Word,
    /// Exactly 9 letters and digits, as Mistral wants.
    Nine,
}

impl IdForm {
    /// Whether `id` has this form. An empty id has none.
    pub fn accepts(self, id: &str) -> bool {
        if id.is_empty() {
            return false;
        }
        match self {
            IdForm::Short => id.len() <= 40 && id.chars().all(|c| c.is_ascii_graphic()),
            IdForm::Any => id.chars().all(|c| c.is_ascii_graphic()),
            IdForm::Word => id.len() <= 64 && id.chars().all(is_word_char),
            IdForm::Nine => id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()),
        }
    }
}

/// Gives each call of a history an id that is valid and unique: the provider's own where it can.
///
/// A history can hold the ids of several providers, and some providers repeat theirs. Keep one of
/// these in a [`Renderer`](crate::Renderer), and ask it for every id that is written.
///
/// ```
/// use minidsh_llm_http::{CallIds, IdForm, message::ToolCall, serde_json::json};
///
/// let mut ids = CallIds::default();
/// let call = ToolCall::new("functions.look:0", "look", json!({}));
/// assert_eq!(ids.assign(&call, IdForm::Word), "c00000000");
/// assert_eq!(ids.answer(Some("functions.look:0")), "c00000000");
/// ```
#[derive(Debug, Default)]
pub struct CallIds {
    used: HashSet<Box<str>>,
    /// From our id to the one that was sent, for calls whose result is still to come.
    open: HashMap<String, String>,
}

impl CallIds {
    /// The id to send for `call`.
    pub fn assign(&mut self, call: &ToolCall, form: IdForm) -> String {
        let mut id = call.provider_id.as_ref().unwrap_or(&call.id).clone();
        let mut number = self.used.len();
        while !form.accepts(&id) || self.used.contains(id.as_str()) {
            // Nine letters and digits, which every form accepts.
            id = format!("c{number:08}");
            number += 1;
        }
        self.used.insert(id.as_str().into());
        self.open.insert(call.id.clone(), id.clone());
        id
    }

    /// The id to send for the result of the call `id`, which then counts as answered.
    ///
    /// The id of a call that is not waiting for a result is returned as it is.
    pub fn answer(&mut self, id: Option<&str>) -> String {
        let id = id.unwrap_or_default();
        self.open.remove(id).unwrap_or_else(|| id.to_owned())
    }

    /// Whether every call has had its result.
    pub fn all_answered(&self) -> bool {
        self.open.is_empty()
    }
}

/// `name` in a form that providers take in a history: 1 to 64 letters, digits, `_` and `-`.
///
/// Models do call tools that could never exist, and such a call stays in the session.
pub fn valid_name(name: &str) -> String {
    if name.is_empty() {
        return "unnamed".to_owned();
    }
    name.chars().take(MAX_NAME_CHARS).map(|c| if is_word_char(c) { c } else { '_' }).collect()
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

#[cfg(test)]
mod tests {
    use super::*;
    use IdForm::{Any, Nine, Short, Word};

    fn call(id: &str, provider_id: &str) -> ToolCall {
        let mut call = ToolCall::parse(id, "look", "");
        call.provider_id = Some(provider_id.to_owned());
        call
    }

    #[test]
    fn each_form_has_its_lengths_and_characters() {
        let cases: [(&str, &[IdForm]); 9] = [
            ("", &[]),
            ("a b", &[]),
            ("abcdefgh9", &[Short, Any, Word, Nine]),
            ("abcdefg_-", &[Short, Any, Word]),
            ("functions.look:0", &[Short, Any]),
            (&"x".repeat(40), &[Short, Any, Word]),
            (&"x".repeat(41), &[Any, Word]),
            (&"x".repeat(64), &[Any, Word]),
            (&"x".repeat(65), &[Any]),
        ];
        for (id, accepting) in cases {
            for form in [Short, Any, Word, Nine] {
                assert_eq!(form.accepts(id), accepting.contains(&form), "{form:?} {id:?}");
            }
        }
    }

    #[test]
    fn a_providers_id_is_kept_unless_it_is_taken() {
        let mut ids = CallIds::default();
        assert_eq!(ids.assign(&call("first", "c00000001"), Word), "c00000001");
        assert_eq!(ids.assign(&call("second", "c00000001"), Word), "c00000002");

        assert_eq!(ids.answer(Some("second")), "c00000002");
        assert!(!ids.all_answered());
        assert_eq!(ids.answer(Some("first")), "c00000001");
        assert!(ids.all_answered());
    }

    #[test]
    fn a_name_is_mended() {
        assert_eq!(valid_name("read-file_2"), "read-file_2");
        assert_eq!(valid_name("no such.tööl"), "no_such_t__l");
        assert_eq!(valid_name(""), "unnamed");
        assert_eq!(valid_name(&"x".repeat(70)), "x".repeat(64));
    }
}
