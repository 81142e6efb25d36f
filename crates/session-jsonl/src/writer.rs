//! The one writer of a file: its appends, its syncs, and the repair of a torn tail.

use crate::cache::{self, Position};
use crate::disk::{blocking, create_private_folder, failed, is_at, private_file, sync_folder};
use crate::index::{Index, Writing};
use crate::line;
use crate::lock::{IfMissing, lock_log};
use crate::scan::{End, Scanner};
use async_trait::async_trait;
use minidsh_session_api::{SessionError, SessionId, Writer};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// How much of a log is in memory at once while its records are counted.
const PAGE_BYTES: u64 = 1024 * 1024;

pub(crate) struct FileWriter {
    id: SessionId,
    path: PathBuf,
    /// Before `file`, so that it is dropped before the next writer can have the lock.
    _writing: Writing,
    /// Locked for as long as it is open. It is shared with a sync on the blocking pool.
    file: Arc<File>,
    last_seq: u64,
    /// Where the last whole batch ends, which is where the file's cursor rests.
    end: End,
    torn_tail: Option<TornTail>,
    /// Folders whose entry for this file, or for a folder above it, may not be on the disk yet.
    unsynced_folders: Vec<PathBuf>,
    /// Set when nothing is known about what the disk holds, as after a failed sync.
    broken: bool,
    /// What the cache held on opening, until the session takes it.
    cache: Option<Vec<u8>>,
    has_cache_file: bool,
    /// The file's time of change as this writer left it. `None` once another program has written to it.
    own_time: Option<SystemTime>,
}

/// An unfinished batch that has been copied aside, and is still at the end of the file.
struct TornTail {
    length: u64,
    description: String,
}

/// How the name of each file with a torn tail of the session `id` begins. No id has a `~`, so these
/// are never taken for another session's files.
fn torn_file_prefix(id: &SessionId) -> String {
    format!("{id}.jsonl~torn-")
}

impl FileWriter {
    pub(crate) async fn open(
        id: &SessionId,
        path: PathBuf,
        index: &Arc<Index>,
    ) -> Result<Self, SessionError> {
        // A relative path would name other folders if the working directory changed before a sync.
        let path = std::path::absolute(&path).map_err(failed("find", &path))?;
        let unsynced_folders = ensure_folder(path.parent().unwrap_or(&path))?;
        let file = lock_log(id, &path, IfMissing::Create).await?;
        let metadata = file.metadata().map_err(failed("read", &path))?;

        let mut writer = FileWriter {
            id: id.clone(),
            path,
            _writing: index.begin_writing(id),
            file: Arc::new(file),
            last_seq: 0,
            end: End::default(),
            torn_tail: None,
            unsynced_folders,
            broken: false,
            cache: None,
            has_cache_file: false,
            own_time: metadata.modified().ok(),
        };
        if metadata.len() == 0 {
            return Ok(writer);
        }
        blocking(move || {
            writer.find_end()?;
            Ok(writer)
        })
        .await
    }

    /// Checks and counts the records, and leaves the cursor after the last whole batch.
    fn find_end(&mut self) -> Result<(), SessionError> {
        let file = self.file.try_clone().map_err(failed("read", &self.path))?;
        let mut scanner = Scanner::new(file, &self.path);
        if let Some((position, cache)) = cache::read(&self.path) {
            scanner.skip_to(position)?;
            self.last_seq = position.seq;
            self.cache = Some(cache);
        }
        let torn_from_line = loop {
            match scanner.next_page(PAGE_BYTES) {
                Ok(page) if page.is_empty() => break None,
                Ok(page) => self.last_seq += page.len() as u64,
                Err(SessionError::TornTail { line, .. }) => break Some(line),
                Err(error) => return Err(error),
            }
        };
        self.end = scanner.end();
        self.has_cache_file = self.cache.is_some();

        if let Some(line) = torn_from_line {
            let tail =
                self.copy_tail_aside(line).map_err(failed("set aside the end of", &self.path))?;
            self.torn_tail = Some(tail);
        }
        self.file.seek(SeekFrom::Start(self.end.offset)).map_err(failed("read", &self.path))?;
        Ok(())
    }

    /// Saves all that follows the last whole batch, which begins at `line`, in a file of its own.
    fn copy_tail_aside(&mut self, line: u64) -> io::Result<TornTail> {
        let mut tail = Vec::new();
        self.file.seek(SeekFrom::Start(self.end.offset))?;
        self.file.read_to_end(&mut tail)?;

        // Named after its content, so that finding the same tail again makes no second file.
        let name = format!("{}{line}-{:08x}", torn_file_prefix(&self.id), crc32fast::hash(&tail));
        let path = self.path.with_file_name(&name);
        let mut copy = private_file().create(true).truncate(true).open(path)?;
        copy.write_all(&tail)?;
        // The next append writes over the original.
        copy.sync_data()?;

        let length = tail.len() as u64;
        let description = format!(
            "an unfinished write of {length} bytes from line {line} was set aside as {name}"
        );
        Ok(TornTail { length, description })
    }

    fn write(&mut self, batch: &[Vec<u8>]) -> io::Result<()> {
        let metadata = self.file.metadata()?;
        let is_untouched =
            self.own_time.take().is_some_and(|time| metadata.modified().ok() == Some(time));
        // Another program has cut the file short, or written another log over it.
        if metadata.len() < self.end.offset {
            return Err(not_the_same_log());
        }
        let mut lines = encode_batch(batch, self.end.needs_newline)?;
        let old_end = self.end.offset;
        let new_end = old_end + lines.len() as u64;

        // A torn tail is written over, not cut off first: the file always shows either the tear or
        // the record that tells of it. Spaces, which readers skip, cover what the lines do not.
        let torn_length = self.torn_tail.as_ref().map_or(0, |tail| tail.length);
        if lines.len() < torn_length as usize {
            lines.resize(torn_length as usize, b' ');
        }

        if let Err(error) = self.file.write_all(&lines) {
            // Part of the batch may be in the file. With that taken back, the next append can work.
            let taken_back = self.truncate(old_end + torn_length, old_end);
            self.broken = taken_back.is_err();
            if old_end + torn_length == 0 {
                // An empty file would be listed as a session, though it never began.
                self.broken = true;
                _ = std::fs::remove_file(&self.path);
            }
            return Err(error);
        }
        if self.torn_tail.is_some() {
            self.torn_tail = None;
            if let Err(error) = self.truncate(new_end, new_end) {
                self.broken = true;
                return Err(error);
            }
        }
        self.end = End {
            offset: new_end,
            lines: self.end.lines + batch.len() as u64,
            needs_newline: false,
        };
        self.last_seq += batch.len() as u64;
        if is_untouched {
            self.own_time = self.file.metadata().and_then(|metadata| metadata.modified()).ok();
        }
        Ok(())
    }

    fn truncate(&mut self, length: u64, cursor: u64) -> io::Result<()> {
        self.file.set_len(length)?;
        self.file.seek(SeekFrom::Start(cursor))?;
        Ok(())
    }

    async fn sync(&mut self) -> Result<(), SessionError> {
        let file = self.file.clone();
        let path = self.path.clone();
        let folders = std::mem::take(&mut self.unsynced_folders);

        // Broken until the sync is known to have worked. After one that failed, the system may have
        // dropped the data and yet let the next one succeed.
        self.broken = true;
        blocking(move || {
            file.sync_data().map_err(failed("sync", &path))?;
            // The lock does not keep `git clean` or a sync tool from taking the file away, and what is
            // synced to a file with no name proves nothing after a crash.
            if !is_at(&file, &path) {
                return Err(failed("append to", &path)(not_the_same_log()));
            }
            for folder in &folders {
                sync_folder(folder).map_err(failed("sync", folder))?;
            }
            Ok(())
        })
        .await?;
        self.broken = false;
        Ok(())
    }
}

#[async_trait]
impl Writer for FileWriter {
    fn last_seq(&self) -> u64 {
        self.last_seq
    }

    fn torn_tail(&self) -> Option<String> {
        self.torn_tail.as_ref().map(|tail| tail.description.clone())
    }

    async fn keep_cache(&mut self, cache: Vec<u8>) {
        let log = self.path.clone();
        let position =
            Position { offset: self.end.offset, seq: self.last_seq, lines: self.end.lines };
        let written = blocking(move || Ok(cache::write(&log, position, &cache))).await;
        self.has_cache_file = matches!(written, Ok(Ok(())));
    }

    async fn take_cache(&mut self) -> Option<Vec<u8>> {
        self.cache.take()
    }

    async fn append(
        &mut self,
        seq: u64,
        batch: &[Vec<u8>],
        sync: bool,
    ) -> Result<(), SessionError> {
        if self.broken {
            let cause = io::Error::other("an earlier write failed; open the session again");
            return Err(failed("append to", &self.path)(cause));
        }
        if seq != self.last_seq + 1 {
            return Err(SessionError::Fenced(self.id.to_string()));
        }
        // A write only copies into the page cache, which is quicker than a trip to another thread.
        if !batch.is_empty() {
            self.write(batch).map_err(failed("append to", &self.path))?;
        }
        if sync {
            self.sync().await?;
        }
        Ok(())
    }
}

impl Drop for FileWriter {
    fn drop(&mut self) {
        if self.has_cache_file
            && !self.broken
            && let Some(time) = self.own_time
        {
            // If this fails, the next writer reads the whole log.
            _ = cache::vouch_for(&self.path, time);
        }
    }
}

fn not_the_same_log() -> io::Error {
    io::Error::other("another program has deleted, moved or replaced the log while it was in use")
}

/// Creates `folder` if it is missing. Returns the folders that may have a new entry once a file is
/// created in it: the folder itself, and the parent of each that was missing.
fn ensure_folder(folder: &Path) -> Result<Vec<PathBuf>, SessionError> {
    let missing = folder.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    if missing > 0 {
        create_private_folder(folder).map_err(failed("create", folder))?;
    }
    Ok(folder.ancestors().take(missing + 1).map(Path::to_owned).collect())
}

/// The bytes of a whole batch, so that it takes one write.
fn encode_batch(batch: &[Vec<u8>], starts_with_newline: bool) -> io::Result<Vec<u8>> {
    let capacity = batch.iter().map(|record| record.len() + line::OVERHEAD).sum();
    let mut lines = Vec::with_capacity(capacity);
    if starts_with_newline {
        lines.push(b'\n');
    }
    for (index, record) in batch.iter().enumerate() {
        let is_last = index + 1 == batch.len();
        line::encode(&mut lines, record, is_last)?;
    }
    Ok(lines)
}
