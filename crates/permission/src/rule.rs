//! Rules, as people write them, and what each covers.

use crate::error::RuleError;
use crate::path_glob::PathGlob;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use wildmatch::WildMatch;

const MAX_RULE_BYTES: usize = 4096;
const FORMS: &str = "use TOOL, shell(GLOB), read(GLOB) or write(GLOB)";

/// A set of calls, to be allowed or denied by [`Permissions`](crate::Permissions).
///
/// Parse one from a string in one of four forms:
///
/// | Form | Example | Covers |
/// |---|---|---|
/// | `TOOL` | `github__*` | every call of the tools with such a name, in any case |
/// | `shell(GLOB)` | `shell(cargo test *)` | one command of a command line |
/// | `read(GLOB)` | `read(.env)` | reading a file |
/// | `write(GLOB)` | `write(src/**)` | writing a file |
///
/// In a tool's name or a command, `*` is any text. A final ` *` in a command may also be nothing,
/// so `shell(cargo test *)` covers a bare `cargo test`.
///
/// A path without a slash is a name in any folder. With one, it starts at the workspace, at `/` or
/// at `~/`. A folder covers all that is below it.
///
/// ```
/// use minidsh_permission::Rule;
///
/// let rule: Rule = "write(src/**)".parse()?;
/// assert_eq!(rule.to_string(), "write(src/**)");
///
/// assert!("rm -rf".parse::<Rule>().is_err());
/// # Ok::<(), minidsh_permission::RuleError>(())
/// ```
#[derive(Debug, Clone)]
pub struct Rule {
    text: String,
    pattern: Pattern,
}

#[derive(Debug, Clone)]
enum Pattern {
    /// In lower case.
    Tool(WildMatch),
    /// With single spaces between its words, like the commands that it is matched against.
    Shell(String),
    Path(Access, PathGlob),
}

/// What is done to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Rule {
    pub(crate) fn is_about_tools(&self) -> bool {
        matches!(self.pattern, Pattern::Tool(_))
    }

    pub(crate) fn covers_tool(&self, name: &str) -> bool {
        let Pattern::Tool(glob) = &self.pattern else { return false };
        glob.matches(&name.to_lowercase())
    }

    pub(crate) fn covers_command(&self, command: &str) -> bool {
        let Pattern::Shell(glob) = &self.pattern else { return false };
        if WildMatch::new(glob).matches(command) {
            return true;
        }
        let Some(without_arguments) = glob.strip_suffix(" *") else { return false };
        WildMatch::new(without_arguments).matches(command)
    }

    /// Whether a command that begins with `prefix` could be covered, whatever follows.
    pub(crate) fn may_cover_command(&self, prefix: &str) -> bool {
        let Pattern::Shell(glob) = &self.pattern else { return false };
        let before_wildcard = glob.split(['*', '?']).next().unwrap_or_default();
        before_wildcard.starts_with(prefix) || prefix.starts_with(before_wildcard)
    }

    /// Whether, as a deny rule, it forbids this access to the resolved `path`.
    pub(crate) fn denies_path(&self, access: Access, workspace: &Path, path: &Path) -> bool {
        let Pattern::Path(denied, glob) = &self.pattern else { return false };
        // A file that may not be read may not be written either.
        let applies = *denied == access || *denied == Access::Read;
        applies && glob.covers(workspace, path)
    }

    /// Whether, as an allow rule, it lets the resolved `path` be written.
    pub(crate) fn allows_write(&self, workspace: &Path, path: &Path) -> bool {
        let Pattern::Path(Access::Write, glob) = &self.pattern else { return false };
        // `write(*.md)` is about the workspace. Only an absolute pattern allows anything outside it.
        let in_reach = glob.is_absolute() || path.starts_with(workspace);
        in_reach && glob.covers(workspace, path)
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    /// Reads a rule.
    ///
    /// # Errors
    ///
    /// Fails if `text` has none of the four forms, or is longer than 4,096 bytes. A path also fails
    /// if it is not a valid glob, has a `..` or more than 64 wildcards, or starts at `~/` when there
    /// is no home folder.
    fn from_str(text: &str) -> Result<Self, RuleError> {
        if text.len() > MAX_RULE_BYTES {
            return Err(RuleError(format!("a rule is longer than {MAX_RULE_BYTES} bytes")));
        }
        let text = text.trim();
        match Pattern::parse(text) {
            Ok(pattern) => Ok(Rule { text: text.into(), pattern }),
            Err(why) => Err(RuleError(format!("{text:?} is no rule: {why}"))),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Pattern {
    fn parse(text: &str) -> Result<Pattern, String> {
        let Some((kind, rest)) = text.split_once('(') else {
            return Pattern::tool(text);
        };
        let glob = rest.strip_suffix(')').ok_or(FORMS)?;
        let glob = glob.trim();
        if glob.is_empty() {
            return Err(FORMS.into());
        }
        match kind.trim().to_lowercase().as_str() {
            "shell" => Ok(Pattern::shell(glob)),
            "read" => Pattern::path(Access::Read, glob),
            "write" => Pattern::path(Access::Write, glob),
            _ => Err(FORMS.into()),
        }
    }

    fn tool(glob: &str) -> Result<Pattern, String> {
        let is_name = glob.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c));
        if glob.is_empty() || !is_name {
            return Err(FORMS.into());
        }
        Ok(Pattern::Tool(WildMatch::new(&glob.to_lowercase())))
    }

    fn shell(glob: &str) -> Pattern {
        let words: Vec<&str> = glob.split_whitespace().collect();
        Pattern::Shell(words.join(" "))
    }

    fn path(access: Access, glob: &str) -> Result<Pattern, String> {
        let glob = PathGlob::parse(glob)?;
        Ok(Pattern::Path(access, glob))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(text: &str) -> Rule {
        text.parse().unwrap()
    }

    #[test]
    fn a_rule_that_cannot_be_read_is_refused_with_the_reason() {
        let many_wildcards = format!("read({})", "{a,".repeat(1000));
        for (text, why) in [
            ("", FORMS),
            ("rm -rf", FORMS),
            ("shell(", FORMS),
            ("shell()", FORMS),
            ("shell( )", FORMS),
            ("exec(ls)", FORMS),
            ("read([)", "unclosed character class"),
            ("read(../x)", "paths are matched when resolved, so write it without `..`"),
            (&many_wildcards, "it has more than 64 wildcards"),
        ] {
            let error = text.parse::<Rule>().unwrap_err().to_string();
            let expected = format!("{text:?} is no rule: {why}");
            assert!(error.starts_with(&expected), "{text:.40}: {error}");
        }
    }

    #[test]
    fn a_rule_has_at_most_4096_bytes() {
        assert!("a".repeat(4096).parse::<Rule>().is_ok());
        let error = "a".repeat(4097).parse::<Rule>().unwrap_err();
        assert_eq!(error.to_string(), "a rule is longer than 4096 bytes");
    }

    #[test]
    fn a_rule_prints_as_it_was_written() {
        assert_eq!(rule(" Read( secrets/ )\n").to_string(), "Read( secrets/ )");
    }

    #[test]
    fn which_tools_a_rule_covers() {
        for (text, tool, expected) in [
            ("shell", "shell", true),
            ("shell", "shell2", false),
            ("Git__*", "git__PUSH", true),
            ("shell(*)", "shell", false),
        ] {
            assert_eq!(rule(text).covers_tool(tool), expected, "{text} on {tool}");
        }
    }

    #[test]
    fn which_commands_a_rule_covers() {
        for (text, command, expected) in [
            ("shell(git  log *)", "git log -p", true),
            ("shell(git log *)", "git log", true),
            ("shell(git log *)", "git logs", false),
            ("shell(git log)", "git log -p", false),
            ("shell(git log)", "GIT log", false),
            ("*", "git log", false),
        ] {
            assert_eq!(rule(text).covers_command(command), expected, "{text} on {command}");
        }
    }

    #[test]
    fn which_beginnings_could_still_become_a_covered_command() {
        let push = rule("shell(git push *)");
        for (prefix, expected) in
            [("", true), ("git ", true), ("git push origin ", true), ("git log ", false)]
        {
            assert_eq!(push.may_cover_command(prefix), expected, "{prefix:?}");
        }
    }

    #[test]
    fn outside_the_workspace_a_relative_pattern_denies_but_does_not_allow() {
        let workspace = Path::new("/workspace");
        let outside = Path::new("/home/notes.md");
        assert!(rule("write(*.md)").denies_path(Access::Write, workspace, outside));
        assert!(!rule("write(*.md)").allows_write(workspace, outside));
        assert!(rule("write(/home/*.md)").allows_write(workspace, outside));
    }

    #[test]
    fn allowing_a_read_does_not_allow_a_write() {
        assert!(!rule("read(a)").allows_write(Path::new("/workspace"), Path::new("/workspace/a")));
    }
}
