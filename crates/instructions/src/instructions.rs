//! Finding the files of instructions, and making sections of the prompt from them.

use crate::file::{AGENTS, CLAUDE, InstructionFile, resolve};
use crate::project::project_folders;
use crate::text::TextError;
use minidsh_agent_api::message::Release;
use minidsh_context::{Context, Plugin};
use minidsh_prompt_api::{PromptContext, Section};
use std::path::{Path, PathBuf};

/// After the agent's own sections, whose order is 0.
const SECTION_ORDER: i32 = 1;
const USERS_SECTION: &str = "users-agents-md";
const CLAUDE_SECTION: &str = "claude-md";

/// The instructions of a project. Mounting them adds them to the system prompt.
#[derive(Debug, Clone)]
pub struct Instructions {
    workspace: PathBuf,
    /// Each file's text under its heading, the outermost first.
    passages: Vec<String>,
    claude_passages: Vec<String>,
    users_passage: Option<String>,
    files: Vec<PathBuf>,
    skipped: Vec<PathBuf>,
}

impl Instructions {
    /// The name of the prompt's section that has the project's `AGENTS.md` files, and nothing else.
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
        let mut instructions = Instructions {
            workspace: resolve(workspace.as_ref())?,
            passages: Vec::new(),
            claude_passages: Vec::new(),
            users_passage: None,
            files: Vec::new(),
            skipped: Vec::new(),
        };
        instructions.passages = instructions.read_files(AGENTS)?;
        Ok(instructions)
    }

    /// Also reads `CLAUDE.md`, in each of those folders that has no `AGENTS.md`.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn with_claude_md(mut self) -> Result<Self, TextError> {
        self.claude_passages = self.read_files(CLAUDE)?;
        Ok(self)
    }

    /// Also reads the user's own `AGENTS.md` in `folder`, if there is one, and puts it first.
    ///
    /// It is no part of the project, so a replay takes it from the recording.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is too large or is not text.
    pub fn with_users_file_in(mut self, folder: &Path) -> Result<Self, TextError> {
        if let Some(file) = InstructionFile::in_folder(folder) {
            self.users_passage = file.under("The user's own instructions, for all projects:")?;
            self.files.insert(0, file.path);
        }
        Ok(self)
    }

    /// The files that were read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The files that were not read because they lead out of the repository. Tell the user.
    pub fn skipped(&self) -> &[PathBuf] {
        &self.skipped
    }

    fn read_files(&mut self, kind: &str) -> Result<Vec<String>, TextError> {
        let folders = project_folders(&self.workspace);
        let root = folders.last().copied().unwrap_or(&self.workspace);
        let files = folders.into_iter().rev().filter_map(InstructionFile::in_folder);

        let mut passages = Vec::new();
        for file in files.filter(|file| file.kind == kind) {
            if file.leads_out_of(root)? {
                self.skipped.push(file.path);
            } else if let Some(passage) = file.passage(root)? {
                passages.push(passage);
                self.files.push(file.path);
            }
        }
        Ok(passages)
    }
}

impl Plugin for Instructions {
    fn mount(self, ctx: &Context) {
        let section = |text: String| Section::new(text).with_order(SECTION_ORDER);
        let users = section(self.users_passage.unwrap_or_default());
        ctx.add_section(USERS_SECTION, users.built_in_since(Release::SECOND));
        ctx.add_section(Self::SECTION, section(self.passages.join("\n\n")));
        let claude = section(self.claude_passages.join("\n\n"));
        ctx.add_section(CLAUDE_SECTION, claude.read_since(Release::SECOND));
    }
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
    fn claude_md_counts_only_if_asked_for_and_where_there_is_no_agents_md() {
        let files = ["repo/CLAUDE.md", "repo/a/AGENTS.md", "repo/a/CLAUDE.md", "home/AGENTS.md"];
        let folder = folder_with(&files.map(|file| (file, "Text.")));
        let top = folder.path().canonicalize().unwrap();

        let plain = Instructions::read(top.join("repo/a")).unwrap();
        assert_eq!(plain.files(), [top.join(files[1])]);
        let all = plain.with_claude_md().unwrap().with_users_file_in(&top.join("home")).unwrap();
        assert_eq!(all.files(), [files[3], files[1], files[0]].map(|file| top.join(file)));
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
