//! Reading a file batch by batch, and telling a torn tail from damage.
//!
//! A crash can cut short only the last write. So a bad line at the very end is a *torn tail*, which
//! is expected and can be set aside. A bad line with anything after it is *damage*.

use crate::cache::Position;
use crate::disk::failed;
use crate::line;
use minidsh_session_api::{MAX_RECORD_BYTES, Record, SessionError};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const READ_BUFFER_BYTES: usize = 32 * 1024;

/// No line is this long, so a file without line ends cannot fill the memory. The margin is for the
/// line's own fields and for what an editor adds.
const LINE_LIMIT: usize = MAX_RECORD_BYTES + 64;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Where the whole batches of a file end.
#[derive(Clone, Copy, Default)]
pub(crate) struct End {
    pub(crate) offset: u64,
    pub(crate) lines: u64,
    /// Whether the last line lacks its line end, which the next write must then supply.
    pub(crate) needs_newline: bool,
}

pub(crate) struct Scanner {
    reader: BufReader<File>,
    path: PathBuf,
    /// The latest line, as it is in the file.
    raw_line: Vec<u8>,
    /// The number of the latest line, from 1. Blank lines count.
    line_number: u64,
    bytes_read: u64,
    end: End,
    /// Held back until the records before it have been given out.
    pending_error: Option<SessionError>,
}

impl Scanner {
    pub(crate) fn new(file: File, path: &Path) -> Self {
        Scanner {
            reader: BufReader::with_capacity(READ_BUFFER_BYTES, file),
            path: path.into(),
            raw_line: Vec::new(),
            line_number: 0,
            bytes_read: 0,
            end: End::default(),
            pending_error: None,
        }
    }

    /// Passes over all before `position`. Nothing has been read yet.
    pub(crate) fn skip_to(&mut self, position: Position) -> Result<(), SessionError> {
        let Position { offset, lines, .. } = position;
        self.reader.seek(SeekFrom::Start(offset)).map_err(failed("read", &self.path))?;
        self.line_number = lines;
        self.bytes_read = offset;
        self.end = End { offset, lines, needs_newline: false };
        Ok(())
    }

    /// Where the batches that were read so far end.
    pub(crate) fn end(&self) -> End {
        self.end
    }

    /// The records of the next whole batches: at least `min_bytes` of the file, if it has as many
    /// left. The page is empty at the end of the file.
    pub(crate) fn next_page(&mut self, min_bytes: u64) -> Result<Vec<Vec<u8>>, SessionError> {
        let mut page = Vec::new();
        let enough = self.end.offset + min_bytes;
        while self.pending_error.is_none() && self.end.offset < enough {
            match self.next_batch() {
                Ok(batch) if batch.is_empty() => break,
                Ok(batch) => page.extend(batch),
                Err(error) => self.pending_error = Some(error),
            }
        }
        if page.is_empty()
            && let Some(error) = self.pending_error.take()
        {
            return Err(error);
        }
        Ok(page)
    }

    /// The records of the next batch, or none at the end of the file.
    fn next_batch(&mut self) -> Result<Vec<Vec<u8>>, SessionError> {
        let first_line = self.line_number + 1;
        let mut batch = Vec::new();
        while self.read_line()? {
            let Some(line) = line::decode(self.trimmed_line()) else {
                self.check_bad_line_is_torn()?;
                return Err(SessionError::torn_tail(first_line));
            };
            batch.push(line.record);
            if line.ends_batch {
                self.end = End {
                    offset: self.bytes_read,
                    lines: self.line_number,
                    needs_newline: !self.has_line_end(),
                };
                return Ok(batch);
            }
        }
        if !batch.is_empty() {
            // Its lines are whole, but the one that ends it is missing.
            return Err(SessionError::torn_tail(first_line));
        }
        Ok(batch)
    }

    /// Fails unless the latest line, which does not decode, can be a write that was cut short.
    fn check_bad_line_is_torn(&mut self) -> Result<(), SessionError> {
        // A later format may have lines of another shape, and must not be taken for a tear.
        let is_first_line = self.bytes_read == self.raw_line.len() as u64;
        if is_first_line {
            Record::check_format(self.trimmed_line())?;
        }
        if let Some(cause) = foreign_form(self.trimmed_line(), is_first_line) {
            return Err(SessionError::damaged(self.line_number, cause));
        }
        // A line without its end was the last thing in the file, even if a writer has gone on since.
        if !self.has_line_end() {
            return Ok(());
        }
        let bad_line = self.line_number;
        let more_follows = self.read_line()?;
        if more_follows {
            return Err(SessionError::damaged(bad_line, "its checksum does not match"));
        }
        Ok(())
    }

    /// Reads the next line that is not blank. Returns whether there is one.
    fn read_line(&mut self) -> Result<bool, SessionError> {
        loop {
            self.raw_line.clear();
            let mut limited = self.reader.by_ref().take(LINE_LIMIT as u64);
            let length = limited
                .read_until(b'\n', &mut self.raw_line)
                .map_err(failed("read", &self.path))?;
            self.line_number += 1;
            self.bytes_read += length as u64;

            if length == LINE_LIMIT {
                let cause = format!("it is longer than {} MiB", MAX_RECORD_BYTES / (1024 * 1024));
                return Err(SessionError::damaged(self.line_number, cause));
            }
            if length == 0 {
                return Ok(false);
            }
            if !self.trimmed_line().is_empty() {
                return Ok(true);
            }
        }
    }

    fn has_line_end(&self) -> bool {
        self.raw_line.ends_with(b"\n")
    }

    /// The latest line without what an editor or git may have added: a BOM, a CR, spaces.
    fn trimmed_line(&self) -> &[u8] {
        let line = self.raw_line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.raw_line);
        line.trim_ascii()
    }
}

/// What is wrong with a line that no crash can have left. Were it taken for a tear, a whole log
/// would be set aside, and its session would begin again.
fn foreign_form(line: &[u8], is_first_line: bool) -> Option<&'static str> {
    // JSON writes a return inside a string as an escape.
    let runs_into_next_record = line.windows(3).any(|bytes| bytes == b"}\r{");
    if runs_into_next_record {
        return Some("its lines end in CR alone; convert them to LF");
    }
    if !is_first_line {
        return None;
    }
    if line.starts_with(b"\xff\xfe") || line.starts_with(b"\xfe\xff") {
        return Some("the file is in UTF-16; convert it to UTF-8");
    }
    // A power cut can leave zeros in place of what was written.
    if !matches!(line.first(), Some(b'{' | 0)) {
        return Some("the file is not a session's log");
    }
    None
}
