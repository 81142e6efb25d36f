//! The files under a folder that git would not ignore and that the guards let the model read.

use crate::target::Target;
use crate::text::Text;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use minidsh_fs_api::{EntryKind, FileSystem};
use minidsh_tools_api::{BoxError, Call, Intent, Verdict};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A folder's files of ignore rules. The rules of the later one win.
const IGNORE_FILES: [&str; 2] = [".git/info/exclude", ".gitignore"];

/// The ignore rules in force, those of the outermost folder first.
type Rules = Vec<Arc<Gitignore>>;

/// A walk over the [`FileSystem`], which the walker of the `ignore` crate cannot do.
pub(crate) struct Walk<'a> {
    call: &'a Call,
    fs: &'a dyn FileSystem,
    /// The entry to visit next is the last.
    stack: Vec<Unvisited>,
}

struct Unvisited {
    path: PathBuf,
    kind: EntryKind,
    /// Those of the folders above it.
    rules: Arc<Rules>,
}

impl<'a> Walk<'a> {
    /// The target itself is visited even if it is ignored, since the model has named it.
    pub(crate) async fn new(call: &'a Call, target: &'a Target) -> Result<Self, BoxError> {
        let fs = &*target.fs;
        let kind = match fs.list(&target.path).await {
            Ok(_) => EntryKind::Folder,
            Err(error) if error.kind() == ErrorKind::NotADirectory => EntryKind::File,
            Err(error) => return Err(target.cannot("search", &error)),
        };
        let folders_above: Vec<&Path> = target.path.ancestors().skip(1).collect();
        let mut rules = Rules::new();
        for folder in folders_above.into_iter().rev() {
            if let Some(own) = rules_of(fs, folder).await {
                rules.push(own);
            }
        }
        let start = Unvisited { path: target.path.clone(), kind, rules: Arc::new(rules) };
        Ok(Walk { call, fs, stack: vec![start] })
    }

    /// The next file, in order of name.
    pub(crate) async fn next(&mut self) -> Option<PathBuf> {
        while let Some(entry) = self.stack.pop() {
            // A file system may never yield, and a cancel must still get through.
            tokio::task::coop::consume_budget().await;
            if entry.kind == EntryKind::Folder {
                self.enter(entry).await;
            } else if self.is_readable_file(&entry).await {
                return Some(entry.path);
            }
        }
        None
    }

    async fn is_readable_file(&self, entry: &Unvisited) -> bool {
        let Some(resolved) = self.resolve_file(entry).await else {
            return false;
        };
        // An `Ask` passes: it was settled for the search as a whole.
        let verdict = self.call.verdict(&Intent::Read(resolved)).await;
        !matches!(verdict, Verdict::Deny(_))
    }

    /// The file that an entry is or links to. Guards judge a link by that.
    async fn resolve_file(&self, entry: &Unvisited) -> Option<PathBuf> {
        match entry.kind {
            EntryKind::File => Some(entry.path.clone()),
            EntryKind::Link => {
                // A link to a folder is not followed, since it could lead in a circle.
                let is_folder = self.fs.list(&entry.path).await.is_ok();
                if is_folder { None } else { self.fs.resolve(&entry.path).await.ok() }
            }
            _ => None,
        }
    }

    async fn enter(&mut self, folder: Unvisited) {
        // A folder that cannot be listed is skipped, and the search goes on.
        let entries = self.fs.list(&folder.path).await.unwrap_or_default();
        let mut rules = folder.rules;
        let may_have_rules =
            entries.iter().any(|entry| entry.name == ".gitignore" || entry.name == ".git");
        if may_have_rules && let Some(own) = rules_of(self.fs, &folder.path).await {
            Arc::make_mut(&mut rules).push(own);
        }
        for entry in entries.into_iter().rev() {
            let path = folder.path.join(&entry.name);
            if entry.name != ".git" && !is_ignored(&rules, &path, entry.kind) {
                self.stack.push(Unvisited { path, kind: entry.kind, rules: rules.clone() });
            }
        }
    }
}

/// The innermost folder with a rule for the path decides.
fn is_ignored(rules: &Rules, path: &Path, kind: EntryKind) -> bool {
    for own in rules.iter().rev() {
        let matched = own.matched(path, kind == EntryKind::Folder);
        if !matched.is_none() {
            return matched.is_ignore();
        }
    }
    false
}

/// The rules that `folder` itself adds, if any.
async fn rules_of(fs: &dyn FileSystem, folder: &Path) -> Option<Arc<Gitignore>> {
    let mut builder = GitignoreBuilder::new(folder);
    for name in IGNORE_FILES {
        let Ok(bytes) = fs.read(&folder.join(name)).await else {
            continue;
        };
        let Some(file) = Text::decode(&bytes) else {
            continue;
        };
        for line in file.lines() {
            // As in git, a line that is no pattern matches nothing.
            _ = builder.add_line(None, line);
        }
    }
    let rules = builder.build().ok()?;
    if rules.is_empty() { None } else { Some(Arc::new(rules)) }
}
