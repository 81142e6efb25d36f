//! What `glob` and `grep` share: choosing files by a pattern.

use crate::target::Target;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use minidsh_tools_api::BoxError;
use std::path::Path;

/// A longer pattern can take very long to compile.
const MAX_PATTERN_BYTES: usize = 4096;

pub(crate) struct FilePattern {
    globs: GlobSet,
    is_negated: bool,
    is_absolute: bool,
}

impl FilePattern {
    /// With a leading `!` it picks the files that do not match.
    pub(crate) fn new(pattern: &str) -> Result<Self, BoxError> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("The pattern is longer than {MAX_PATTERN_BYTES} bytes.").into());
        }
        if pattern.starts_with("../") || pattern.starts_with("~/") {
            return Err(
                "A pattern matches only below `path`, so give that folder as `path`.".into()
            );
        }
        let is_negated = pattern.starts_with('!');
        let pattern = for_whole_path(pattern.strip_prefix('!').unwrap_or(pattern));
        let glob = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).build();

        let mut globs = GlobSetBuilder::new();
        // `app/[slug]` is a class of letters, and also the name of many a folder.
        match (glob(&pattern), glob(&pattern.replace('[', "[[]"))) {
            (Ok(as_class), Ok(as_name)) => globs.add(as_class).add(as_name),
            (Err(_), Ok(as_name)) if pattern.contains(']') => globs.add(as_name),
            (as_class, _) => globs.add(as_class?),
        };
        Ok(FilePattern { globs: globs.build()?, is_negated, is_absolute: pattern.starts_with('/') })
    }

    /// The pattern may start at the folder that is searched, at the workspace, or at the top.
    pub(crate) fn matches(&self, searched: &Target, path: &Path) -> bool {
        let starts = [&searched.path, searched.fs.workspace()];
        let mut forms = starts.into_iter().filter_map(|start| path.strip_prefix(start).ok());
        let is_match = forms.any(|form| self.globs.is_match(form))
            || self.is_absolute && self.globs.is_match(path);
        is_match != self.is_negated
    }
}

/// The pattern as it must be to match a whole path. One without a slash matches in any folder, and
/// a leading `./` keeps it at the top.
fn for_whole_path(pattern: &str) -> String {
    match pattern.strip_prefix("./") {
        Some(anchored) => anchored.into(),
        None if pattern.contains('/') => pattern.into(),
        None => format!("**/{pattern}"),
    }
}
