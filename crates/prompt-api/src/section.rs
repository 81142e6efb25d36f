//! One part of the system prompt.

use minidsh_message::Release;

/// One part of the system prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The text.
    pub text: String,
    /// Lower comes first; 0 unless set. Equals keep the order in which they were added.
    pub order: i32,
    /// For a section that minidsh itself writes, the first release that had it.
    pub built_in_since: Option<Release>,
    /// For the user's text from a kind of file that minidsh has not always read, the first release that did.
    pub read_since: Option<Release>,
}

impl Section {
    /// A section of order 0.
    pub fn new(text: impl Into<String>) -> Self {
        Section { text: text.into(), order: 0, built_in_since: None, read_since: None }
    }

    /// Moves the section.
    #[must_use]
    pub fn with_order(self, order: i32) -> Self {
        Section { order, ..self }
    }

    /// Marks the section as one that minidsh itself has written since `release`.
    ///
    /// Its text is then logged by name, and a replay takes it from the log and does not compare it.
    #[must_use]
    pub fn built_in_since(self, release: Release) -> Self {
        Section { built_in_since: Some(release), ..self }
    }

    /// Marks the section as one that minidsh has read from the user's files since `release`.
    ///
    /// A replay compares it as any other text of theirs, unless an earlier release made the recording.
    #[must_use]
    pub fn read_since(self, release: Release) -> Self {
        Section { read_since: Some(release), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_the_users_and_of_order_0_unless_it_says_otherwise() {
        let plain = Section::new("Be brief.");
        assert_eq!(plain.order, 0);
        assert_eq!(plain.built_in_since, None);

        let marked = plain.with_order(-3).built_in_since(Release::FIRST);
        assert_eq!(marked.text, "Be brief.");
        assert_eq!(marked.order, -3);
        assert_eq!(marked.built_in_since, Some(Release::FIRST));
    }
}
