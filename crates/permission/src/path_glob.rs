//! The pattern inside a `read(…)` or `write(…)` rule.

use globset::{GlobBuilder, GlobMatcher};
use std::path::Path;
use unicode_normalization::UnicodeNormalization;

/// A glob is compiled to a regular expression, which must stay small.
const MAX_WILDCARDS: usize = 64;

/// A pattern of paths, which is either absolute or relative to the workspace.
#[derive(Debug, Clone)]
pub(crate) struct PathGlob(GlobMatcher);

impl PathGlob {
    /// Compiles a pattern as a person writes it, or says what is wrong with it.
    pub(crate) fn parse(written: &str) -> Result<PathGlob, String> {
        if written.matches(['{', '*', '?', '[']).count() > MAX_WILDCARDS {
            return Err(format!("it has more than {MAX_WILDCARDS} wildcards"));
        }
        if written.split('/').any(|part| part == "..") {
            return Err("paths are matched when resolved, so write it without `..`".into());
        }
        let pattern = compose_accents(&expand(written)?);
        match GlobBuilder::new(&pattern).literal_separator(true).build() {
            Ok(glob) => Ok(PathGlob(glob.compile_matcher())),
            Err(error) => Err(error.kind().to_string()),
        }
    }

    pub(crate) fn is_absolute(&self) -> bool {
        self.0.glob().glob().starts_with('/')
    }

    /// Whether it matches the resolved `path`, or a folder above it.
    pub(crate) fn covers(&self, workspace: &Path, path: &Path) -> bool {
        let path =
            if self.is_absolute() { path } else { path.strip_prefix(workspace).unwrap_or(path) };
        let path = compose_accents(&path.to_string_lossy());
        Path::new(&path).ancestors().any(|ancestor| self.0.is_match(ancestor))
    }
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
fn compose_accents(text: &str) -> String {
    text.nfc().collect()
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
        ] {
            assert_eq!(covers(pattern, path), expected, "{pattern} on {path}");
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
