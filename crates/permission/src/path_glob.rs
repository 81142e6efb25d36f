//! The pattern inside a `read(…)` or `write(…)` rule.

use globset::{Glob, GlobBuilder, GlobMatcher};
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use unicode_normalization::UnicodeNormalization;

/// A glob is compiled to a regular expression, which must stay small.
const MAX_WILDCARDS: usize = 64;
const WILDCARDS: [char; 4] = ['{', '*', '?', '['];
const UP: &str = "../";

/// A pattern of paths, which is either absolute or relative to the workspace.
#[derive(Debug)]
pub(crate) struct PathGlob {
    glob: Glob,
    /// How many folders above the workspace a relative pattern starts.
    levels_up: usize,
    /// Text that is in every path that matches.
    required: String,
    /// Compiled for the first path that has the required text. Most rules never meet one, and
    /// compiling takes a hundred times the memory of a rule.
    matcher: OnceLock<GlobMatcher>,
}

/// Where on a disk the matches of a pattern can be.
#[derive(Debug, PartialEq)]
pub(crate) struct Reach {
    /// The part of the pattern before its first wildcard.
    pub(crate) start: PathBuf,
    /// The most levels below `start`.
    pub(crate) depth: usize,
}

impl PathGlob {
    /// Reads a pattern as a person writes it, or says what is wrong with it.
    pub(crate) fn parse(written: &str) -> Result<PathGlob, String> {
        if written.matches(WILDCARDS).count() > MAX_WILDCARDS {
            return Err(format!("it has more than {MAX_WILDCARDS} wildcards"));
        }
        let below = written.trim_start_matches(UP);
        let levels_up = (written.len() - below.len()) / UP.len();
        if below.split('/').any(|part| part == "..") {
            return Err("paths are matched when resolved, so `..` may only begin one".into());
        }
        let pattern = match below.trim_end_matches('/') {
            _ if levels_up == 0 => expand(written)?,
            "" => "*".to_owned(),
            below => below.to_owned(),
        };
        let pattern = compose_accents(&pattern);
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
        let glob = glob.map_err(|error| error.kind().to_string())?;
        let required = required_text(&pattern).to_owned();
        Ok(PathGlob { glob, levels_up, required, matcher: OnceLock::new() })
    }

    /// The pattern `written`, as it must read in a workspace that is `levels` folders further down.
    /// None if it means the same there.
    pub(crate) fn rebase(written: &str, levels: usize) -> Option<String> {
        let pattern = written.trim_end_matches('/');
        let is_anchored = pattern == "." || pattern.contains('/');
        if !is_anchored || ["/", "~/", "**/"].iter().any(|start| written.starts_with(start)) {
            return None;
        }
        let below = if pattern == "." { "" } else { written.trim_start_matches("./") };
        Some(UP.repeat(levels) + below)
    }

    /// The folder that the pattern starts at.
    pub(crate) fn base<'a>(&self, workspace: &'a Path) -> &'a Path {
        let root = Path::new("/");
        if self.is_absolute() {
            root
        } else {
            workspace.ancestors().nth(self.levels_up).unwrap_or(root)
        }
    }

    /// Whether it matches `path`, or a folder above it.
    pub(crate) fn covers(&self, workspace: &Path, path: &Path) -> bool {
        let path = if self.is_absolute() {
            path
        } else {
            path.strip_prefix(self.base(workspace)).unwrap_or(path)
        };
        let path = path.to_string_lossy();
        let path = compose_accents(&path);
        if !path.contains(&self.required) {
            return false;
        }
        let matcher = self.matcher.get_or_init(|| self.glob.compile_matcher());
        Path::new(&*path).ancestors().any(|ancestor| matcher.is_match(ancestor))
    }

    /// Whether it is about a name in any folder, also in one outside the workspace.
    pub(crate) fn is_for_any_folder(&self) -> bool {
        self.levels_up == 0 && self.glob.glob().starts_with("**/")
    }

    pub(crate) fn reach(&self, workspace: &Path) -> Reach {
        let pattern = self.glob.glob();
        let mut start = self.base(workspace).to_owned();
        let mut parts = pattern.split('/').peekable();
        while let Some(part) =
            parts.next_if(|part| !part.contains(WILDCARDS) && !part.contains('\\'))
        {
            if !part.is_empty() {
                start.push(part);
            }
        }
        let depth = if pattern.contains("**") { usize::MAX } else { parts.count() };
        Reach { start, depth }
    }

    fn is_absolute(&self) -> bool {
        self.glob.glob().starts_with('/')
    }
}

/// The longest run of plain characters, up to where alternatives or escapes begin.
fn required_text(pattern: &str) -> &str {
    let simple = pattern.split(['{', '[', '\\']).next().unwrap_or_default();
    simple.split(['*', '?', '/']).max_by_key(|run| run.len()).unwrap_or_default()
}

/// Writes out the shorthands, so that the pattern starts at `/` or at the workspace.
fn expand(written: &str) -> Result<String, String> {
    if written == "/" {
        return Ok("/**".into());
    }
    let pattern = written.trim_end_matches('/');
    if let Some(in_home) = pattern.strip_prefix("~/") {
        let home = home_pattern()?;
        return Ok(format!("{home}/{in_home}"));
    }
    if let Some(in_workspace) = pattern.strip_prefix("./") {
        return Ok(in_workspace.into());
    }
    if pattern == "." {
        return Ok("*".into());
    }
    if pattern.contains('/') {
        return Ok(pattern.into());
    }
    // A bare name stands for that name in any folder.
    Ok(format!("**/{pattern}"))
}

/// A pattern that matches just the home folder.
fn home_pattern() -> Result<String, String> {
    let home = std::env::home_dir().ok_or("there is no home folder")?;
    // The paths that are matched have had their links followed, so this one must too.
    let home = home.canonicalize().unwrap_or(home);
    Ok(globset::escape(home.to_string_lossy().trim_end_matches('/')))
}

/// Editors and file systems differ in whether `é` is one character or two. This makes it one.
fn compose_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, path: impl AsRef<Path>) -> bool {
        PathGlob::parse(pattern).unwrap().covers(Path::new("/workspace"), path.as_ref())
    }

    #[test]
    fn what_each_form_of_pattern_covers() {
        for (pattern, path, expected) in [
            (".env", "/workspace/.env", true),
            (".env", "/workspace/deep/down/.env", true),
            (".env", "/workspace/.envrc", false),
            ("secrets/", "/workspace/a/secrets/deep/key", true),
            ("./Cargo.toml", "/workspace/Cargo.toml", true),
            ("./Cargo.toml", "/workspace/a/Cargo.toml", false),
            ("src/*.rs", "/workspace/src/lib.rs", true),
            ("src/*.rs", "/workspace/src/deep/lib.rs", false),
            ("src/*.rs", "/workspace/a/src/lib.rs", false),
            (".", "/workspace/a/b", true),
            ("/", "/etc/passwd", true),
            ("/workspace/a", "/workspace/a/b", true),
            ("/a", "/workspace/a", false),
            ("../workspace/a", "/workspace/a/b", true),
            ("../a", "/workspace/a", false),
            ("../a", "/a", true),
            ("../", "/workspace/a", true),
            ("*.{pem,key}", "/workspace/a.key", true),
            ("[ab]longer", "/workspace/alonger", true),
        ] {
            assert_eq!(covers(pattern, path), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn a_pattern_keeps_its_meaning_two_folders_down() {
        for (written, expected) in [
            ("secrets/**", Some("../../secrets/**")),
            ("./key", Some("../../key")),
            (".", Some("../../")),
            ("../key", Some("../../../key")),
            (".env", None),
            ("secrets/", None),
            ("**/key", None),
            ("/etc/key", None),
            ("~/key", None),
        ] {
            assert_eq!(PathGlob::rebase(written, 2).as_deref(), expected, "{written}");
        }
    }

    #[test]
    fn where_matches_can_be() {
        for (pattern, start, depth) in [
            ("a/b", "/workspace/a/b", 0),
            ("a/*/b.txt", "/workspace/a", 2),
            ("/etc/*.conf", "/etc", 1),
            ("../a/**", "/a", usize::MAX),
            (".env", "/workspace", usize::MAX),
        ] {
            let reach = PathGlob::parse(pattern).unwrap().reach(Path::new("/workspace"));
            assert_eq!(reach, Reach { start: start.into(), depth }, "{pattern}");
        }
    }

    #[test]
    fn a_tilde_is_the_home_folder() {
        let home = std::env::home_dir().unwrap();
        let home = home.canonicalize().unwrap_or(home);
        assert!(covers("~/notes", home.join("notes/today")));
        assert!(!covers("~/notes", "/workspace/~/notes"));
    }

    #[test]
    fn wildcards_are_limited() {
        assert!(PathGlob::parse(&"?".repeat(64)).is_ok());
        assert_eq!(PathGlob::parse(&"?".repeat(65)).unwrap_err(), "it has more than 64 wildcards");
    }
}
