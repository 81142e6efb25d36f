//! Completing `/commands` and `@paths`.

use crate::attachments::resolve;
use crate::menu::List;
use minidsh_agent_api::front_end::{FrontEndContext, MenuItem};
use minidsh_context::Context;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

const MAX_OFFERS: usize = 100;
/// In a larger workspace, the other files are found only folder by folder.
const MAX_INDEXED_FILES: usize = 100_000;

/// What the word at the cursor could become. An item's `line` is what takes the word's place.
pub(crate) struct Completion {
    workspace: PathBuf,
    /// The word that `offers` are for.
    word: String,
    pub(crate) offers: Option<List>,
    /// The workspace's files. They are listed anew for each `@`, in the background.
    index: Option<Arc<OnceLock<Vec<String>>>>,
    lacked_index: bool,
}

impl Completion {
    pub(crate) fn new(workspace: PathBuf) -> Completion {
        Completion {
            workspace,
            word: String::new(),
            offers: None,
            index: None,
            lacked_index: false,
        }
    }

    /// Whether there will be more to offer for the same word.
    pub(crate) fn is_waiting(&self) -> bool {
        self.lacked_index
    }

    /// Offers nothing until the word has changed.
    pub(crate) fn dismiss(&mut self, word: &str) {
        word.clone_into(&mut self.word);
        self.offers = None;
        self.lacked_index = false;
    }

    pub(crate) fn update(&mut self, ctx: &Context, word: &str, is_first_word: bool) {
        let has_index = self.index.as_ref().is_some_and(|index| index.get().is_some());
        if word == self.word && !(self.lacked_index && has_index) {
            return;
        }
        self.dismiss(word);
        let mut items = Vec::new();
        if let Some(typed) = word.strip_prefix('@') {
            items = self.paths(typed);
        } else {
            self.index = None;
            if let Some(typed) = word.strip_prefix('/').filter(|_| is_first_word) {
                items = commands(ctx, &typed.to_lowercase());
            }
        }
        if !items.is_empty() {
            self.offers = Some(List::new(items));
        }
    }

    /// What is in the folder that is typed so far, and then the workspace's files that have the text anywhere.
    fn paths(&mut self, typed: &str) -> Vec<MenuItem> {
        let mut found = entries_beginning(typed, &self.workspace);
        let index = self.index.get_or_insert_with(|| index_in_background(self.workspace.clone()));
        self.lacked_index = index.get().is_none();

        if !typed.is_empty() && !typed.ends_with('/') {
            let typed = typed.to_lowercase();
            let all = index.get().into_iter().flatten();
            let mut others: Vec<&String> = all
                .filter(|path| path.to_lowercase().contains(&typed) && !found.contains(path))
                .collect();
            others.sort_by_key(|path| path.len());
            let others: Vec<String> = others.into_iter().take(MAX_OFFERS).cloned().collect();
            found.extend(others);
        }
        found.iter().map(|path| MenuItem::new(path, "", as_typed(path))).collect()
    }
}

/// The command of that very name, then those that begin so, then those that have it anywhere.
fn commands(ctx: &Context, typed: &str) -> Vec<MenuItem> {
    let mut commands = ctx.commands();
    commands.retain(|command| command.name().contains(typed));
    commands.sort_by_key(|command| (command.name() != typed, !command.name().starts_with(typed)));
    let mut items = Vec::new();
    for command in commands {
        let name = format!("/{}", command.name());
        items.push(MenuItem::new(&name, command.summary(), format!("{name} ")));
    }
    items
}

fn entries_beginning(typed: &str, workspace: &Path) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let start = start.to_lowercase();
    let mut found = Vec::new();
    for entry in fs::read_dir(resolve(folder, workspace)).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_hidden = name.starts_with('.') && start.is_empty();
        if name.to_lowercase().starts_with(&start) && !is_hidden && found.len() < MAX_OFFERS {
            let slash = if entry.path().is_dir() { "/" } else { "" };
            found.push(format!("{folder}{name}{slash}"));
        }
    }
    found.sort();
    found
}

/// A folder is left open for more, and a file is ended with a space.
fn as_typed(path: &str) -> String {
    if path.contains(' ') {
        format!("@\"{path}\" ")
    } else if path.ends_with('/') {
        format!("@{path}")
    } else {
        format!("@{path} ")
    }
}

fn index_in_background(workspace: PathBuf) -> Arc<OnceLock<Vec<String>>> {
    let index = Arc::new(OnceLock::new());
    let filled = index.clone();
    // Not one of the runtime's threads, for which the program's exit would wait.
    std::thread::spawn(move || {
        let mut files = Vec::new();
        for entry in ignore::Walk::new(&workspace).flatten().take(MAX_INDEXED_FILES) {
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && let Ok(path) = entry.path().strip_prefix(&workspace)
            {
                files.push(path.to_string_lossy().into_owned());
            }
        }
        filled.get_or_init(|| files);
    });
    index
}
