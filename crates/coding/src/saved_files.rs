//! The checkpoints and outputs that the home keeps for a session.
//!
//! They go by the session's id, so a copy in another store shares them. They are freed with the last
//! copy. The home's own store can be looked at, and for any other a copy leaves a mark.

use crate::home::{Home, create_private_folder};
use crate::stores::{HOME_STORE, SCHEME_END};
use minidsh::session_api::SessionId;
use minidsh::session_jsonl::JsonlStore;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Clone)]
pub(crate) struct SavedFiles {
    home: Home,
    id: SessionId,
}

/// Every method blocks.
impl SavedFiles {
    pub(crate) fn of(home: &Home, id: &SessionId) -> Self {
        SavedFiles { home: home.clone(), id: id.clone() }
    }

    /// In bytes.
    pub(crate) fn size(&self) -> u64 {
        let outputs = fs::read_dir(self.outputs()).into_iter().flatten().flatten();
        let output_bytes: u64 =
            outputs.filter_map(|entry| Some(entry.metadata().ok()?.len())).sum();
        output_bytes + self.home.checkpoints().size(&self.id)
    }

    /// Notes that the session is in `store` too.
    pub(crate) fn note_copy_in(&self, store: &str) -> io::Result<()> {
        if store == HOME_STORE || self.size() == 0 {
            return Ok(());
        }
        create_private_folder(&self.marks())?;
        fs::write(self.mark_of(store), "")
    }

    /// For a session that `store` no longer has: frees the files, unless another store still has it.
    pub(crate) fn release(&self, store: &str) -> io::Result<()> {
        unless_missing(fs::remove_file(self.mark_of(store)))?;
        let is_in_home = JsonlStore::new(self.home.sessions()).path(&self.id).exists();
        let is_elsewhere = fs::read_dir(self.marks()).is_ok_and(|mut marks| marks.next().is_some());
        if is_in_home || is_elsewhere {
            return Ok(());
        }
        self.home.checkpoints().delete(&self.id)?;
        unless_missing(fs::remove_dir_all(self.outputs()))?;
        unless_missing(fs::remove_dir(self.marks()))
    }

    fn outputs(&self) -> PathBuf {
        self.home.outputs().join(self.id.as_str())
    }

    fn marks(&self) -> PathBuf {
        self.home.copy_marks().join(self.id.as_str())
    }

    fn mark_of(&self, store: &str) -> PathBuf {
        self.marks().join(hex::encode(Sha256::digest(place_of(store))))
    }
}

/// What stays the same however a store is named: a resolved folder, or a server and its database.
fn place_of(store: &str) -> String {
    let Some((_, url)) = store.split_once(SCHEME_END) else {
        let folder = Path::new(store);
        return folder.canonicalize().as_deref().unwrap_or(folder).display().to_string();
    };
    let without_options = url.split('?').next().unwrap_or_default();
    without_options.rsplit('@').next().unwrap_or_default().to_owned()
}

fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
