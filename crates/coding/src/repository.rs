//! The folders outside a workspace in which git keeps that workspace's history.

use std::fs;
use std::path::{Path, PathBuf};

/// What a commit in `workspace` writes to, if that is a subfolder of a repository, a linked worktree
/// or a submodule. The repository's main folder comes first.
pub(crate) fn outer_git_folders(workspace: &Path) -> Vec<PathBuf> {
    let Some(top) = workspace.ancestors().find(|folder| folder.join(".git").exists()) else {
        return Vec::new();
    };
    // A home that is a repository of dotfiles is not the project of every folder in it.
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    if home.as_deref() == Some(top) {
        return Vec::new();
    }
    let git = top.join(".git");
    let folders = if git.is_symlink() {
        None
    } else if git.is_dir() {
        Some(vec![git])
    } else {
        linked_folders(top, &git)
    };
    let mut folders = folders.unwrap_or_default();
    folders.retain(|folder| !folder.starts_with(workspace));
    folders
}

/// A command could have written the file `link`, so the folder that it names must own it in turn.
fn linked_folders(top: &Path, link: &Path) -> Option<Vec<PathBuf>> {
    let link_text = fs::read_to_string(link).ok()?;
    let target = link_text.strip_prefix("gitdir:")?.trim();
    let own = top.join(target).canonicalize().ok()?;
    let is_submodule =
        top.ancestors().skip(1).any(|outer| own.starts_with(outer.join(".git/modules")));
    if is_submodule {
        return Some(vec![own]);
    }
    // A worktree's folder is `worktrees/NAME` in the main one, and names the worktree's link.
    let backlink_text = fs::read_to_string(own.join("gitdir")).ok()?;
    let backlink = own.join(backlink_text.trim()).canonicalize().ok()?;
    let main = own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?;
    let is_owned = backlink == link && main.join("objects").is_dir() && !own.starts_with(top);
    if is_owned { Some(vec![main.to_owned(), own]) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_counts_only_if_the_repository_links_back() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let own = root.join("main/.git/worktrees/side");
        for folder in [
            &own,
            &root.join("main/.git/objects"),
            &root.join("main/web"),
            &root.join("side"),
            &root.join("other"),
        ] {
            fs::create_dir_all(folder).unwrap();
        }
        fs::write(own.join("gitdir"), root.join("side/.git").to_str().unwrap()).unwrap();
        for worktree in ["side", "other"] {
            fs::write(root.join(worktree).join(".git"), format!("gitdir: {}\n", own.display()))
                .unwrap();
        }

        let main = root.join("main/.git");
        assert_eq!(outer_git_folders(&root.join("main/web")), std::slice::from_ref(&main));
        assert_eq!(outer_git_folders(&root.join("side")), [main, own]);
        assert_eq!(outer_git_folders(&root.join("other")), [""; 0].map(PathBuf::from));
        assert_eq!(outer_git_folders(&root.join("main")), [""; 0].map(PathBuf::from));
    }
}
