//! The rules that a person is offered for "always".

use crate::rule::Rule;
use crate::script::Script;
use crate::word::{self, Word};

/// Beginnings of commands whose other words say what to work on. Any command that is not listed is
/// allowed only word for word, since the words after `bash`, `npx` or `git -c` are a program.
const PREFIXES: &[(&str, &[&str])] = &[
    ("cargo", &["bench", "build", "check", "clippy", "doc", "fmt", "nextest", "test", "tree"]),
    ("git", &["add", "blame", "commit", "diff", "log", "show", "status"]),
    ("go", &["build", "fmt", "test", "vet"]),
    ("dotnet", &["build", "format", "test"]),
    ("npm", &["test", "run build", "run check", "run lint", "run test", "run typecheck"]),
    ("pnpm", &["build", "lint", "test", "run build", "run lint", "run test"]),
    ("yarn", &["build", "lint", "test"]),
    ("bun", &["test"]),
    ("python", &["-m pytest", "-m unittest"]),
    ("python3", &["-m pytest", "-m unittest"]),
    ("uv", &["run pytest", "run ruff", "run mypy"]),
];

/// Programs that are a prefix by themselves.
const PROGRAMS: &[&str] =
    &["echo", "eslint", "ls", "mypy", "prettier", "pwd", "pytest", "ruff", "tsc", "wc"];

impl Rule {
    /// Rules that allow the command `line` and its like, to offer to a person who is asked about it.
    ///
    /// There are none if the line redirects to a file, or cannot be understood before it runs.
    ///
    /// ```
    /// use minidsh_permission::Rule;
    ///
    /// let rules = Rule::for_commands_like("cargo test --doc && python gen.py");
    /// let texts: Vec<String> = rules.iter().map(Rule::to_string).collect();
    /// assert_eq!(texts, ["shell(cargo test *)", "shell(python gen.py)"]);
    /// ```
    pub fn for_commands_like(line: &str) -> Vec<Rule> {
        let script = Script::parse(line);
        if script.is_unclear || !script.redirections.is_empty() {
            return Vec::new();
        }
        let mut patterns = Vec::new();
        for (index, command) in script.commands.iter().enumerate() {
            if script.quoting_cats.contains(&index) {
                continue;
            }
            let Some(pattern) = pattern_for(command) else { return Vec::new() };
            if !patterns.contains(&pattern) {
                patterns.push(pattern);
            }
        }
        let rules = patterns.iter().map(|pattern| format!("shell({pattern})").parse().ok());
        rules.collect::<Option<_>>().unwrap_or_default()
    }
}

fn pattern_for(command: &[Word]) -> Option<String> {
    let text = word::join(command);
    let with_subcommands = PREFIXES.iter().flat_map(|(program, subcommands)| {
        subcommands.iter().map(move |sub| format!("{program} {sub}"))
    });
    let mut prefixes = with_subcommands.chain(PROGRAMS.iter().map(|program| (*program).to_owned()));
    let begins_text = |prefix: &String| format!("{text} ").starts_with(&format!("{prefix} "));
    if let Some(prefix) = prefixes.find(begins_text) {
        return Some(format!("{prefix} *"));
    }

    // A rule has no quotes, so it could not tell `rm "a b"` from `rm a b`.
    let is_plain = |word: &Word| {
        word.is_literal
            && !word.text.contains(['*', '?'])
            && !word.text.contains(char::is_whitespace)
    };
    // With no script, an interpreter runs whatever a pipe gives it.
    let names_its_work = command
        .iter()
        .skip(1)
        .any(|word| !word.text.starts_with('-') && !word.text.starts_with("/dev/"));
    let is_filter = ["head", "tail", "sort", "make"].contains(&command.first()?.text.as_str());
    if command.iter().all(is_plain) && (names_its_work || is_filter) { Some(text) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_offer_allows_everything() {
        for (line, offer) in [
            ("cargo test -p a | tail -5", "shell(cargo test *) shell(tail -5)"),
            ("git commit -m \"$(cat <<'E'\nFix\nE\n)\"", "shell(git commit *)"),
            ("python3 -m pytest -x", "shell(python3 -m pytest *)"),
            ("bash build.sh", "shell(bash build.sh)"),
            ("git -c a=b status", "shell(git -c a=b status)"),
            ("lsof a", "shell(lsof a)"),
            ("echo ls | bash", ""),
            ("echo ls | python3 -", ""),
            ("python -c 'print(1, 2)'", ""),
            ("rm *.o", ""),
            ("rm '*'", ""),
            ("ls > list", ""),
            ("$TOOL run", ""),
        ] {
            let rules: Vec<String> =
                Rule::for_commands_like(line).iter().map(Rule::to_string).collect();
            assert_eq!(rules.join(" "), offer, "{line}");
        }
    }
}
