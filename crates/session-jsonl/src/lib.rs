//! A [`Store`] that keeps each session in one file of JSON Lines, with a checksum on every line.
//!
//! There is one writer at a time, and any number of readers beside it. An unfinished write at the
//! end of a file is set aside when it is next opened; damage anywhere else is reported, and the
//! file is left as it is.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_session::SessionLog;
//! use minidsh_session_api::{SessionContext, SessionId};
//! use minidsh_session_jsonl::JsonlStore;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let ctx = Scope::new();
//! ctx.mount(JsonlStore::new(folder.path()))?;
//! ctx.mount(SessionLog)?;
//!
//! ctx.sessions()?.open(&ctx, "s".parse::<SessionId>()?.into()).await?;
//! assert!(folder.path().join("s.jsonl").exists());
//! # Ok(()) }
//! ```

mod line;
mod scan;
mod writer;

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{Listing, SessionError, SessionId, Store, StoreStream, Writer};
use scan::Scanner;
use std::path::{Path, PathBuf};
use std::{fs, io, sync::Arc, time::UNIX_EPOCH};

/// Keeps the session `ID` in `ID.jsonl` in one folder. Mounting it provides it as the [`Store`].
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

    /// Reads a log from any path, as [`Store::read`] does.
    pub fn read_file(path: impl Into<PathBuf>) -> StoreStream<Vec<u8>> {
        let path = path.into();
        read(path.display().to_string(), path)
    }

    fn entries(&self) -> io::Result<Vec<fs::DirEntry>> {
        match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?.collect(),
        }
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
        Ok(Box::new(writer::FileWriter::open(id, self.path(id)).await?))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        let mut before = seq.saturating_sub(1);
        let skipped = move |item: &Result<_, _>| {
            let skip = item.is_ok() && before > 0;
            before -= u64::from(skip);
            std::future::ready(skip)
        };
        read(id.to_string(), self.path(id)).skip_while(skipped).boxed()
    }

    fn list(&self) -> StoreStream<Listing> {
        let listing = |entry: &fs::DirEntry| {
            let id = entry.file_name().to_str()?.strip_suffix(".jsonl")?.parse().ok()?;
            let age = entry.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH);
            Some(Ok(Listing::new(id, age.unwrap_or_default().as_millis() as u64)))
        };
        let store = self.clone();
        let all = blocking(move || {
            let entries = store.entries().map_err(failed("list", &store.folder))?;
            Ok(stream::iter(entries.iter().filter_map(listing).collect::<Vec<_>>()))
        });
        stream::once(all).try_flatten().boxed()
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        let (path, torn) = (self.path(id), format!("{id}.jsonl~torn-"));
        let _held = writer::lock(id, &path, false).await?;
        let entries = self.entries().map_err(failed("list", &self.folder))?;
        let tails =
            entries.iter().filter(|entry| entry.file_name().to_string_lossy().starts_with(&torn));
        let mut files = tails.map(fs::DirEntry::path).chain([path]);
        files.try_for_each(|file| fs::remove_file(&file).map_err(failed("delete", &file)))
    }
}

/// Reads in pages on the blocking pool. The first is small, for those who want only a log's head.
fn read(name: String, path: PathBuf) -> StoreStream<Vec<u8>> {
    let pages = stream::try_unfold((None::<Scanner>, 1), move |(scanner, bytes)| {
        let (name, path) = (name.clone(), path.clone());
        blocking(move || {
            let mut scanner = match scanner {
                Some(scanner) => scanner,
                None => Scanner::new(open(&name, &path, fs::File::options().read(true))?, &path),
            };
            let page = scanner.page(bytes)?;
            let next = (Some(scanner), (bytes * 4).clamp(4 << 10, 1 << 20));
            Ok((!page.is_empty()).then(|| (stream::iter(page).map(Ok), next)))
        })
    });
    pages.try_flatten().boxed()
}

fn open(name: &str, path: &Path, options: &fs::OpenOptions) -> Result<fs::File, SessionError> {
    options.open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => SessionError::NotFound(name.into()),
        _ => failed("open", path)(error),
    })
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, SessionError> + Send + 'static,
) -> Result<T, SessionError> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|e| SessionError::store("finish its work", e))?
}

fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> SessionError {
    move |error| {
        let doing = format!("{verb} {}", path.display());
        match error.kind() {
            io::ErrorKind::StorageFull
            | io::ErrorKind::QuotaExceeded
            | io::ErrorKind::FileTooLarge => SessionError::store(
                doing,
                io::Error::new(error.kind(), format!("{error}; make room, then resume")),
            ),
            _ => SessionError::store(doing, error),
        }
    }
}
