//! One word of a command, with the shell's quoting taken off.

/// A program's name, an argument, the target of a redirection, or the setting of a variable.
#[derive(Debug)]
pub(crate) struct Word {
    /// Without its quotes if it is literal, and otherwise as written.
    pub(crate) text: String,
    /// Whether the shell expands nothing in it, so that `text` is what the program gets.
    pub(crate) is_literal: bool,
    /// Whether it sets a variable, as `A=1` does before a program's name.
    pub(crate) is_assignment: bool,
}

impl Word {
    pub(crate) fn new(written: &str, is_assignment: bool) -> Word {
        match unquote(written) {
            Some(text) => Word { text, is_literal: true, is_assignment },
            None => Word { text: written.into(), is_literal: false, is_assignment },
        }
    }

    /// The text after the last slash: `rm` for `/bin/rm`.
    pub(crate) fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }
}

/// The words with single spaces between them, which is the form that rules are matched against.
pub(crate) fn join(words: &[Word]) -> String {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    texts.join(" ")
}

/// The word as the program gets it, unless the shell would expand something in it.
fn unquote(written: &str) -> Option<String> {
    let mut text = String::new();
    let mut open_quote = None;
    let mut chars = written.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match (open_quote, c) {
            (None, '\'' | '"') => open_quote = Some(c),
            (Some(quote), _) if c == quote => open_quote = None,

            (None, '\\') => {
                let escaped = chars.next()?;
                text.push(escaped);
            }
            // Between double quotes, a backslash escapes only these.
            (Some('"'), '\\') if rest.starts_with(['$', '`', '"', '\\']) => {
                let escaped = chars.next()?;
                text.push(escaped);
            }

            // A variable, or a command's output.
            (None | Some('"'), '$' | '`') => return None,
            // A pattern of file names, an array, or a process substitution.
            (None, '*' | '?' | '[' | '(') => return None,
            // A list such as `{a,b}`. The `{}` of `find -exec` stays as it is.
            (None, '{') if !rest.starts_with('}') => return None,
            // A home folder.
            (None, '~') if text.is_empty() => return None,

            _ => text.push(c),
        }
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_word_loses_its_quoting() {
        for (written, expected) in [
            ("rm", "rm"),
            (r#"'r'"m""#, "rm"),
            (r"\rm", "rm"),
            (r"'$a \ *'", r"$a \ *"),
            (r#""it's *""#, "it's *"),
            (r#""\$a \" \n""#, r#"$a " \n"#),
            ("{}", "{}"),
            ("a~", "a~"),
        ] {
            let word = Word::new(written, false);
            assert!(word.is_literal, "{written}");
            assert_eq!(word.text, expected, "{written}");
        }
    }

    #[test]
    fn a_word_that_the_shell_expands_stays_as_written() {
        for written in ["$a", "\"$a\"", "`a`", "*.rs", "a?", "[ab]", "<(a)", "{a,b}", "~/a", "a\\"]
        {
            let word = Word::new(written, false);
            assert!(!word.is_literal, "{written}");
            assert_eq!(word.text, written);
        }
    }
}
