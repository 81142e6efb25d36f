//! Finding the `AGENTS.md` files, and making a section of the prompt from them.

use crate::project::project_folders;
use crate::text::{self, TextError};
use minidsh_context::{Context, Plugin};
use minidsh_prompt_api::{PromptContext, Section};
use std::path::{Path, PathBuf};

/// What the model is told that a file is called, whatever its spelling on the disk.
const FILE_NAME: &str = "AGENTS.md";
/// The first of these that a folder has is read.
const SPELLINGS: [&str; 3] = [FILE_NAME, "agents.md", "Agents.md"];
/// After the agent's own sections, whose order is 0.
const SECTION_ORDER: i32 = 1;

/// The instructions of a project. Mounting them adds them to the system prompt.
#[derive(Debug, Clone)]
pub struct Instructions {
    /// Each file's text under its heading, the outermost first.
    passages: Vec<String>,
    skipped: Vec<PathBuf>,
}

impl Instructions {
    /// The name of the prompt's section. It holds the project's text and no other section does.
    pub const SECTION: &'static str = "agents-md";

    /// Reads each `AGENTS.md` in the [folders of the project](project_folders) of `workspace`.
    ///
    /// A blank file is left out. So is a link that leads out of the repository, which
    /// [`skipped`](Self::skipped) then names.
    ///
    /// # Errors
    ///
    /// If `workspace` does not exist, or a file cannot be read, is too large or is not text.
    pub fn read(workspace: impl AsRef<Path>) -> Result<Self, TextError> {
        let workspace = resolve(workspace.as_ref())?;
        let folders = project_folders(&workspace);
        let root = folders.last().copied().unwrap_or(&workspace);

        let mut instructions = Instructions { passages: Vec::new(), skipped: Vec::new() };
        for folder in folders.into_iter().rev() {
            instructions.read_folder(folder, root)?;
        }
        Ok(instructions)
    }

    /// The files that were not read because they lead out of the repository. Tell the user.
    pub fn skipped(&self) -> &[PathBuf] {
        &self.skipped
    }

    fn read_folder(&mut self, folder: &Path, root: &Path) -> Result<(), TextError> {
        let mut candidates = SPELLINGS.iter().map(|name| folder.join(name));
        let Some(file) = candidates.find(|file| file.is_file()) else {
            return Ok(());
        };
        // A link in a cloned repository could otherwise send any file of the user's to the model.
        if !resolve(&file)?.starts_with(root) {
            self.skipped.push(file);
            return Ok(());
        }

        let content = text::read_file(&file)?.unwrap_or_default();
        let content = content.trim();
        if !content.is_empty() {
            let name = folder.strip_prefix(root).unwrap_or(folder).join(FILE_NAME);
            let heading = format!("The project's instructions in {}:", name.display());
            self.passages.push(format!("{heading}\n\n{content}"));
        }
        Ok(())
    }
}

impl Plugin for Instructions {
    fn mount(self, ctx: &Context) {
        let section = Section::new(self.passages.join("\n\n")).with_order(SECTION_ORDER);
        ctx.add_section(Self::SECTION, section);
    }
}

fn resolve(path: &Path) -> Result<PathBuf, TextError> {
    path.canonicalize().map_err(|cause| TextError::unreadable(path.display(), cause))
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_context::Scope;
    use std::fs;
    use tempfile::TempDir;

    /// A folder that has a repository `repo`, and these files.
    fn folder_with(files: &[(&str, &str)]) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("repo/.git")).unwrap();
        for (path, content) in files {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        folder
    }

    fn section_of(instructions: Instructions) -> Section {
        let ctx = Scope::new();
        ctx.mount(instructions).unwrap();
        Section::clone(&ctx.named(Instructions::SECTION).unwrap())
    }

    #[track_caller]
    fn check(files: &[(&str, &str)], workspace: &str, expected: &str) {
        let folder = folder_with(files);
        let instructions = Instructions::read(folder.path().join(workspace)).unwrap();
        assert_eq!(section_of(instructions), Section::new(expected).with_order(1));
    }

    #[test]
    fn files_are_given_from_the_root_down_to_the_workspace() {
        check(
            &[
                ("AGENTS.md", "Above the repository."),
                ("repo/AGENTS.md", "\nRoot.\n"),
                ("repo/a/b/AGENTS.md", "Workspace."),
                ("repo/a/b/c/AGENTS.md", "Below the workspace."),
                ("repo/other/AGENTS.md", "Beside it."),
            ],
            "repo/a/b",
            "The project's instructions in AGENTS.md:\n\nRoot.\n\n\
             The project's instructions in a/b/AGENTS.md:\n\nWorkspace.",
        );
    }

    #[test]
    fn another_spelling_is_shown_as_the_usual_one() {
        let expected = "The project's instructions in AGENTS.md:\n\nLower case.";
        check(&[("repo/agents.md", "Lower case.")], "repo", expected);
    }

    #[test]
    fn a_blank_file_adds_nothing() {
        check(&[("repo/AGENTS.md", " \n\n")], "repo", "");
    }

    #[test]
    fn the_workspace_need_not_be_resolved() {
        let expected = "The project's instructions in a/AGENTS.md:\n\nHere.";
        check(&[("repo/a/AGENTS.md", "Here.")], "repo/a/../a", expected);
    }

    #[test]
    #[cfg(unix)]
    fn a_link_is_followed_only_inside_the_repository() {
        let folder = folder_with(&[("private", "Not for the model."), ("repo/a/notes", "Notes.")]);
        let repo = folder.path().canonicalize().unwrap().join("repo");
        std::os::unix::fs::symlink("../private", repo.join("AGENTS.md")).unwrap();
        std::os::unix::fs::symlink("notes", repo.join("a/AGENTS.md")).unwrap();

        let instructions = Instructions::read(repo.join("a")).unwrap();
        assert_eq!(instructions.skipped(), [repo.join("AGENTS.md")]);
        let expected = "The project's instructions in a/AGENTS.md:\n\nNotes.";
        assert_eq!(section_of(instructions).text, expected);
    }

    #[test]
    fn a_file_that_is_not_text_is_an_error() {
        let folder = folder_with(&[("repo/AGENTS.md", "a\0b")]);
        let error = Instructions::read(folder.path().join("repo")).unwrap_err();
        assert!(error.to_string().contains("AGENTS.md is not UTF-8"), "{error}");
    }
}
