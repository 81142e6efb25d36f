//! The pattern inside a `shell(…)` rule.

use crate::invocation::Invocation;
use crate::word::Word;
use std::collections::BTreeSet;
use wildmatch::WildMatch;

/// A pattern of commands, with single spaces between its words like the commands themselves.
#[derive(Debug)]
pub(crate) struct CommandGlob {
    text: String,
    whole: WildMatch,
    /// For a pattern that ends in ` *`, the rest of it.
    without_arguments: Option<WildMatch>,
}

/// What a deny rule makes of a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coverage {
    No,
    /// It depends on something that is known only when the command runs.
    Maybe,
    Yes,
}

impl CommandGlob {
    pub(crate) fn parse(written: &str) -> CommandGlob {
        let words: Vec<&str> = written.split_whitespace().collect();
        let text = words.join(" ");
        let without_arguments = text.strip_suffix(" *").map(WildMatch::new);
        CommandGlob { whole: WildMatch::new(&text), without_arguments, text }
    }

    /// Whether it matches the command as it stands, which is what an allow rule needs.
    pub(crate) fn matches(&self, command: &str) -> bool {
        self.whole.matches(command)
            || self.without_arguments.as_ref().is_some_and(|glob| glob.matches(command))
    }

    pub(crate) fn denies(&self, invocation: &Invocation) -> Coverage {
        if self.matches(&invocation.text) {
            return Coverage::Yes;
        }
        let past_options = self.match_past_options(invocation);
        match &invocation.known_prefix {
            Some(prefix) if self.may_match(prefix) => past_options.max(Coverage::Maybe),
            _ => past_options,
        }
    }

    /// Whether a command that begins with `prefix` could match, whatever follows.
    fn may_match(&self, prefix: &str) -> bool {
        let before_wildcard = self.text.split(['*', '?']).next().unwrap_or_default();
        before_wildcard.starts_with(prefix) || prefix.starts_with(before_wildcard)
    }

    /// Matches word by word, and lets options stand between the words: `git push *` then finds
    /// `git -C . push`.
    fn match_past_options(&self, invocation: &Invocation) -> Coverage {
        let mut words = self.text.split(' ');
        if !words.next().is_some_and(|program| word_matches(program, invocation.program)) {
            return Coverage::No;
        }
        let arguments = invocation.arguments;
        let mut otherwise = Coverage::No;
        // Every place in the arguments at which the words so far may have ended.
        let mut places = BTreeSet::from([0]);
        for word in words {
            if word == "*" {
                let Some(&first) = places.first() else { break };
                places = (first..=arguments.len()).collect();
                continue;
            }
            let mut after_word = BTreeSet::new();
            while let Some(place) = places.pop_first() {
                let Some(argument) = arguments.get(place) else { continue };
                if word_matches(word, &argument.text) {
                    after_word.insert(place + 1);
                } else if !argument.is_literal {
                    otherwise = Coverage::Maybe;
                }
                places.extend(option_lengths(argument).iter().map(|length| place + length));
            }
            places = after_word;
        }
        if places.contains(&arguments.len()) { Coverage::Yes } else { otherwise }
    }
}

fn word_matches(pattern: &str, word: &str) -> bool {
    // Compiling a pattern is costly, and most words have no wildcard.
    if pattern.contains(['*', '?']) {
        WildMatch::new(pattern).matches(word)
    } else {
        pattern == word
    }
}

/// How many words an option that begins with `word` may take up. Only its program knows whether it
/// has a value. Cargo and others write some options with a plus.
fn option_lengths(word: &Word) -> &'static [usize] {
    if !word.text.starts_with(['-', '+']) {
        return &[];
    }
    if word.text.contains('=') { &[1] } else { &[1, 2] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::invocation::invocations;

    #[test]
    fn which_commands_a_pattern_matches() {
        for (pattern, command, expected) in [
            ("git  log *", "git log -p", true),
            ("git log *", "git log", true),
            ("git log *", "git logs", false),
            ("git log", "git log -p", false),
            ("git log", "GIT log", false),
            ("git log *", "git -C . log", false),
        ] {
            let matches = CommandGlob::parse(pattern).matches(command);
            assert_eq!(matches, expected, "{pattern} on {command}");
        }
    }

    #[test]
    fn which_commands_a_pattern_denies() {
        for (pattern, line, expected) in [
            ("git push *", "git -C . push origin", Coverage::Yes),
            ("git push *", "git --no-pager -c a=b --git-dir=x push", Coverage::Yes),
            ("git push", "git -C . push", Coverage::Yes),
            ("git push --force *", "git push -v --force origin", Coverage::Yes),
            ("git push * main", "git -C . push -v origin main", Coverage::Yes),
            ("cargo publish *", "cargo +nightly publish", Coverage::Yes),
            ("docker compose down *", "docker -H x compose -f y down -v", Coverage::Yes),
            ("git push", "git -C . push origin", Coverage::No),
            ("git push *", "git -C . log push", Coverage::No),
            ("git push *", "git --git-dir=x log push", Coverage::No),
            ("git push *", "git log $REV", Coverage::No),
            ("git push *", "hg -R . push", Coverage::No),
            ("git push *", "git $VERB", Coverage::Maybe),
            ("git push *", "git -C . $VERB", Coverage::Maybe),
            ("git push *", "$GIT log", Coverage::Maybe),
        ] {
            let words: Vec<Word> = line.split(' ').map(|word| Word::new(word, false)).collect();
            let coverage = CommandGlob::parse(pattern).denies(&invocations(&words)[0]);
            assert_eq!(coverage, expected, "{pattern} on {line}");
        }
    }
}
