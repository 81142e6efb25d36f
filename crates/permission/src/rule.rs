//! Modes and rules, as people write them.

use globset::{GlobBuilder, GlobMatcher};
use std::{fmt, path::Path, str::FromStr};
use unicode_normalization::UnicodeNormalization;
use wildmatch::WildMatch;

const MAX_RULE_BYTES: usize = 4096;

/// A mode or a rule that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

/// What is allowed without a rule. Reading files always is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Mode {
    /// Everything else is denied.
    ReadOnly,
    /// Everything else is asked.
    #[default]
    Ask,
    /// Writing files is allowed too, and the rest is asked.
    Edit,
    /// Everything is allowed.
    All,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Mode::ReadOnly => "read-only",
            Mode::Ask => "ask",
            Mode::Edit => "edit",
            Mode::All => "all",
        })
    }
}

impl FromStr for Mode {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let mut modes = [Mode::ReadOnly, Mode::Ask, Mode::Edit, Mode::All].into_iter();
        let mode = modes.find(|mode| mode.to_string().eq_ignore_ascii_case(text.trim()));
        mode.ok_or_else(|| {
            RuleError(format!("{text:?} is no mode; use read-only, ask, edit or all"))
        })
    }
}

#[derive(Debug, Clone)]
enum Pattern {
    Tool(WildMatch),
    Shell(String),
    Path { write: bool, glob: GlobMatcher },
}

/// `TOOL`, `shell(GLOB)`, `read(GLOB)` or `write(GLOB)`. Parse one from a string.
///
/// In a tool's name or a command, `*` is any text, and a final ` *` may be nothing. A path without a
/// slash is a name in any folder; with one it starts at the workspace, at `/` or at `~/`. A folder
/// covers all below it.
#[derive(Debug, Clone)]
pub struct Rule {
    text: String,
    pattern: Pattern,
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        if text.len() > MAX_RULE_BYTES {
            return Err(RuleError(format!("a rule is longer than {MAX_RULE_BYTES} bytes")));
        }
        let text = text.trim();
        let bad = |why: &str| RuleError(format!("{text:?} is no rule: {why}"));
        let form = || bad("use TOOL, shell(GLOB), read(GLOB) or write(GLOB)");
        let pattern = match text.split_once('(') {
            None if !text.is_empty()
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c)) =>
            {
                Pattern::Tool(WildMatch::new(&text.to_lowercase()))
            }
            None => return Err(form()),
            Some((kind, rest)) => {
                let glob = rest
                    .strip_suffix(')')
                    .map(str::trim)
                    .filter(|glob| !glob.is_empty())
                    .ok_or_else(form)?;
                match kind.trim().to_lowercase().as_str() {
                    "shell" => {
                        Pattern::Shell(glob.split_whitespace().collect::<Vec<_>>().join(" "))
                    }
                    kind @ ("read" | "write") => Pattern::Path {
                        write: kind == "write",
                        glob: path_glob(glob).map_err(|why| bad(&why))?,
                    },
                    _ => return Err(form()),
                }
            }
        };
        Ok(Rule { text: text.into(), pattern })
    }
}

fn path_glob(glob: &str) -> Result<GlobMatcher, String> {
    if glob.matches(['{', '*', '?', '[']).count() > 64 {
        return Err("it has more than 64 wildcards".into());
    }
    if glob.split('/').any(|part| part == "..") {
        return Err("paths are matched when resolved, so write it without `..`".into());
    }
    let glob = if glob == "/" { "/**" } else { glob.trim_end_matches('/') };
    let glob = match (glob.strip_prefix("~/"), glob.strip_prefix("./")) {
        (Some(rest), _) => {
            let home = std::env::home_dir().ok_or("there is no home folder")?;
            format!(
                "{}/{rest}",
                globset::escape(
                    home.canonicalize().unwrap_or(home).to_string_lossy().trim_end_matches('/')
                )
            )
        }
        (_, Some(anchored)) => anchored.into(),
        _ if glob == "." => "*".into(),
        _ if glob.contains('/') => glob.into(),
        _ => format!("**/{glob}"),
    };
    let glob = GlobBuilder::new(&String::from_iter(glob.nfc())).literal_separator(true).build();
    Ok(glob.map_err(|e| e.kind().to_string())?.compile_matcher())
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Rule {
    pub(crate) fn covers_tool(&self, name: &str) -> bool {
        matches!(&self.pattern, Pattern::Tool(tool) if tool.matches(&name.to_lowercase()))
    }

    pub(crate) fn covers_command(&self, command: &str) -> bool {
        let Pattern::Shell(glob) = &self.pattern else { return false };
        [Some(glob.as_str()), glob.strip_suffix(" *")]
            .into_iter()
            .flatten()
            .any(|glob| WildMatch::new(glob).matches(command))
    }

    /// Whether a command that begins with `known` could be covered, whatever follows.
    pub(crate) fn may_cover_command(&self, known: &str) -> bool {
        let Pattern::Shell(glob) = &self.pattern else { return false };
        let fixed = glob.split(['*', '?']).next().unwrap_or_default();
        fixed.starts_with(known) || known.starts_with(fixed)
    }

    pub(crate) fn is_about_tools(&self) -> bool {
        matches!(self.pattern, Pattern::Tool(_))
    }

    /// Whether this is a `write` rule, or else a `read` rule, that covers the resolved `path`. An
    /// allow rule is `confined`: unless it is absolute it covers nothing outside the workspace.
    pub(crate) fn covers_path(
        &self,
        to_write: bool,
        workspace: &Path,
        path: &Path,
        confined: bool,
    ) -> bool {
        let Pattern::Path { write, glob } = &self.pattern else { return false };
        let path = match path.strip_prefix(workspace) {
            _ if glob.glob().glob().starts_with('/') => Some(path),
            Ok(inside) => Some(inside),
            Err(_) => (!confined).then_some(path),
        };
        // Editors and file systems differ in how they spell accents.
        let composed = |path: &Path| String::from_iter(path.to_string_lossy().nfc());
        path.filter(|_| *write == to_write).is_some_and(|path| {
            Path::new(&composed(path)).ancestors().any(|part| glob.is_match(part))
        })
    }
}
