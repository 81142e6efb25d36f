//! Looking for whole phrases in a provider's message.

/// A text in lower case, without backticks.
pub(crate) struct Words(String);

impl Words {
    pub(crate) fn of(text: &str) -> Words {
        Words(text.to_lowercase().replace('`', ""))
    }

    /// Whether it has `phrase`, and not as part of a longer word, as "provisioning" has "vision".
    pub(crate) fn has(&self, phrase: &str) -> bool {
        self.has_apart_from(phrase, char::is_alphanumeric)
    }

    pub(crate) fn has_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.has(phrase))
    }

    /// Whether it has the name of a field, and not as part of a longer name.
    pub(crate) fn has_name(&self, name: &str) -> bool {
        self.has_apart_from(name, |c| c.is_alphanumeric() || c == '_')
    }

    fn has_apart_from(&self, phrase: &str, continues: fn(char) -> bool) -> bool {
        self.0.match_indices(phrase).any(|(start, _)| {
            let before = &self.0[..start];
            let after = &self.0[start + phrase.len()..];
            !before.ends_with(continues) && !after.starts_with(continues)
        })
    }
}
