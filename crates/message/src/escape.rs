//! Making text safe to show to a person.
//!
//! What a model or a tool wrote may hold characters that command a terminal, or that reorder the
//! text around them, so that a person approves something other than what they read. A front end
//! passes such text through [`visible`] before it shows it.
//!
//! ```
//! use minidsh_message::escape;
//!
//! assert_eq!(escape::visible("ls\u{1b}[2K\trm\n"), "ls\\u{1b}[2K\trm\n");
//! ```

/// Whether a terminal would act on `c`, or show the text around it in another order.
///
/// That is true of every control character but the line feed and the tab, and of Unicode's
/// bidirectional embeddings, overrides and isolates.
pub fn is_control(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => c.is_control(),
    }
}

/// `text` with each [control character](is_control) spelt out, such as `\r` or `\u{1b}`.
///
/// The carriage return of a Windows line end is spelt out too. A caller that wants such line ends
/// to pass unseen replaces `\r\n` first.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_out_what_could_mislead_a_reader() {
        let cases = [
            ("a terminal escape", "a\u{1b}[2Jb", r"a\u{1b}[2Jb"),
            ("a carriage return", "a\r\nb", "a\\r\nb"),
            ("a null", "\0", r"\u{0}"),
            ("delete", "\u{7f}", r"\u{7f}"),
            ("an eight-bit control", "\u{9b}", r"\u{9b}"),
            ("embeddings and overrides", "\u{202a}\u{202e}", r"\u{202a}\u{202e}"),
            ("isolates", "\u{2066}\u{2069}", r"\u{2066}\u{2069}"),
        ];
        for (name, text, expected) in cases {
            assert_eq!(visible(text), expected, "{name}");
        }
    }

    #[test]
    fn leaves_other_text_as_it_is() {
        let cases = [
            ("line feeds and tabs", "a\n\tb"),
            ("quotes and backslashes", r#"'a' "b" \c"#),
            ("other scripts", "é 日本 שלום 🙂"),
            ("the neighbours of the ranges", "\u{2029}\u{202f}\u{2065}\u{206a}"),
        ];
        for (name, text) in cases {
            assert_eq!(visible(text), text, "{name}");
        }
    }
}
