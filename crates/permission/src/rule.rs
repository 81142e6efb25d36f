//! Rules, as people write them, and what each covers.

use crate::command_glob::CommandGlob;
use crate::error::RuleError;
use crate::path_glob::PathGlob;
use crate::spelling::respell;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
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
/// A path without a slash is a name in any folder. With one, it starts at the workspace, at `../`,
/// at `/` or at `~/`. A folder covers all that is below it.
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
    text: Arc<str>,
    pattern: Arc<Pattern>,
}

#[derive(Debug)]
enum Pattern {
    /// In lower case.
    Tool(WildMatch),
    Shell(CommandGlob),
    Path(Access, PathGlob),
}

/// What is done to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Rule {
    /// Reads what a person gives to deny something. Besides one rule, this takes several in one
    /// text, and the spellings of other tools, such as `Bash(rm:*)`.
    ///
    /// # Errors
    ///
    /// As for one rule, if it is not clear what `text` means.
    pub fn parse_denials(text: &str) -> Result<Vec<Rule>, RuleError> {
        match text.parse() {
            Ok(rule) => Ok(vec![rule]),
            Err(error) => meant_by(text).ok_or(error),
        }
    }

    /// The rules that its author probably meant, if it is written as for another tool. Otherwise none.
    ///
    /// [`Permissions::deny`](crate::Permissions::deny) denies these too. An allow rule is never
    /// widened so.
    ///
    /// ```
    /// use minidsh_permission::Rule;
    ///
    /// let rule: Rule = "shell(rm:*)".parse()?;
    /// assert_eq!(rule.probably_meant()[0].to_string(), "shell(rm *)");
    /// assert!("shell(rm *)".parse::<Rule>()?.probably_meant().is_empty());
    /// # Ok::<(), minidsh_permission::RuleError>(())
    /// ```
    pub fn probably_meant(&self) -> Vec<Rule> {
        let mut meant = meant_by(&self.text).unwrap_or_default();
        // A rule is not misspelt for its capitals, or for the spaces inside its brackets.
        let own_form = self.comparable_form();
        meant.retain(|rule| rule.comparable_form() != own_form);
        meant
    }

    /// The rule that covers the same in a workspace that lies `levels` folders further down.
    ///
    /// ```
    /// let rule: minidsh_permission::Rule = "read(config/keys)".parse()?;
    /// assert_eq!(rule.for_subfolder(1)?.to_string(), "read(../config/keys)");
    /// # Ok::<(), minidsh_permission::RuleError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If that makes it too long.
    pub fn for_subfolder(&self, levels: usize) -> Result<Rule, RuleError> {
        if levels > 0
            && self.path_glob().is_some()
            && let Ok((kind, written)) = kind_and_glob(&self.text)
            && let Some(rebased) = PathGlob::rebase(written, levels)
        {
            return format!("{kind}({rebased})").parse();
        }
        Ok(self.clone())
    }

    /// Whether it has the form `TOOL`.
    pub fn is_about_tools(&self) -> bool {
        matches!(*self.pattern, Pattern::Tool(_))
    }

    /// Whether it has the form `TOOL`, and covers the tool called `name`.
    pub fn covers_tool(&self, name: &str) -> bool {
        let Pattern::Tool(glob) = &*self.pattern else { return false };
        glob.matches(&name.to_lowercase())
    }

    pub(crate) fn command_glob(&self) -> Option<&CommandGlob> {
        let Pattern::Shell(glob) = &*self.pattern else { return None };
        Some(glob)
    }

    pub(crate) fn path_glob(&self) -> Option<&PathGlob> {
        let Pattern::Path(_, glob) = &*self.pattern else { return None };
        Some(glob)
    }

    /// Whether, as a deny rule, it forbids this access to `path`.
    pub(crate) fn denies_path(&self, access: Access, workspace: &Path, path: &Path) -> bool {
        let Pattern::Path(denied, glob) = &*self.pattern else { return false };
        // A file that may not be read may not be written either.
        let applies = *denied == access || *denied == Access::Read;
        applies && glob.covers(workspace, path)
    }

    /// Whether, as an allow rule, it lets the resolved `path` be written.
    pub(crate) fn allows_write(&self, workspace: &Path, path: &Path) -> bool {
        let Pattern::Path(Access::Write, glob) = &*self.pattern else { return false };
        // `write(*.md)` is about the workspace, and allows nothing outside it.
        path.starts_with(glob.base(workspace)) && glob.covers(workspace, path)
    }

    fn comparable_form(&self) -> String {
        match kind_and_glob(&self.text) {
            Ok((kind, glob)) => format!("{kind}({glob})"),
            Err(_) => self.text.to_lowercase(),
        }
    }

    fn parse_exactly(text: &str) -> Result<Rule, String> {
        Ok(Rule { text: text.into(), pattern: Pattern::parse(text)?.into() })
    }
}

/// None if it is not clear what `text` means.
fn meant_by(text: &str) -> Option<Vec<Rule>> {
    if text.len() > MAX_RULE_BYTES {
        return None;
    }
    let texts = respell(text).filter(|texts| !texts.is_empty())?;
    texts.iter().map(|text| Rule::parse_exactly(text).ok()).collect()
}

/// The two parts of `KIND(GLOB)`, with the kind in lower case.
fn kind_and_glob(text: &str) -> Result<(String, &str), &'static str> {
    let (kind, rest) = text.split_once('(').ok_or(FORMS)?;
    let glob = rest.strip_suffix(')').ok_or(FORMS)?.trim();
    if glob.is_empty() {
        return Err(FORMS);
    }
    Ok((kind.trim().to_lowercase(), glob))
}

impl FromStr for Rule {
    type Err = RuleError;

    /// Reads a rule.
    ///
    /// # Errors
    ///
    /// Fails if `text` has none of the four forms, or is longer than 4,096 bytes. A path also fails
    /// if it is not a valid glob, has `..` after its start or more than 64 wildcards, or starts at
    /// `~/` when there is no home folder. The error gives the right spelling, if that is clear.
    fn from_str(text: &str) -> Result<Self, RuleError> {
        if text.len() > MAX_RULE_BYTES {
            return Err(RuleError(format!("a rule is longer than {MAX_RULE_BYTES} bytes")));
        }
        let text = text.trim();
        Rule::parse_exactly(text).map_err(|mut why| {
            if let Some(meant) = meant_by(text) {
                let meant: Vec<&str> = meant.iter().map(|rule| &*rule.text).collect();
                why = format!("write {}", meant.join(" and, as a rule of its own, "));
            }
            RuleError(format!("{text:?} is no rule: {why}"))
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Pattern {
    fn parse(text: &str) -> Result<Pattern, String> {
        if !text.contains('(') {
            return Pattern::tool(text);
        }
        let (kind, glob) = kind_and_glob(text)?;
        match kind.as_str() {
            "shell" => Ok(Pattern::Shell(CommandGlob::parse(glob))),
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
            ("read(a/../x)", "paths are matched when resolved, so `..` may only begin one"),
            ("Bash(rm:*)", "write shell(rm *)"),
            ("grep,glob", "write grep and, as a rule of its own, glob"),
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
    fn a_rule_in_our_own_spelling_means_nothing_else() {
        for text in ["Shell", "git__*", "Read( .env )", "shell(git  log *)", "read(*.{a,b})"] {
            assert!(rule(text).probably_meant().is_empty(), "{text}");
        }
    }

    #[test]
    fn denials_may_be_several_and_in_another_spelling() {
        let rules = Rule::parse_denials("Bash(rm:*), task").unwrap();
        let texts: Vec<String> = rules.iter().map(Rule::to_string).collect();
        assert_eq!(texts, ["shell(rm *)", "task"]);
        assert!(Rule::parse_denials("rm -rf").is_err());
        assert!(Rule::parse_denials(" ").is_err());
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
