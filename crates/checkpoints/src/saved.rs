//! Checkpoints on the disk: a folder for each session, and in it a file for each hash.

use crate::change::hash_of;
use minidsh_session_api::SessionId;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub(crate) const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_SESSION_BYTES: u64 = 1 << 30;

/// The checkpoint that is being written. A session writes one at a time.
const TEMPORARY: &str = "unfinished.new";

/// The checkpoints of one session. Every method blocks.
pub(crate) struct SavedFiles {
    folder: PathBuf,
    /// The size of the folder. It is counted at the first save, which most sessions never reach.
    used_bytes: Mutex<Option<u64>>,
}

impl SavedFiles {
    pub(crate) fn new(root: &Path, session: &SessionId) -> Self {
        SavedFiles { folder: root.join(session.as_str()), used_bytes: Mutex::new(None) }
    }

    /// Saves `bytes` and returns their hash. Past a limit it only returns the hash.
    pub(crate) fn save(&self, bytes: &[u8]) -> io::Result<String> {
        self.save_with(bytes, Self::write_durably)
    }

    /// Like [`save`](Self::save), for bytes that have been overwritten already. A sync would come
    /// too late to protect them, and a command may change thousands of files.
    pub(crate) fn save_unsynced(&self, bytes: &[u8]) -> io::Result<String> {
        self.save_with(bytes, |saved, file, bytes| {
            create_private_folder(&saved.folder)?;
            let temporary = saved.folder.join(TEMPORARY);
            fs::write(&temporary, bytes)?;
            fs::rename(&temporary, file)
        })
    }

    fn save_with(
        &self,
        bytes: &[u8],
        write: fn(&Self, &Path, &[u8]) -> io::Result<()>,
    ) -> io::Result<String> {
        let hash = hash_of(bytes);
        let file = self.folder.join(&hash);

        let mut used_bytes = self.used_bytes.lock().unwrap_or_else(PoisonError::into_inner);
        let used_bytes = used_bytes.get_or_insert_with(|| self.size_on_disk());
        let has_room = bytes.len() <= MAX_FILE_BYTES && *used_bytes < MAX_SESSION_BYTES;
        if has_room && !file.exists() {
            write(self, &file, bytes).map_err(|error| {
                let folder = self.folder.display();
                io::Error::other(format!(
                    "no checkpoint for a rewind can be saved in {folder}: {error}"
                ))
            })?;
            *used_bytes += bytes.len() as u64;
        }
        Ok(hash)
    }

    pub(crate) fn has(&self, hash: &str) -> bool {
        self.folder.join(hash).exists()
    }

    /// The bytes that have this hash, if they were saved and are undamaged.
    pub(crate) fn load(&self, hash: &str) -> Option<Vec<u8>> {
        // The hash comes from a log, and must not be able to name a file elsewhere.
        if !hash.chars().all(|c| c.is_ascii_hexdigit()) {
            return None;
        }
        let bytes = fs::read(self.folder.join(hash)).ok()?;
        if hash_of(&bytes) == hash { Some(bytes) } else { None }
    }

    /// Gives `other` each of these checkpoints. They never change, so a hard link is enough.
    pub(crate) fn link_into(&self, other: &SavedFiles) -> io::Result<()> {
        let entries = match fs::read_dir(&self.folder) {
            // A session that has changed no file has no folder.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            listed => listed?,
        };
        for entry in entries {
            let entry = entry?;
            // Both sessions would write their next checkpoint through this one file.
            if entry.file_name() == TEMPORARY {
                continue;
            }
            create_private_folder(&other.folder)?;
            fs::hard_link(entry.path(), other.folder.join(entry.file_name()))?;
        }
        Ok(())
    }

    /// Where the session's snapshots are while its agent is open. No session's id begins with a dot.
    pub(crate) fn snapshot_folder(&self) -> PathBuf {
        let session = self.folder.file_name().unwrap_or_default();
        self.folder.with_file_name(".snapshots").join(session)
    }

    pub(crate) fn delete(&self) -> io::Result<()> {
        unless_missing(fs::remove_dir_all(self.snapshot_folder()))?;
        unless_missing(fs::remove_dir_all(&self.folder))
    }

    /// Removes the checkpoint that a failure or a crash has left half written, if there is one.
    pub(crate) fn remove_unfinished(&self) -> io::Result<()> {
        unless_missing(fs::remove_file(self.folder.join(TEMPORARY)))
    }

    pub(crate) fn size_on_disk(&self) -> u64 {
        let Ok(entries) = fs::read_dir(&self.folder) else {
            return 0;
        };
        entries.flatten().filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
    }

    /// On return the whole file survives a crash, so the original may be overwritten.
    fn write_durably(&self, file: &Path, bytes: &[u8]) -> io::Result<()> {
        create_private_folder(&self.folder)?;
        let temporary = self.folder.join(TEMPORARY);
        let written = write_synced(&temporary, bytes).and_then(|()| fs::rename(&temporary, file));
        if let Err(error) = written {
            // A part of it would keep the disk full.
            self.remove_unfinished()?;
            return Err(error);
        }
        if cfg!(unix) {
            // The new name is durable only once its folder is synced.
            fs::File::open(&self.folder)?.sync_all()?;
        }
        Ok(())
    }
}

/// Only the user may enter it, since it holds copies of files that may be private.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn write_synced(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut writer = fs::File::create(file)?;
    writer.write_all(bytes)?;
    writer.sync_all()
}

pub(crate) fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn original_and_fork(root: &Path) -> [SavedFiles; 2] {
        ["original", "fork"].map(|id| SavedFiles::new(root, &id.parse().unwrap()))
    }

    #[test]
    fn a_half_written_checkpoint_is_not_shared_with_a_fork() {
        let root = tempfile::tempdir().unwrap();
        let [original, fork] = original_and_fork(root.path());
        original.save(b"shared").unwrap();
        fs::write(original.folder.join(TEMPORARY), "half").unwrap();
        original.link_into(&fork).unwrap();

        let hash = original.save_unsynced(b"the original's").unwrap();
        fork.save_unsynced(b"the fork's").unwrap();
        assert_eq!(original.load(&hash).unwrap(), b"the original's");
    }

    #[test]
    fn checkpoints_that_cannot_be_listed_fail_the_fork() {
        let root = tempfile::tempdir().unwrap();
        let [original, fork] = original_and_fork(root.path());
        fs::write(&original.folder, "no folder").unwrap();
        assert!(original.link_into(&fork).is_err());
    }
}
