//! Replacing secrets in a text.

use aho_corasick::{AhoCorasick, MatchKind};

/// Masking a shorter value would mask ordinary words.
const MIN_CHARS: usize = 8;

/// Where a tool has left a part of its output out, it says so between these.
const CUT_BEGINS: &str = "[…";
const CUT_ENDS: &str = "…]";

/// A value, and what stands in its place.
struct Secret {
    value: String,
    mask: String,
}

pub(crate) struct Masker {
    secrets: Vec<Secret>,
    /// Finds the value of any of `secrets`, the longest first.
    finder: AhoCorasick,
}

impl Masker {
    /// Takes names and values. None if no value is long enough to be masked.
    pub(crate) fn new(named_values: &[(String, String)]) -> Option<Masker> {
        let mut secrets = Vec::new();
        for (name, value) in named_values {
            // Line by line, since tools number lines and change their ends.
            for line in value.lines().map(str::trim).filter(|line| is_long_enough(line)) {
                secrets.push(Secret { value: line.to_owned(), mask: format!("[masked ${name}]") });
            }
        }
        if secrets.is_empty() {
            return None;
        }
        let finder = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(secrets.iter().map(|secret| &secret.value))
            .expect("it fails only with gigabytes of patterns");
        Some(Masker { secrets, finder })
    }

    pub(crate) fn mask(&self, text: &mut String) {
        if self.finder.is_match(text.as_str()) {
            let masks: Vec<&str> = self.secrets.iter().map(|secret| &*secret.mask).collect();
            *text = self.finder.replace_all(text, &masks);
        }
        if text.contains(CUT_BEGINS) {
            *text = self.mask_beside_cuts(text);
        }
    }

    /// The first mask that `text` holds, if any.
    pub(crate) fn find_mask(&self, text: &str) -> Option<&str> {
        self.secrets.iter().map(|secret| &*secret.mask).find(|mask| text.contains(mask))
    }

    /// A tool that shortens its output may cut through a secret, and leave most of it.
    fn mask_beside_cuts(&self, text: &str) -> String {
        let mut masked = String::with_capacity(text.len());
        for mut piece in text.split_inclusive(CUT_ENDS) {
            if masked.ends_with(CUT_ENDS) {
                piece = self.mask_start(piece, &mut masked);
            }
            let mut parts = piece.split(CUT_BEGINS).peekable();
            while let Some(part) = parts.next() {
                if parts.peek().is_some() {
                    self.mask_end(part, &mut masked);
                    masked.push_str(CUT_BEGINS);
                } else {
                    masked.push_str(part);
                }
            }
        }
        masked
    }

    /// If `text` begins with the end of a secret, adds its mask to `masked`. Returns the rest.
    fn mask_start<'a>(&self, text: &'a str, masked: &mut String) -> &'a str {
        let line = text.trim_start_matches('\n');
        for Secret { value, mask } in &self.secrets {
            let ends = value.char_indices().map(|(offset, _)| &value[offset..]);
            if let Some(rest) =
                ends.filter(|end| is_long_enough(end)).find_map(|end| line.strip_prefix(end))
            {
                masked.push_str(&text[..text.len() - line.len()]);
                masked.push_str(mask);
                return rest;
            }
        }
        text
    }

    /// Adds `text` to `masked`, with a mask if it ends in the start of a secret.
    fn mask_end(&self, text: &str, masked: &mut String) {
        let line = text.trim_end_matches('\n');
        for Secret { value, mask } in &self.secrets {
            let starts = value.char_indices().rev().map(|(offset, _)| &value[..offset]);
            if let Some(rest) = starts
                .filter(|start| is_long_enough(start))
                .find_map(|start| line.strip_suffix(start))
            {
                masked.extend([rest, mask, &text[line.len()..]]);
                return;
            }
        }
        masked.push_str(text);
    }
}

fn is_long_enough(text: &str) -> bool {
    text.chars().nth(MIN_CHARS - 1).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(value: &str, text: &str) -> String {
        let named_values =
            [("A".to_owned(), value.to_owned()), ("B".to_owned(), "0123456789".to_owned())];
        let mut text = text.to_owned();
        Masker::new(&named_values).unwrap().mask(&mut text);
        text
    }

    #[test]
    fn what_is_masked() {
        for (value, text, expected) in [
            ("abcdefgh", "x=abcdefgh, abcdefgh", "x=[masked $A], [masked $A]"),
            ("abcdefg", "x=abcdefg", "x=abcdefg"),
            ("ééééééé", "ééééééé", "ééééééé"),
            ("0123456789ab", "0123456789ab 0123456789", "[masked $A] [masked $B]"),
            (
                "first line\nsecond line",
                "1\tfirst line\r\n2\tsecond line",
                "1\t[masked $A]\r\n2\t[masked $A]",
            ),
            ("abcdefghijkl", "x abcdefghij[… 2 more bytes]", "x [masked $A][… 2 more bytes]"),
            (
                "abcdefghijkl",
                "abcdefghi\n[… 9 left out …]\ncdefghijkl!",
                "[masked $A]\n[… 9 left out …]\n[masked $A]!",
            ),
            (
                "abcdefghijkl",
                "abc\n[… 9 left out …]\njkl abcdefghij",
                "abc\n[… 9 left out …]\njkl abcdefghij",
            ),
        ] {
            assert_eq!(mask(value, text), expected, "{value:?}");
        }
    }
}
