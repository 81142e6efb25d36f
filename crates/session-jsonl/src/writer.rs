//! The one writer of a file: its lock, its appends, and the repair of a torn tail.

use crate::{Scanner, blocking, failed, line};
use async_trait::async_trait;
use minidsh_session_api::{SessionError, SessionId, Writer};
use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::ErrorKind::{InvalidInput, PermissionDenied};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) struct FileWriter {
    id: SessionId,
    path: PathBuf,
    file: Arc<File>,
    last_seq: u64,
    /// Where the last whole batch ends, which is where the file's cursor rests.
    end: u64,
    unterminated: bool,
    /// The length of a torn tail that is still in the file, and its description.
    torn: Option<(u64, String)>,
    /// Folders whose entry for this file, or for a folder above it, may not be on the disk yet.
    unsynced_folders: Vec<PathBuf>,
    /// After a failed sync nothing is known about what the disk holds.
    broken: bool,
}

impl FileWriter {
    pub(crate) async fn open(id: &SessionId, path: PathBuf) -> Result<Self, SessionError> {
        let path = std::path::absolute(&path).map_err(failed("find", &path))?;
        let folder = path.parent().unwrap_or(&path);
        let missing = folder.ancestors().take_while(|above| !above.exists()).count();
        let unsynced_folders = folder.ancestors().take(missing + 1).map(Path::to_owned).collect();
        if missing > 0 {
            let mut folders = DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
            folders.recursive(true).create(folder).map_err(failed("create", folder))?;
        }
        let file = Arc::new(lock(id, &path, true).await?);
        let len = file.metadata().map_err(failed("read", &path))?.len();
        let (last_seq, end, unterminated, torn, broken) = Default::default();
        let id = id.clone();
        let writer = FileWriter {
            id,
            path,
            file,
            last_seq,
            end,
            unterminated,
            torn,
            unsynced_folders,
            broken,
        };
        if len == 0 { Ok(writer) } else { blocking(move || writer.find_end()).await }
    }

    fn find_end(mut self) -> Result<Self, SessionError> {
        let mut scanner =
            Scanner::new(self.file.try_clone().map_err(failed("read", &self.path))?, &self.path);
        let torn_from = loop {
            match scanner.page(1 << 20) {
                Ok(page) if page.is_empty() => break None,
                Ok(page) => self.last_seq += page.len() as u64,
                Err(SessionError::TornTail { line, .. }) => break Some(line),
                Err(error) => return Err(error),
            }
        };
        (self.end, self.unterminated) = (scanner.whole_bytes, scanner.unterminated);
        if let Some(line) = torn_from {
            self.torn =
                Some(self.set_aside(line).map_err(failed("set aside the end of", &self.path))?);
        }
        self.file.seek(SeekFrom::Start(self.end)).map_err(failed("read", &self.path))?;
        Ok(self)
    }

    fn set_aside(&mut self, line: u64) -> io::Result<(u64, String)> {
        let mut tail = Vec::new();
        self.file.seek(SeekFrom::Start(self.end))?;
        self.file.read_to_end(&mut tail)?;
        let name = format!("{}.jsonl~torn-{line}-{:08x}", self.id, crc32fast::hash(&tail));
        let mut aside =
            private().create(true).truncate(true).open(self.path.with_file_name(&name))?;
        aside.write_all(&tail)?;
        aside.sync_data()?;
        let bytes = tail.len() as u64;
        Ok((
            bytes,
            format!(
                "an unfinished write of {bytes} bytes from line {line} was set aside as {name}"
            ),
        ))
    }

    fn write(&mut self, batch: &[Vec<u8>]) -> io::Result<()> {
        let mut lines = Vec::with_capacity(batch.iter().map(|record| record.len() + 32).sum());
        lines.extend(self.unterminated.then_some(b'\n'));
        for (count, record) in (1..).zip(batch) {
            line::encode(&mut lines, record, count == batch.len())
                .ok_or_else(|| io::Error::other("a record is not a JSON object on one line"))?;
        }
        let end = self.end + lines.len() as u64;
        // A torn tail is written over, not cut off first: the file always shows either the tear or
        // the record that tells of it.
        let torn = self.torn.as_ref().map_or(0, |(bytes, _)| *bytes);
        lines.resize(lines.len().max(torn as usize), b' ');
        if let Err(error) = self.file.write_all(&lines) {
            self.broken = self.cut(self.end + torn, self.end).is_err();
            return Err(error);
        }
        if self.torn.take().is_some() {
            self.cut(end, end).inspect_err(|_| self.broken = true)?;
        }
        (self.end, self.unterminated) = (end, false);
        self.last_seq += batch.len() as u64;
        Ok(())
    }

    fn cut(&mut self, len: u64, cursor: u64) -> io::Result<()> {
        self.file.set_len(len)?;
        self.file.seek(SeekFrom::Start(cursor)).map(drop)
    }

    async fn sync(&mut self) -> Result<(), SessionError> {
        let (file, path) = (self.file.clone(), self.path.clone());
        let folders = std::mem::take(&mut self.unsynced_folders);
        self.broken = true;
        blocking(move || {
            file.sync_data().map_err(failed("sync", &path))?;
            // Only Unix can open a folder as a file.
            let mut folders = folders.iter().filter(|_| cfg!(unix));
            folders.try_for_each(|at| match File::open(at).and_then(|f| f.sync_all()) {
                // Some file systems cannot sync a folder, and one above ours may not be readable.
                Err(e) if matches!(e.kind(), InvalidInput | PermissionDenied) => Ok(()),
                synced => synced.map_err(failed("sync", at)),
            })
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
        self.torn.as_ref().map(|(_, description)| description.clone())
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
        if sync { self.sync().await } else { Ok(()) }
    }
}

/// Opens and locks a log.
pub(crate) async fn lock(id: &SessionId, path: &Path, create: bool) -> Result<File, SessionError> {
    // The child of a killed process holds the lock between fork and exec, so it is worth a wait.
    let deadline = Instant::now() + Duration::from_secs(1);
    loop {
        let file = crate::open(id.as_str(), path, private().read(true).create(create))?;
        match file.try_lock() {
            Ok(()) if !is_deleted(&file) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(failed("lock", path)(error)),
            _ if Instant::now() > deadline => return Err(SessionError::InUse(id.to_string())),
            _ => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

#[cfg(unix)]
fn is_deleted(file: &File) -> bool {
    file.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) == 0)
}

#[cfg(not(unix))]
fn is_deleted(_: &File) -> bool {
    false
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}
