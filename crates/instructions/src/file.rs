//! One folder's file of instructions.

use crate::text::{self, TextError};
use std::path::{Path, PathBuf};

pub(crate) const AGENTS: &str = "AGENTS.md";
pub(crate) const CLAUDE: &str = "CLAUDE.md";

pub(crate) struct InstructionFile {
    pub(crate) path: PathBuf,
    /// What the model is told that it is called, whatever its spelling on the disk.
    pub(crate) kind: &'static str,
}

impl InstructionFile {
    /// The folder's `AGENTS.md`, or else its `CLAUDE.md`.
    pub(crate) fn in_folder(folder: &Path) -> Option<Self> {
        let spellings = [
            (AGENTS, AGENTS),
            ("agents.md", AGENTS),
            ("Agents.md", AGENTS),
            (CLAUDE, CLAUDE),
            ("claude.md", CLAUDE),
            ("Claude.md", CLAUDE),
        ];
        let mut files = spellings
            .into_iter()
            .map(|(name, kind)| InstructionFile { path: folder.join(name), kind });
        files.find(|file| file.path.is_file())
    }

    /// A link in a cloned repository could otherwise send any file of the user's to the model.
    pub(crate) fn leads_out_of(&self, root: &Path) -> Result<bool, TextError> {
        Ok(!resolve(&self.path)?.starts_with(root))
    }

    /// Its text under a heading that names it from `root`. None if it is blank.
    pub(crate) fn passage(&self, root: &Path) -> Result<Option<String>, TextError> {
        let name = self.path.strip_prefix(root).unwrap_or(&self.path).with_file_name(self.kind);
        self.under(&format!("The project's instructions in {}:", name.display()))
    }

    pub(crate) fn under(&self, heading: &str) -> Result<Option<String>, TextError> {
        let content = text::read_file(&self.path)?.unwrap_or_default();
        Ok(match content.trim() {
            "" => None,
            content => Some(format!("{heading}\n\n{content}")),
        })
    }
}

pub(crate) fn resolve(path: &Path) -> Result<PathBuf, TextError> {
    path.canonicalize().map_err(|cause| TextError::unreadable(path.display(), cause))
}
