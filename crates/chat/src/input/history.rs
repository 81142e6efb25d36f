//! What the user has sent before, here and in earlier chats.
//!
//! The file has an entry on each line, with `\n` for a line end and `\\` for a backslash.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The first line of the file.
const HEADER: &str = "#V2\n";
const MAX_ENTRIES: usize = 1000;
/// A longer message is not saved, so that the file stays quick to read.
const MAX_SAVED_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(crate) struct History {
    file: Option<PathBuf>,
    /// The latest last.
    entries: Vec<String>,
    /// How many entries back the input box is, and what it held before it went there.
    steps_back: usize,
    draft: String,
}

impl History {
    pub(crate) fn load(file: Option<PathBuf>) -> History {
        // The first chat has none.
        let saved = file.as_ref().and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let saved = String::from_utf8_lossy(&saved);
        let latest =
            saved.lines().rev().filter(|line| *line != HEADER.trim_end()).take(MAX_ENTRIES);
        let mut entries: Vec<String> = latest.map(unescape).collect();
        entries.reverse();
        History { file, entries, ..History::default() }
    }

    pub(crate) fn add(&mut self, entry: &str) {
        self.steps_back = 0;
        if self.entries.last().is_some_and(|last| last == entry) {
            return;
        }
        self.entries.push(entry.to_owned());
        if let Some(file) = self.file.as_ref().filter(|_| entry.len() <= MAX_SAVED_BYTES) {
            // A chat is still of use where its history cannot be saved.
            _ = append(file, entry);
        }
    }

    /// Keeps `draft` for this chat alone.
    pub(crate) fn keep_unsent(&mut self, draft: &str) {
        self.steps_back = 0;
        self.entries.push(draft.to_owned());
    }

    /// The entry before the one that the box shows, which holds `shown`.
    pub(crate) fn earlier(&mut self, shown: String) -> Option<&str> {
        let place = self.entries.len().checked_sub(self.steps_back + 1)?;
        if self.steps_back == 0 {
            self.draft = shown;
        }
        self.steps_back += 1;
        Some(&self.entries[place])
    }

    /// The entry after the one that the box shows, and after the last the user's draft.
    pub(crate) fn later(&mut self) -> Option<&str> {
        self.steps_back = self.steps_back.checked_sub(1)?;
        Some(self.entries.get(self.entries.len() - self.steps_back).unwrap_or(&self.draft))
    }

    pub(crate) fn latest_first(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().rev()
    }
}

fn append(file: &Path, entry: &str) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.create(true).append(true).open(file)?;
    let header = if file.metadata()?.len() == 0 { HEADER } else { "" };
    let line = entry.replace('\\', r"\\").replace('\n', r"\n");
    // One write, so that two chats do not mix their lines.
    file.write_all(format!("{header}{line}\n").as_bytes())
}

fn unescape(line: &str) -> String {
    let between_backslashes: Vec<String> =
        line.split(r"\\").map(|part| part.replace(r"\n", "\n")).collect();
    between_backslashes.join("\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_come_back_in_a_later_chat_and_the_draft_after_them() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("history");
        fs::write(&file, "#V2\nof the\\nfirst release\n").unwrap();
        History::load(Some(file.clone())).add("C:\\new\n\\\n");

        let mut history = History::load(Some(file));
        assert_eq!(history.earlier("draft".into()), Some("C:\\new\n\\\n"));
        assert_eq!(history.earlier(String::new()), Some("of the\nfirst release"));
        assert_eq!(history.earlier(String::new()), None);
        history.later();
        assert_eq!(history.later(), Some("draft"));
        assert_eq!(history.later(), None);
    }
}
