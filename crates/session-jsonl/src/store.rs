//! A folder of logs, as a [`Store`].

use crate::disk::{blocking, failed};
use crate::lock::{IfMissing, lock_log};
use crate::reader::read_records;
use crate::summaries::{self, Version};
use crate::writer::{FileWriter, torn_file_prefix};
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{
    Listing, SessionError, SessionId, SessionPage, SessionQuery, Store, StoreStream, Summary,
    Writer,
};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

type ChangedLog = (SessionId, Version);

/// Keeps the session `ID` in `ID.jsonl` in one folder. Mounting it provides it as the [`Store`].
///
/// A host, or a [list](Store::find), adds a small `ID.summary`. That is a cache, and safe to delete.
#[derive(Debug, Clone)]
pub struct JsonlStore {
    folder: PathBuf,
}

impl JsonlStore {
    /// A store in `folder`, which is made when the first session is.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        JsonlStore { folder: folder.into() }
    }

    /// The file of the session `id`.
    pub fn path(&self, id: &SessionId) -> PathBuf {
        self.folder.join(format!("{id}.jsonl"))
    }

    /// Reads a log from any path, such as one that is committed as a test.
    ///
    /// # Errors
    ///
    /// The stream ends with the errors of [`Store::read`]. A missing file is named by its path.
    pub fn read_file(path: impl Into<PathBuf>) -> StoreStream<Vec<u8>> {
        let path = path.into();
        read_records(path.display().to_string(), path)
    }

    /// All that is in the folder. One that has not been made yet is empty.
    fn entries(&self) -> Result<Vec<DirEntry>, SessionError> {
        let entries = match fs::read_dir(&self.folder) {
            Ok(entries) => entries.collect(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        entries.map_err(failed("list", &self.folder))
    }

    fn listings(&self) -> Result<Vec<Listing>, SessionError> {
        let entries = self.entries()?;
        Ok(entries.iter().filter_map(listing).collect())
    }

    /// The summaries that still hold, and the logs that have none.
    fn kept_summaries(&self) -> Result<(Vec<Summary>, Vec<ChangedLog>), SessionError> {
        let mut kept = Vec::new();
        let mut changed = Vec::new();
        for Listing { id, .. } in self.listings()? {
            let log = self.path(&id);
            let Some(version) = summaries::version_of(&log) else { continue };
            match summaries::load(&log, version) {
                Some(summary) if summary.id == id => kept.push(summary),
                _ => changed.push((id, version)),
            }
        }
        Ok((kept, changed))
    }

    async fn save_summary(&self, version: Version, summary: Summary) -> Result<(), SessionError> {
        let log = self.path(&summary.id);
        blocking(move || summaries::save(&log, version, &summary)).await
    }
}

impl Plugin for JsonlStore {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Store>(Arc::new(self));
    }
}

#[async_trait]
impl Store for JsonlStore {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        let writer = FileWriter::open(id, self.path(id)).await?;
        Ok(Box::new(writer))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        // A file has no index, so the records before `seq` are read too. An error among them is kept.
        let numbered = read_records(id.to_string(), self.path(id)).zip(stream::iter(1..));
        numbered
            .skip_while(move |(item, item_seq)| future::ready(item.is_ok() && *item_seq < seq))
            .map(|(item, _)| item)
            .boxed()
    }

    fn list(&self) -> StoreStream<Listing> {
        let store = self.clone();
        let all = stream::once(blocking(move || store.listings()));
        all.map_ok(|listings| stream::iter(listings).map(Ok)).try_flatten().boxed()
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        let path = self.path(id);
        let _lock = lock_log(id, &path, IfMissing::Fail).await?;

        let torn_prefix = torn_file_prefix(id);
        for entry in self.entries()? {
            if entry.file_name().to_string_lossy().starts_with(&torn_prefix) {
                remove(&entry.path())?;
            }
        }
        summaries::remove(&path)?;
        // The log goes last, so that a delete that fails halfway can be tried again.
        remove(&path)
    }

    async fn find(&self, query: &SessionQuery) -> Result<SessionPage, SessionError> {
        let store = self.clone();
        let (mut found, changed) = blocking(move || store.kept_summaries()).await?;
        for (id, version) in changed {
            let summary = match Summary::read(self, &id).await {
                Ok(summary) => summary,
                // It was deleted meanwhile.
                Err(SessionError::NotFound(_)) => continue,
                Err(error) => return Err(error),
            };
            // A folder that can only be read can still be listed.
            _ = self.save_summary(version, summary.clone()).await;
            found.push(summary);
        }
        Ok(query.page_of(found))
    }

    async fn keep_summary(&self, summary: &Summary) -> Result<(), SessionError> {
        match summaries::version_of(&self.path(&summary.id)) {
            Some(version) => self.save_summary(version, summary.clone()).await,
            None => Ok(()),
        }
    }
}

/// The session that `entry` holds, unless it is some other file or has just been deleted.
fn listing(entry: &DirEntry) -> Option<Listing> {
    let file_name = entry.file_name();
    let stem = file_name.to_str()?.strip_suffix(".jsonl")?;
    let id = stem.parse().ok()?;
    let modified = entry.metadata().and_then(|metadata| metadata.modified()).ok()?;
    let since_epoch = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some(Listing::new(id, since_epoch.as_millis() as u64))
}

fn remove(path: &Path) -> Result<(), SessionError> {
    fs::remove_file(path).map_err(failed("delete", path))
}
