//! What all providers ask of a request. Each check panics at what they would refuse.

use serde_json::Value;
use std::collections::HashSet;

/// Follows the calls and results of one request.
#[derive(Debug)]
pub struct CallLedger {
    is_valid_id: fn(&str) -> bool,
    used: HashSet<String>,
    open: HashSet<String>,
}

impl CallLedger {
    /// A ledger for a provider that accepts these ids.
    pub fn new(is_valid_id: fn(&str) -> bool) -> Self {
        CallLedger { is_valid_id, used: HashSet::new(), open: HashSet::new() }
    }

    /// A call needs a valid and new id, a valid name, and an object as its arguments.
    pub fn call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        let id = id.as_str().expect("a call has an id");
        assert!((self.is_valid_id)(id), "the id {id:?} is not valid");
        assert!(self.used.insert(id.to_owned()), "the id {id:?} is used twice");
        assert!(name.as_str().is_some_and(is_word), "the name {name} is not valid");
        assert!(arguments.is_object(), "the arguments {arguments} are no object");
        self.open.insert(id.to_owned());
    }

    /// A result needs a call that has none yet.
    pub fn result(&mut self, id: &Value) {
        let id = id.as_str().expect("a result has an id");
        assert!(self.open.remove(id), "the result {id:?} answers no open call");
    }

    /// Every call needs its result before the conversation goes on.
    pub fn assert_all_answered(&self) {
        assert!(self.open.is_empty(), "the calls {:?} have no result", self.open);
    }
}

/// Whether `text` is 1 to 64 letters, digits, `_` and `-`.
pub fn is_word(text: &str) -> bool {
    let is_word_char = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    (1..=64).contains(&text.len()) && text.chars().all(is_word_char)
}

/// After the system prompt, the first message must be the user's.
pub fn assert_user_speaks_first(messages: &[Value]) {
    let first = messages.iter().find(|message| message["role"] != "system");
    assert_eq!(first.expect("there is a message")["role"], "user");
}

/// No text may be blank, whether `content` is a string or a list of parts.
pub fn assert_not_blank(content: &Value) {
    match content {
        Value::String(text) => assert!(!text.trim().is_empty(), "a text is blank"),
        Value::Array(parts) => {
            for part in parts {
                assert_not_blank(&part["text"]);
            }
        }
        _ => {}
    }
}
