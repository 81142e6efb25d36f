//! The file `ID.jsonl~cache`, which spares reading a long log from its start. It is safe to delete.
//!
//! Its first line is a **mark**: a place between two batches of the log. The rest is the session's
//! own cache of the records before that place. Everything here blocks.
//!
//! A writer that closes gives this file the log's time of change. So if the two differ, something else
//! has written to the log, or the writer has crashed, and the whole log is checked as if there were no cache.

use crate::disk::private_file;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// So much of the log before a mark is compared. It ends in the checksum of a whole record.
const COMPARED_BYTES: u64 = 64;
const MAX_MARK_BYTES: u64 = 512;

/// A place between two batches.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) offset: u64,
    /// How many records, and how many lines, come before it.
    pub(crate) seq: u64,
    pub(crate) lines: u64,
}

#[derive(Serialize, Deserialize)]
struct Mark {
    position: Position,
    /// Of the position and of the log's bytes before it.
    log_checksum: u32,
    cache_checksum: u32,
}

pub(crate) fn path_beside(log: &Path) -> PathBuf {
    let mut name = log.as_os_str().to_owned();
    name.push("~cache");
    name.into()
}

/// Writes the file. One that a crash leaves half written fails its checksum.
pub(crate) fn write(log: &Path, position: Position, cache: &[u8]) -> io::Result<()> {
    let mark = Mark {
        position,
        log_checksum: checksum_at(log, position)?,
        cache_checksum: crc32fast::hash(cache),
    };
    let mut file = private_file().create(true).truncate(true).open(path_beside(log))?;
    file.write_all(format!("{}\n", serde_json::to_string(&mark)?).as_bytes())?;
    file.write_all(cache)
}

/// Notes that `log`, as it was at `time`, has been checked or written by us from end to end.
pub(crate) fn vouch_for(log: &Path, time: SystemTime) -> io::Result<()> {
    File::options().write(true).open(path_beside(log))?.set_modified(time)
}

/// Where a reader of `log` may begin, if that is known.
pub(crate) fn read_position(log: &Path) -> Option<Position> {
    read_mark(log).map(|(mark, _)| mark.position)
}

/// The cache and its place, if nothing has touched the log since its last writer closed.
pub(crate) fn read(log: &Path) -> Option<(Position, Vec<u8>)> {
    let (mark, mut file) = read_mark(log)?;
    let vouched_at = file.get_ref().metadata().ok()?.modified().ok()?;
    if vouched_at != fs::metadata(log).ok()?.modified().ok()? {
        return None;
    }
    let mut cache = Vec::new();
    file.read_to_end(&mut cache).ok()?;
    if crc32fast::hash(&cache) == mark.cache_checksum { Some((mark.position, cache)) } else { None }
}

fn read_mark(log: &Path) -> Option<(Mark, BufReader<File>)> {
    let mut file = BufReader::new(File::open(path_beside(log)).ok()?);
    let mut line = String::new();
    file.by_ref().take(MAX_MARK_BYTES).read_line(&mut line).ok()?;
    let mark: Mark = serde_json::from_str(&line).ok()?;
    if checksum_at(log, mark.position).ok()? == mark.log_checksum {
        Some((mark, file))
    } else {
        None
    }
}

fn checksum_at(log: &Path, position: Position) -> io::Result<u32> {
    let length = COMPARED_BYTES.min(position.offset);
    let mut bytes = vec![0; length as usize];
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(position.offset - length))?;
    file.read_exact(&mut bytes)?;
    bytes.extend(serde_json::to_vec(&position)?);
    Ok(crc32fast::hash(&bytes))
}
