//! Which folders belong to a project.

use std::path::Path;

/// The folders from `workspace` up to the root of its repository, the nearest first.
///
/// The root is the nearest folder that has a `.git`. Outside a repository there is only
/// `workspace`, since the folders above it may belong to anyone. `workspace` should be absolute.
pub fn project_folders(workspace: &Path) -> Vec<&Path> {
    let mut folders = Vec::new();
    for folder in workspace.ancestors() {
        folders.push(folder);
        if folder.join(".git").exists() {
            return folders;
        }
    }
    vec![workspace]
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn the_search_ends_at_the_nearest_repository() {
        let outer = tempfile::tempdir().unwrap();
        let inner = outer.path().join("inner");
        let workspace = inner.join("src");
        fs::create_dir(outer.path().join(".git")).unwrap();
        fs::create_dir_all(&workspace).unwrap();
        // In a submodule or a worktree, `.git` is a file.
        fs::write(inner.join(".git"), "gitdir: elsewhere").unwrap();

        assert_eq!(project_folders(&workspace), [&workspace, &inner]);
    }

    #[test]
    fn outside_a_repository_there_is_only_the_workspace() {
        let workspace = Path::new("/no/such/repository");
        assert_eq!(project_folders(workspace), [workspace]);
    }
}
