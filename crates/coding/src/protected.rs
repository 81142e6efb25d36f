//! The files through which the agent could loosen its own guards.

use crate::home::{Home, create_private_folder};
use crate::repository::outer_git_folders;
use crate::settings::{PROJECT_FILE, Settings};
use crate::trusted_file::HOOKS_FILE;
use minidsh::permission::Mode;
use minidsh_instructions::project_folders;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Git runs what its settings and hooks name, whenever anyone uses it.
const GIT: &str = ".git";
/// `commondir` says where git finds the others.
const IN_GIT_FOLDER: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
/// Where projects usually keep what their hooks run.
const HOOKS_SCRIPTS: [&str; 3] = [".minidsh/hooks", ".claude/hooks", ".codex/hooks"];
const USERS_GIT_SETTINGS: [&str; 2] = [".gitconfig", ".config/git"];

#[derive(Clone)]
pub(crate) struct Protected {
    mode: Mode,
    /// Resolved. The workspace is the first.
    roots: Vec<PathBuf>,
    /// Found once, so that no command can move them.
    outer_git_folders: Vec<PathBuf>,
    home: Home,
    mcp_config: Option<PathBuf>,
}

impl Protected {
    pub(crate) fn new(home: &Home, settings: &Settings, workspace: &Path) -> Protected {
        let mut roots = vec![workspace.to_owned()];
        roots.extend(settings.add_root.iter().filter_map(|root| root.canonicalize().ok()));
        Protected {
            mode: settings.mode(),
            roots,
            outer_git_folders: if settings.mode() == Mode::ReadOnly {
                Vec::new()
            } else {
                outer_git_folders(workspace)
            },
            home: home.clone(),
            mcp_config: settings.mcp_config.clone(),
        }
    }

    pub(crate) fn workspace(&self) -> &Path {
        &self.roots[0]
    }

    pub(crate) fn added_roots(&self) -> &[PathBuf] {
        &self.roots[1..]
    }

    /// Those of the workspace's repository that lie outside it. Commands may write there, to commit.
    pub(crate) fn outer_git_folders(&self) -> &[PathBuf] {
        &self.outer_git_folders
    }

    /// What the file tools ask about: absolute paths, and names in any folder.
    pub(crate) fn for_file_tools(&self) -> Vec<PathBuf> {
        let mut paths = vec![GIT.into(), PROJECT_FILE.into()];
        paths.extend(self.home_paths());
        paths.extend(self.other_settings());
        paths
    }

    /// What the sandbox keeps read-only. Commands may write the rest of `.git`, so that they can commit.
    ///
    /// A sandbox can protect only what exists. So this makes what is missing of the home, and a
    /// repository's folder of hooks, but never a file in the project. It blocks.
    pub(crate) fn for_commands(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.home_paths();
        for path in &paths {
            self.make_if_in_reach(path)?;
        }
        // In every mode, since no mode has ever let a command change what lies outside.
        for folder in &self.outer_git_folders {
            add_git_paths(folder, &mut paths);
            paths.extend(IN_GIT_FOLDER.map(|name| folder.join(name)));
        }
        if self.mode == Mode::All {
            return Ok(paths);
        }
        if self.mode == Mode::Plan {
            paths.extend(self.roots.iter().chain(&self.outer_git_folders).cloned());
            return Ok(paths);
        }
        paths.extend(self.other_settings());
        paths.extend(self.workspace().ancestors().map(|folder| folder.join(PROJECT_FILE)));
        for root in &self.roots {
            let git = root.join(GIT);
            if git.is_file() {
                // In a linked worktree or a submodule, this says where the repository is.
                paths.push(git);
            } else {
                add_git_paths(&git, &mut paths);
            }
            // A worktree needs the main repository's own folder as a root.
            add_git_paths(root, &mut paths);
        }
        Ok(paths)
    }

    /// Each of the home's folders as a whole, unless the agent is meant to work in it.
    fn home_paths(&self) -> Vec<PathBuf> {
        let data = self.home.data_folder();
        let config_file = self.home.config_file();
        let mut paths = if self.holds_a_root(data) {
            self.home.stored_folders()
        } else {
            vec![data.to_owned()]
        };
        match config_file.parent() {
            Some(folder) if self.holds_a_root(folder) => paths.extend(self.home.settings_files()),
            Some(folder) if folder != data => paths.push(folder.to_owned()),
            _ => {}
        }
        paths
    }

    fn other_settings(&self) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.mcp_config.clone());
        for folder in project_folders(self.workspace()) {
            if folder.join(HOOKS_FILE).exists() {
                paths.push(folder.join(HOOKS_FILE));
                paths.extend(HOOKS_SCRIPTS.map(|name| folder.join(name)));
            }
        }
        if let Some(user) = env::home_dir() {
            paths.extend(USERS_GIT_SETTINGS.map(|name| user.join(name)));
        }
        paths
    }

    fn holds_a_root(&self, folder: &Path) -> bool {
        let Ok(folder) = folder.canonicalize() else { return false };
        self.writable_folders().any(|root| root.starts_with(&folder))
    }

    /// Makes a missing part of the home, if a command could otherwise make it.
    fn make_if_in_reach(&self, path: &Path) -> io::Result<()> {
        let Some(existing) = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok())
        else {
            return Ok(());
        };
        if path.exists() || !self.writable_folders().any(|root| existing.starts_with(root)) {
            return Ok(());
        }
        if self.home.settings_files().iter().any(|file| file == path) {
            return fs::OpenOptions::new().append(true).create(true).open(path).map(drop);
        }
        create_private_folder(path)
    }

    fn writable_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().cloned().chain(env::temp_dir().canonicalize())
    }
}

/// Adds the settings and hooks of the repository in `folder` and of its submodules, if there is one.
fn add_git_paths(folder: &Path, paths: &mut Vec<PathBuf>) {
    if !is_repository(folder) {
        return;
    }
    // If this fails, a command cannot make the folder either.
    _ = fs::create_dir(folder.join("hooks"));
    paths.extend(IN_GIT_FOLDER.map(|name| folder.join(name)));

    // A submodule's repository lies under its name, which may have slashes.
    let mut unvisited = vec![folder.join("modules")];
    while let Some(parent) = unvisited.pop() {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                continue;
            }
            if is_repository(&entry.path()) {
                add_git_paths(&entry.path(), paths);
            } else {
                unvisited.push(entry.path());
            }
        }
    }
}

fn is_repository(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}
