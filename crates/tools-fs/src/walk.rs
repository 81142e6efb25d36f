//! The files under a folder that git would not ignore and that the guards let the model read.

use crate::guidance;
use crate::target::Target;
use crate::text::Text;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use minidsh_fs_api::{EntryKind, FileSystem};
use minidsh_tools_api::{BoxError, Call, FileFilter};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A folder's files of ignore rules. The rules of the later one win.
const IGNORE_FILES: [&str; 2] = [".git/info/exclude", ".gitignore"];

/// How many of the files and folders that could not be read are named.
const MAX_NAMED_FAILURES: usize = 10;
/// Likewise of those that are skipped for one reason.
const MAX_NAMED_SKIPS: usize = 3;

/// The ignore rules in force, those of the outermost folder first.
type Rules = Vec<Arc<Gitignore>>;

/// A walk over the [`FileSystem`], which the walker of the `ignore` crate cannot do.
pub(crate) struct Walk<'a> {
    target: &'a Target,
    fs: &'a dyn FileSystem,
    filter: FileFilter<'a>,
    /// A line for each of the first few things that could not be read.
    failures: Vec<String>,
    failure_count: usize,
    /// Whether the model is told of the three below.
    tells_of_skips: bool,
    ignored: Skipped,
    binary: Skipped,
    /// Only counted, since a name may be what a guard keeps back.
    guarded_count: usize,
    /// The entry to visit next is the last.
    stack: Vec<Unvisited>,
}

#[derive(Default)]
struct Skipped {
    first_names: Vec<String>,
    count: usize,
}

impl Skipped {
    fn add(&mut self, name: String) {
        self.count += 1;
        if self.first_names.len() < MAX_NAMED_SKIPS {
            self.first_names.push(name);
        }
    }

    /// For an ignored file, whose name could be taken for a result. A folder is where to look next.
    fn add_unnamed(&mut self) {
        self.count += 1;
    }

    /// Such as `ignored by git: target, dist and 2 more`.
    fn describe(&self, why: &str) -> Option<String> {
        let names = self.first_names.join(", ");
        match self.count - self.first_names.len() {
            _ if self.count == 0 => None,
            0 => Some(format!("{why}: {names}")),
            count if names.is_empty() => Some(format!("{why}: {count}")),
            more => Some(format!("{why}: {names} and {more} more")),
        }
    }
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
        let filter = call.file_filter(&target.path).await;
        Ok(Walk {
            target,
            fs,
            filter,
            failures: Vec::new(),
            failure_count: 0,
            tells_of_skips: guidance::is_wanted(call),
            ignored: Skipped::default(),
            binary: Skipped::default(),
            guarded_count: 0,
            stack: vec![start],
        })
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
            } else if entry.kind == EntryKind::File {
                self.guarded_count += 1;
            }
        }
        None
    }

    /// Notes that what is at `path` could not be searched.
    pub(crate) fn note_failure(&mut self, path: &Path, error: &io::Error) {
        self.failure_count += 1;
        if self.failures.len() < MAX_NAMED_FAILURES {
            let name = self.target.name_of(path);
            self.failures.push(format!("\n[{name} was not searched: {error}]"));
        }
    }

    pub(crate) fn note_binary(&mut self, path: &Path) {
        self.binary.add(self.target.name_of(path));
    }

    /// What follows the results, so that no one takes a part of the search for all of it.
    pub(crate) fn remarks(&self) -> String {
        let mut remarks = self.failures.concat();
        let unnamed = self.failure_count - self.failures.len();
        if unnamed > 0 {
            remarks += &format!("\n[Nor were {unnamed} more.]");
        }
        let mut skips =
            Vec::from_iter(self.ignored.describe("ignored by git, unless given as `path`"));
        skips.extend(self.binary.describe("binary"));
        if self.guarded_count > 0 {
            skips.push(format!("not allowed: {}", self.guarded_count));
        }
        if self.tells_of_skips && !skips.is_empty() {
            remarks += &format!("\n[Not searched ({}).]", skips.join("; "));
        }
        remarks
    }

    async fn is_readable_file(&self, entry: &Unvisited) -> bool {
        match entry.kind {
            EntryKind::File => self.filter.admits(&entry.path).await,
            EntryKind::Link => {
                // A link to a folder is not followed, since it could lead in a circle.
                if self.fs.list(&entry.path).await.is_ok() {
                    return false;
                }
                let Ok(resolved) = self.fs.resolve(&entry.path).await else { return false };
                self.filter.admits(&entry.path).await && self.filter.admits(&resolved).await
            }
            _ => false,
        }
    }

    async fn enter(&mut self, folder: Unvisited) {
        let entries = match self.fs.list(&folder.path).await {
            Ok(entries) => entries,
            Err(error) => return self.note_failure(&folder.path, &error),
        };
        let mut rules = folder.rules;
        let may_have_rules =
            entries.iter().any(|entry| entry.name == ".gitignore" || entry.name == ".git");
        if may_have_rules && let Some(own) = rules_of(self.fs, &folder.path).await {
            Arc::make_mut(&mut rules).push(own);
        }
        let mut found = Vec::new();
        for entry in entries.into_iter().filter(|entry| entry.name != ".git") {
            let path = folder.path.join(&entry.name);
            if !is_ignored(&rules, &path, entry.kind) {
                found.push(Unvisited { path, kind: entry.kind, rules: rules.clone() });
            } else if self.tells_of_skips && self.filter.admits(&path).await {
                match entry.kind {
                    EntryKind::File | EntryKind::Link => self.ignored.add_unnamed(),
                    _ => self.ignored.add(self.target.name_of(&path)),
                }
            }
        }
        self.stack.extend(found.into_iter().rev());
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
