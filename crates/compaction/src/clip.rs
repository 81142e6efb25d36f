//! Cutting the middle out of a long text.

/// A cut must save more than this, or the note that marks it would take up most of the gain.
const MIN_SAVING_BYTES: usize = 80;

/// About `keep_bytes` of `text`: three quarters from its start, and one from its end.
///
/// Returns `None` if the text is short enough as it is.
pub(crate) fn ends(text: &str, keep_bytes: usize) -> Option<String> {
    if text.len() <= keep_bytes + MIN_SAVING_BYTES {
        return None;
    }
    let head = &text[..text.floor_char_boundary(keep_bytes * 3 / 4)];
    let tail = &text[text.ceil_char_boundary(text.len() - keep_bytes / 4)..];
    let left_out = text.len() - head.len() - tail.len();
    Some(format!("{head}\n[… {left_out} bytes left out to save room …]\n{tail}"))
}

/// The [`ends`] of `text`, or all of it if it is short enough.
pub(crate) fn clip(text: &str, keep_bytes: usize) -> String {
    ends(text, keep_bytes).unwrap_or_else(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_cut_only_if_that_saves_enough() {
        assert_eq!(ends(&"x".repeat(88), 8), None);
        assert!(ends(&"x".repeat(89), 8).is_some());
    }

    #[test]
    fn more_of_the_start_is_kept_than_of_the_end() {
        let text = format!("abcdef{}yz", "-".repeat(100));
        assert_eq!(clip(&text, 8), "abcdef\n[… 100 bytes left out to save room …]\nyz");
    }

    #[test]
    fn no_character_is_cut_in_two() {
        let text = "🦀".repeat(50);
        assert_eq!(clip(&text, 20), "🦀🦀🦀\n[… 184 bytes left out to save room …]\n🦀");
    }
}
