//! The files under a folder that git would not ignore and that the guards let the model read.

use crate::{Target, text::Text};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use minidsh_fs_api::EntryKind;
use minidsh_tools_api::{BoxError, Call, Intent, Verdict};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The ignore files in force, the outermost first.
type Rules = Vec<Arc<Gitignore>>;

pub(crate) struct Walk<'a> {
    call: &'a Call,
    target: &'a Target,
    /// The next entry is the last.
    pending: Vec<(PathBuf, EntryKind, Arc<Rules>)>,
}

impl<'a> Walk<'a> {
    pub(crate) async fn new(call: &'a Call, target: &'a Target) -> Result<Self, BoxError> {
        let kind = match target.fs.list(&target.path).await {
            Ok(_) => EntryKind::Folder,
            Err(error) if error.kind() == ErrorKind::NotADirectory => EntryKind::File,
            Err(error) => return Err(target.failed("search", &error)),
        };
        let (mut walk, mut rules) = (Walk { call, target, pending: Vec::new() }, Rules::new());
        for above in Vec::from_iter(target.path.ancestors().skip(1)).into_iter().rev() {
            rules.extend(walk.rules_in(above).await);
        }
        walk.pending.push((target.path.clone(), kind, rules.into()));
        Ok(walk)
    }

    /// The next file, in order of name. Links to folders are not followed.
    pub(crate) async fn next(&mut self) -> Option<PathBuf> {
        let fs = &self.target.fs;
        while let Some((path, kind, rules)) = self.pending.pop() {
            tokio::task::coop::consume_budget().await;
            let resolved = match kind {
                EntryKind::Folder => {
                    self.enter(&path, &rules).await;
                    continue;
                }
                EntryKind::File => Some(path.clone()),
                EntryKind::Link if fs.list(&path).await.is_err() => fs.resolve(&path).await.ok(),
                _ => None,
            };
            if let Some(resolved) = resolved
                && !matches!(self.call.verdict(&Intent::Read(resolved)).await, Verdict::Deny(_))
            {
                return Some(path);
            }
        }
        None
    }

    async fn enter(&mut self, folder: &Path, above: &Arc<Rules>) {
        let entries = self.target.fs.list(folder).await.unwrap_or_default();
        let mut rules = above.clone();
        if entries.iter().any(|entry| entry.name == ".gitignore" || entry.name == ".git") {
            Arc::make_mut(&mut rules).extend(self.rules_in(folder).await);
        }
        for entry in entries.into_iter().rev().filter(|entry| entry.name != ".git") {
            let path = folder.join(&entry.name);
            let mut verdicts = rules
                .iter()
                .rev()
                .map(|rules| rules.matched(&path, entry.kind == EntryKind::Folder));
            if !verdicts
                .find(|verdict| !verdict.is_none())
                .is_some_and(|verdict| verdict.is_ignore())
            {
                self.pending.push((path, entry.kind, rules.clone()));
            }
        }
    }

    async fn rules_in(&self, folder: &Path) -> Option<Arc<Gitignore>> {
        let mut rules = GitignoreBuilder::new(folder);
        for file in [".git/info/exclude", ".gitignore"] {
            let bytes = self.target.fs.read(&folder.join(file)).await.unwrap_or_default();
            // As in git, a line that is no pattern matches nothing.
            Text::decode(&bytes)
                .iter()
                .flat_map(Text::lines)
                .for_each(|line| _ = rules.add_line(None, line));
        }
        rules.build().ok().filter(|rules| !rules.is_empty()).map(Arc::new)
    }
}
