//! One part of the system prompt.

/// One part of the system prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section {
    /// The text.
    pub text: String,
    /// Lower comes first; 0 unless set. Equals keep the order in which they were added.
    pub order: i32,
}

impl Section {
    /// A section of order 0.
    pub fn new(text: impl Into<String>) -> Self {
        Section { text: text.into(), order: 0 }
    }

    /// Moves the section.
    #[must_use]
    pub fn with_order(self, order: i32) -> Self {
        Section { order, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_of_order_0_unless_it_says_otherwise() {
        let plain = Section::new("Be brief.");
        assert_eq!(plain.order, 0);

        let moved = plain.with_order(-3);
        assert_eq!(moved.text, "Be brief.");
        assert_eq!(moved.order, -3);
    }
}
