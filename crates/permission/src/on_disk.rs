//! The files that deny rules cover on the local disk. A sandbox takes paths, and knows no patterns.

use crate::path_glob::Reach;
use crate::rule::{Access, Rule};
use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

/// Looking at this many names takes about a second, before every command.
const MAX_ENTRIES: usize = 1_000_000;

/// A rule that covers even this name in a folder covers all of the folder.
const ANY_NAME: &str = "\0\0\0\0\0\0\0\0";

/// What [`Permissions::denied_paths`](crate::Permissions::denied_paths) has found. A path may be a
/// link, or a folder that stands for all below it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeniedPaths {
    /// What may be neither read nor written.
    pub unreadable: Vec<PathBuf>,
    /// What may be read but not written.
    pub unwritable: Vec<PathBuf>,
    /// Whether the search gave up after a million names, those nearest to the top first.
    pub is_partial: bool,
}

/// The rules whose matches lie below one folder.
#[derive(Default)]
struct Search<'a> {
    rules: Vec<&'a Rule>,
    depth: usize,
}

struct Finder<'a> {
    workspace: &'a Path,
    found: DeniedPaths,
    entries_seen: usize,
}

pub(crate) fn find(rules: &[Rule], workspace: &Path, other_roots: &[PathBuf]) -> DeniedPaths {
    let mut searches = BTreeMap::<PathBuf, Search>::new();
    for rule in rules {
        let Some(glob) = rule.path_glob() else { continue };
        let Reach { start, depth } = glob.reach(workspace);
        let mut starts = vec![start];
        if glob.is_for_any_folder() {
            starts.extend_from_slice(other_roots);
        }
        for start in starts {
            let search = searches.entry(start).or_default();
            search.rules.push(rule);
            search.depth = search.depth.max(depth);
        }
    }

    let mut finder = Finder { workspace, found: DeniedPaths::default(), entries_seen: 0 };
    for (start, search) in searches {
        finder.walk(start, &search);
    }
    finder.found
}

impl Finder<'_> {
    fn walk(&mut self, start: PathBuf, search: &Search) {
        let Ok(metadata) = start.metadata() else { return };
        let mut folders = VecDeque::new();
        if self.visit(&start, metadata.is_dir(), 0, search) && search.depth > 0 {
            folders.push_back((start, 1));
        }

        while let Some((folder, depth)) = folders.pop_front() {
            // What is in a folder that cannot be listed is not found, by this or by a command.
            let Ok(entries) = fs::read_dir(&folder) else { continue };
            for entry in entries.flatten() {
                self.entries_seen += 1;
                if self.entries_seen > MAX_ENTRIES {
                    self.found.is_partial = true;
                    return;
                }
                let path = entry.path();
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                if self.visit(&path, is_folder, depth, search) && depth < search.depth {
                    folders.push_back((path, depth + 1));
                }
            }
        }
    }

    /// Notes `path` if it is denied. Returns whether it is a folder that may hold more to find.
    fn visit(&mut self, path: &Path, is_folder: bool, depth: usize, search: &Search) -> bool {
        let probe = if is_folder { &path.join(ANY_NAME) } else { path };
        let is_denied = |access, path: &Path| {
            search.rules.iter().any(|rule| rule.denies_path(access, self.workspace, path))
        };
        if is_denied(Access::Read, probe) {
            self.found.unreadable.push(path.to_owned());
            return false;
        }
        let folder_is_found =
            || depth > 0 && is_denied(Access::Write, &path.with_file_name(ANY_NAME));
        if is_denied(Access::Write, probe) && !folder_is_found() {
            self.found.unwritable.push(path.to_owned());
        }
        is_folder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_and_whole_folders_are_found() {
        let root = tempfile::tempdir().unwrap();
        let workspace = root.path().join("workspace");
        let added = root.path().join("added");
        for file in [
            "workspace/a/b/.env",
            "workspace/keys/k",
            "workspace/docs/a.md",
            "workspace/docs/.env",
            "workspace/logs/a.log",
            "workspace/logs/old/b.log",
            "added/.env",
            "outside/.env",
        ] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let rules =
            ["read(.env)", "read(keys/**)", "read(logs/*.log)", "write(docs)", "read(./none)"];
        let rules = rules.map(|rule| rule.parse().unwrap());

        let mut found = find(&rules, &workspace, &[added]);

        found.unreadable.sort();
        let unreadable = [
            "added/.env",
            "workspace/a/b/.env",
            "workspace/docs/.env",
            "workspace/keys",
            "workspace/logs/a.log",
        ];
        assert_eq!(found.unreadable, unreadable.map(|path| root.path().join(path)));
        assert_eq!(found.unwritable, [workspace.join("docs")]);
    }
}
