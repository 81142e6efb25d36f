//! A bound on the memory that JSON takes once it is parsed.
//!
//! Each value takes up to some hundred bytes however short its text is, so a limit on bytes alone
//! lets 30 MB of `{"a":0}` fill four gigabytes.
//!
//! ```
//! use minidsh_message::json_size;
//!
//! assert!(json_size::fits(r#"{"text": "a, b, c"}"#));
//! assert!(!json_size::fits(&format!("[{}0]", "0,".repeat(json_size::MAX_VALUES))));
//! ```

/// The most values in one JSON text from outside, such as a call's arguments.
pub const MAX_VALUES: usize = 500_000;

/// Whether `json` has at most [`MAX_VALUES`] values. It is not checked for being valid.
pub fn fits(json: &str) -> bool {
    json.len() <= MAX_VALUES || Counter::default().add(json.as_bytes())
}

/// Counts the values of a JSON text that comes in pieces.
#[derive(Debug, Clone, Default)]
pub struct Counter {
    /// The values after the first. An empty array or object counts as two.
    more_values: usize,
    in_string: bool,
    after_backslash: bool,
}

impl Counter {
    /// Takes the next piece, and returns whether the text so far [`fits`].
    pub fn add(&mut self, piece: &[u8]) -> bool {
        for byte in piece {
            match byte {
                _ if self.after_backslash => self.after_backslash = false,
                b'\\' => self.after_backslash = true,
                b'"' => self.in_string = !self.in_string,
                b',' | b'[' | b'{' if !self.in_string => self.more_values += 1,
                _ => {}
            }
        }
        self.more_values < MAX_VALUES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array_of(value: &str, count: usize) -> String {
        format!("[{}]", vec![value; count].join(","))
    }

    #[test]
    fn the_limit_counts_the_array_and_its_items() {
        assert!(fits(&array_of("0", MAX_VALUES - 1)));
        assert!(!fits(&array_of("0", MAX_VALUES)));
    }

    #[test]
    fn what_is_in_a_string_does_not_count() {
        assert!(fits(&array_of(r#""\",[{\\""#, MAX_VALUES - 1)));
    }
}
