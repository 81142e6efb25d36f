//! Reading a file batch by batch, and telling a torn tail from damage.

use crate::{failed, line};
use minidsh_session_api::{MAX_RECORD_BYTES, Record, SessionError};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

pub(crate) struct Scanner {
    reader: BufReader<File>,
    path: PathBuf,
    buffer: Vec<u8>,
    lines: u64,
    bytes: u64,
    /// Held back until the records before it have been given out.
    error: Option<SessionError>,
    /// Where the last whole batch ends.
    pub(crate) whole_bytes: u64,
    /// Whether that batch's last line lacks its line end.
    pub(crate) unterminated: bool,
}

impl Scanner {
    pub(crate) fn new(file: File, path: &Path) -> Self {
        let (buffer, lines, bytes, error, whole_bytes, unterminated) = Default::default();
        let (reader, path) = (BufReader::with_capacity(32 << 10, file), path.into());
        Scanner { reader, path, buffer, lines, bytes, error, whole_bytes, unterminated }
    }

    /// The records of the next whole batches, at least `bytes` of them if there are; none at the end.
    pub(crate) fn page(&mut self, bytes: u64) -> Result<Vec<Vec<u8>>, SessionError> {
        let (mut page, until) = (Vec::new(), self.whole_bytes + bytes);
        while self.error.is_none() && self.whole_bytes < until {
            match self.batch() {
                Ok(batch) if batch.is_empty() => break,
                Ok(batch) => page.extend(batch),
                Err(error) => self.error = Some(error),
            }
        }
        self.error.take_if(|_| page.is_empty()).map_or(Ok(page), Err)
    }

    fn batch(&mut self) -> Result<Vec<Vec<u8>>, SessionError> {
        let (mut batch, torn) = (Vec::new(), SessionError::torn_tail(self.lines + 1));
        while self.next_line()? {
            let Some((record, ends_batch)) = line::decode(self.line()) else {
                if self.bytes == self.buffer.len() as u64 {
                    Record::check_format(self.line())?;
                }
                // A write that was cut short is the last thing in the file. A line without its end
                // settles that by itself, even if a writer has gone on since we read it.
                let damaged = SessionError::damaged(self.lines, "its checksum does not match");
                let last = !self.buffer.ends_with(b"\n") || !self.next_line()?;
                return Err(if last { torn } else { damaged });
            };
            batch.push(record);
            if ends_batch {
                (self.whole_bytes, self.unterminated) = (self.bytes, !self.buffer.ends_with(b"\n"));
                return Ok(batch);
            }
        }
        if batch.is_empty() { Ok(batch) } else { Err(torn) }
    }

    /// Reads the next line that is not blank.
    fn next_line(&mut self) -> Result<bool, SessionError> {
        let longest = MAX_RECORD_BYTES + 64;
        loop {
            self.buffer.clear();
            let read =
                self.reader.by_ref().take(longest as u64).read_until(b'\n', &mut self.buffer);
            let read = read.map_err(failed("read", &self.path))?;
            (self.lines, self.bytes) = (self.lines + 1, self.bytes + read as u64);
            if read == longest {
                let cause = format!("it is longer than {} MiB", MAX_RECORD_BYTES >> 20);
                return Err(SessionError::damaged(self.lines, cause));
            }
            if read == 0 || !self.line().is_empty() {
                return Ok(read > 0);
            }
        }
    }

    /// The line without what an editor or git may have added: a BOM, a CR, spaces.
    fn line(&self) -> &[u8] {
        self.buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.buffer).trim_ascii()
    }
}
