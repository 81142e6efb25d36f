//! Front matter as people write it. That is often no valid YAML, as with a colon in a description.

use std::collections::BTreeMap;

const FENCE: &str = "---";

/// Each key's value as it is written, with the lines that go on with it.
#[derive(Debug, Clone, Default)]
pub(crate) struct FrontMatter(BTreeMap<String, Vec<String>>);

impl FrontMatter {
    /// The front matter of `text`, which may have none, and the body after it.
    pub(crate) fn split(text: &str) -> Result<(FrontMatter, String), &'static str> {
        let mut lines = text.trim_start().lines();
        let mut front = FrontMatter::default();
        if lines.next().map(str::trim_end) != Some(FENCE) {
            return Ok((front, text.trim().to_owned()));
        }

        let mut open_key = String::new();
        loop {
            let line = lines.next().ok_or("its front matter has no closing `---`")?;
            if line.trim_end() == FENCE {
                break;
            }
            if let Some((key, value)) = entry(line) {
                open_key = plain_key(key);
                front.0.insert(open_key.clone(), vec![value.trim().to_owned()]);
            } else if !line.starts_with('#') {
                front.0.entry(open_key.clone()).or_default().push(line.trim().to_owned());
            }
        }
        let body: Vec<&str> = lines.collect();
        Ok((front, body.join("\n").trim().to_owned()))
    }

    /// The value on one line. None if it is missing or blank.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        let lines = self.0.get(&plain_key(key))?;
        let is_block = matches!(lines.first()?.as_str(), "|" | "|-" | "|+" | ">" | ">-" | ">+");
        let text = if is_block { lines[1..].join(" ") } else { unquote(lines.join(" ").trim()) };
        let mut words: Vec<&str> = text.split_whitespace().collect();
        // After a single word, `#` begins a comment. In a sentence it is more likely meant.
        if words.get(1).is_some_and(|word| word.starts_with('#')) {
            words.truncate(1);
        }
        if words.is_empty() { None } else { Some(words.join(" ")) }
    }

    /// The items, whether they are written with commas or spaces, in brackets or on lines with dashes.
    pub(crate) fn list(&self, key: &str) -> Option<Vec<String>> {
        let lines = self.0.get(&plain_key(key))?.iter();
        let written: Vec<&str> =
            lines.map(|line| line.split('#').next().unwrap_or_default()).collect();
        let written = written.join(" ");
        if written.trim().is_empty() {
            return None;
        }
        // `Bash(git add *)` is one item.
        let mut is_in_brackets = false;
        let ends_item = |c: char| {
            is_in_brackets = c == '(' || (is_in_brackets && c != ')');
            !is_in_brackets && (c.is_whitespace() || ",[]\"'".contains(c))
        };
        let items = written.split(ends_item).filter(|item| !matches!(*item, "" | "-"));
        Some(items.map(str::to_owned).collect())
    }
}

/// `disallowedTools` and `disallowed-tools` are one key.
fn plain_key(key: &str) -> String {
    key.to_lowercase().replace(['-', '_'], "")
}

fn entry(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_key = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    if is_key { Some((key, value)) } else { None }
}

fn unquote(text: &str) -> String {
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inner) = inside('"') {
        return inner.replace("\\\"", "\"").replace("\\n", " ");
    }
    match inside('\'') {
        Some(inner) => inner.replace("''", "'"),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn front(lines: &str) -> FrontMatter {
        FrontMatter::split(&format!("---\n{lines}\n---\nBody")).unwrap().0
    }

    #[test]
    fn a_text_is_the_same_in_each_style() {
        for written in [
            "description: Use when: it's \"late\"",
            "Description:Use when: it's \"late\"  \n# a remark",
            r#"description: "Use when: it's \"late\"""#,
            "description: 'Use when: it''s \"late\"'",
            "description: >-\n  Use when:\n\n  it's \"late\"\nname: other",
            "description:\n  Use when: it's\n  \"late\"\nmetadata:\n  description: inner",
        ] {
            let text = front(written).text("description");
            assert_eq!(text.as_deref(), Some("Use when: it's \"late\""), "{written}");
        }
    }

    #[test]
    fn a_list_is_the_same_in_each_style() {
        for written in [
            "tools: Read, Grep",
            "tools: Read Grep # no changes",
            "tools:\n  - Read  # always\n  - Grep",
            "tools: \"Read, Grep\"",
            "tools: [\"Read\", 'Grep']",
            "tools:\n  - Read\n  - Grep",
            "tools:\n- Read\n- Grep\n",
        ] {
            assert_eq!(front(written).list("tools").unwrap(), ["Read", "Grep"], "{written}");
        }
        assert_eq!(front("no-tools: Bash(a b)").list("noTools").unwrap(), ["Bash(a b)"]);
        assert_eq!(front("manual: true # for now").text("manual").unwrap(), "true");
        assert_eq!(front("tools: []").list("tools"), Some(Vec::new()));
        assert_eq!(front("tools:").list("tools"), None);
    }

    #[test]
    fn a_text_may_have_none_but_not_half_of_one() {
        assert_eq!(FrontMatter::split("Only: a body\n").unwrap().1, "Only: a body");
        assert!(FrontMatter::split("---\nname: a\n").is_err());
    }
}
