//! What a rewind did, for the user to read.

use std::fmt;
use std::path::PathBuf;

/// A finished rewind. It displays as a line for each file, and then one for the whole.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewound {
    /// The last turn that the conversation keeps; 0 for none.
    pub turn: u64,
    /// The files that were not as they had been at the end of that turn, in order of their paths.
    pub files: Vec<RewoundFile>,
    /// Whether [`Snapshots`](crate::Snapshots) are taken here, so that commands' changes are undone too.
    pub covers_commands: bool,
}

/// What a rewind did about one file. It displays as a line such as `restored src/main.rs`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RewoundFile {
    /// Relative to the workspace, or absolute if the file lies outside it.
    pub path: PathBuf,
    /// What became of it.
    pub outcome: FileOutcome,
    /// Whether it changed while a command ran. An edit of the user's at that time looks the same.
    pub during_command: bool,
}

/// What became of a file in a rewind.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileOutcome {
    /// It has its earlier bytes again.
    Restored,
    /// It did not exist then, and is gone.
    Removed,
    /// Something other than the agent has changed it since, and that work is kept.
    LeftAlone,
    /// It should have been taken back and could not be, for this reason.
    Failed(String),
}

impl Rewound {
    /// Whether a file could not be taken back. One that is left alone on purpose is no failure.
    pub fn has_failed(&self) -> bool {
        self.files.iter().any(|file| matches!(file.outcome, FileOutcome::Failed(_)))
    }
}

impl fmt::Display for Rewound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for file in &self.files {
            writeln!(f, "{file}")?;
        }
        let not_undone = if self.covers_commands {
            "Commits, ignored files and all outside the workspace stay as they are."
        } else {
            "What shell commands and MCP tools did is not undone."
        };
        write!(f, "Back at the end of turn {}. {not_undone}", self.turn)
    }
}

impl fmt::Display for RewoundFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.display();
        match &self.outcome {
            FileOutcome::Restored => write!(f, "restored {path}"),
            FileOutcome::Removed => write!(f, "removed {path}"),
            FileOutcome::LeftAlone => {
                write!(f, "left {path} alone: something other than the agent has changed it since")
            }
            FileOutcome::Failed(why) => write!(f, "left {path} alone: {why}"),
        }
    }
}
