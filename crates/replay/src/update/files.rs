//! Making the new logs aside, and putting them in the place of the old.

use crate::Recording;
use futures_util::TryStreamExt;
use minidsh_session_api::{Listing, Record, SessionError, SessionId, Store};
use minidsh_session_jsonl::JsonlStore;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use tempfile::TempDir;

/// A folder beside the recording, so that a rename moves a file out of it in one step.
pub(super) struct Staging {
    store: JsonlStore,
    id: SessionId,
    _folder: TempDir,
}

impl Staging {
    /// Begins the session `id` there with the records `seed`.
    pub(super) async fn beside(
        path: &Path,
        id: &SessionId,
        seed: &[Record],
    ) -> Result<Self, SessionError> {
        let make_folder = || {
            fs::create_dir_all(folder_of(path))?;
            tempfile::Builder::new().prefix(".minidsh-update-").tempdir_in(folder_of(path))
        };
        let folder = make_folder().map_err(failed("write beside", path))?;
        let store = JsonlStore::new(folder.path());
        let batch = seed.iter().map(Record::encode).collect::<Result<Vec<_>, _>>()?;
        store.open(id).await?.append(1, &batch, true).await?;
        Ok(Staging { store, id: id.clone(), _folder: folder })
    }

    pub(super) fn store(&self) -> Arc<dyn Store> {
        Arc::new(self.store.clone())
    }

    /// The subagents' logs go first, under names of their own. So until the last rename, the old
    /// recording is whole.
    pub(super) async fn replace(
        self,
        path: &Path,
        old: Option<&Recording>,
    ) -> Result<(), SessionError> {
        let destination = JsonlStore::new(folder_of(path));
        let listings: Vec<Listing> = self.store.list().try_collect().await?;
        for Listing { id, .. } in listings.iter().filter(|listing| listing.id != self.id) {
            fs::rename(self.store.path(id), destination.path(id))
                .map_err(failed("write beside", path))?;
        }
        fs::rename(self.store.path(&self.id), path).map_err(failed("replace", path))?;

        let Some(old) = old else { return Ok(()) };
        let new = Recording::from_file(path).await?;
        for name in old.logs.children.keys().filter(|name| !new.logs.children.contains_key(*name)) {
            destination.delete(&name.parse()?).await?;
        }
        Ok(())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> SessionError {
    move |error| SessionError::store(format!("{verb} {}", path.display()), error)
}
