//! A folder of logs, as a [`Store`].

use crate::disk::{blocking, failed};
use crate::index::{Index, Scan};
use crate::lock::{IfMissing, lock_log};
use crate::reader::read_records;
use crate::summaries::{self, Kept, Version, version_of};
use crate::writer::FileWriter;
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{
    Listing, SessionError, SessionId, SessionPage, SessionQuery, Store, StoreStream, Summary,
    Writer,
};
use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

/// Keeps the session `ID` in `ID.jsonl` in one folder. Mounting it provides it as the [`Store`].
///
/// A host, or a [list](Store::find), adds the file `.summaries`. That is a cache, and safe to delete.
/// Clones share what they know of the folder. If it has more than 2,000 logs, a list may not yet show
/// what other stores or processes have written: it starts a search for that, at most every ten seconds.
#[derive(Debug, Clone)]
pub struct JsonlStore {
    folder: PathBuf,
    index: Arc<Index>,
}

impl JsonlStore {
    /// A store in `folder`, which is made when the first session is.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        JsonlStore { folder: folder.into(), index: Arc::default() }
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
        read_records(path.display().to_string(), path, 1)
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

    /// The version of each log.
    async fn scan(&self) -> Result<HashMap<SessionId, Version>, SessionError> {
        let store = self.clone();
        let versioned = |entry: &DirEntry| Some((id_of(entry)?, version_of(entry.metadata())?));
        blocking(move || {
            summaries::shrink(&store.folder, store.index.len());
            Ok(store.entries()?.iter().filter_map(versioned).collect())
        })
        .await
    }

    async fn scan_if_due(&self) -> Result<(), SessionError> {
        match self.index.begin_scan() {
            Scan::First => {
                let folder = self.folder.clone();
                let loading = blocking(move || Ok(summaries::load(&folder)));
                let (stored, found) = future::try_join(loading, self.scan()).await?;
                self.index.load(stored);
                self.index.end_scan(found);
            }
            Scan::Now => self.index.end_scan(self.scan().await?),
            Scan::InBackground => {
                let store = self.clone();
                tokio::spawn(async move {
                    // If the folder cannot be read, then neither can the logs, and those do report it.
                    if let Ok(found) = store.scan().await {
                        store.index.end_scan(found);
                    }
                });
            }
            Scan::NotDue => {}
        }
        Ok(())
    }

    /// The logs that have changed since their summaries were made.
    fn changed_logs(&self) -> Vec<(SessionId, Version)> {
        let mut changed = Vec::new();
        for id in self.index.suspects() {
            match version_of(self.path(&id).metadata()) {
                None => self.index.forget(&id),
                Some(version) if self.index.confirm(&id, version) => {}
                Some(version) => changed.push((id, version)),
            }
        }
        changed
    }

    async fn keep(&self, kept: Kept) -> Result<(), SessionError> {
        let store = self.clone();
        blocking(move || {
            let id = &kept.summary.id;
            store.index.keep(kept.clone());
            let appended = summaries::append(&store.folder, &kept);
            // It was deleted meanwhile, and nothing of it may stay.
            if !store.path(id).exists() {
                store.index.forget(id);
                summaries::remove(&store.folder, id)?;
            }
            appended
        })
        .await
    }

    fn remove_files(&self, id: &SessionId) -> Result<(), SessionError> {
        // Torn tails and the cache.
        let prefix = format!("{id}.jsonl~");
        for entry in self.entries()? {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                remove(&entry.path())?;
            }
        }
        summaries::remove(&self.folder, id)?;
        // The log goes last, so that a delete that fails halfway can be tried again.
        remove(&self.path(id))?;
        self.index.forget(id);
        Ok(())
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
        let writer = FileWriter::open(id, self.path(id), &self.index).await?;
        Ok(Box::new(writer))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        let mut records = read_records(id.to_string(), self.path(id), seq);

        // A follower asks again and again for what comes after the end, which must not cost a reading.
        let version = if seq > 1 { version_of(self.path(id).metadata()) } else { None };
        let Some(version) = version else { return records };
        if self.index.ends_before(id, version, seq) {
            return stream::empty().boxed();
        }
        let index = self.index.clone();
        let id = id.clone();
        let noting_the_end = async move {
            let Some(first) = records.next().await else {
                index.note_end(id, version, seq);
                return stream::empty().boxed();
            };
            stream::iter([first]).chain(records).boxed()
        };
        stream::once(noting_the_end).flatten().boxed()
    }

    fn list(&self) -> StoreStream<Listing> {
        let store = self.clone();
        let all = stream::once(blocking(move || store.listings()));
        all.map_ok(|listings| stream::iter(listings).map(Ok)).try_flatten().boxed()
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        let lock = lock_log(id, &self.path(id), IfMissing::Fail).await?;
        let store = self.clone();
        let id = id.clone();
        blocking(move || {
            let _lock = lock;
            store.remove_files(&id)
        })
        .await
    }

    async fn find(&self, query: &SessionQuery) -> Result<SessionPage, SessionError> {
        self.scan_if_due().await?;
        let store = self.clone();
        let changed = blocking(move || Ok(store.changed_logs())).await?;
        for (id, version) in changed {
            match Summary::read(self, &id).await {
                // A folder that can only be read can still be listed.
                Ok(summary) => _ = self.keep(Kept { summary, version }).await,
                // It was deleted meanwhile.
                Err(SessionError::NotFound(_)) => self.index.forget(&id),
                Err(error) => return Err(error),
            }
        }
        Ok(self.index.page(query))
    }

    async fn keep_summary(&self, summary: &Summary) -> Result<(), SessionError> {
        match version_of(self.path(&summary.id).metadata()) {
            Some(version) => self.keep(Kept { summary: summary.clone(), version }).await,
            None => Ok(()),
        }
    }
}

/// The session that `entry` holds, unless it is some other file.
fn id_of(entry: &DirEntry) -> Option<SessionId> {
    entry.file_name().to_str()?.strip_suffix(".jsonl")?.parse().ok()
}

/// None also if the session has just been deleted.
fn listing(entry: &DirEntry) -> Option<Listing> {
    let id = id_of(entry)?;
    let version = version_of(entry.metadata())?;
    let since_epoch = version.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some(Listing::new(id, since_epoch.as_millis() as u64))
}

fn remove(path: &Path) -> Result<(), SessionError> {
    fs::remove_file(path).map_err(failed("delete", path))
}
