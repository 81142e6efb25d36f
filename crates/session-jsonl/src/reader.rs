//! A file as a stream of records, read in pages on the blocking pool. It takes no lock.

use crate::cache;
use crate::disk::{blocking, open_log};
use crate::scan::Scanner;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_session_api::{SessionError, StoreStream};
use std::fs::File;
use std::path::PathBuf;

/// The first page is one batch, for those who want only a log's head, such as a list of sessions.
const FIRST_PAGE_BYTES: u64 = 1;

/// Later pages grow by this factor, so that a long log needs few trips to the pool.
const PAGE_GROWTH: u64 = 4;
const MIN_PAGE_BYTES: u64 = 4 * 1024;
const MAX_PAGE_BYTES: u64 = 1024 * 1024;

/// The records of the log at `path`, from `seq` on. If there is none, the error calls the session `name`.
///
/// A file has no index. So earlier records are read too, unless its cache has a mark behind them, and an
/// error among them is kept.
pub(crate) fn read_records(name: String, path: PathBuf, seq: u64) -> StoreStream<Vec<u8>> {
    let reader = Reader {
        name,
        path,
        unwanted: seq.saturating_sub(1),
        scanner: None,
        page_bytes: FIRST_PAGE_BYTES,
    };
    // The reader moves to the pool for each page, and comes back with it.
    let pages = stream::try_unfold(reader, |mut reader| {
        blocking(move || {
            let page = reader.next_page()?;
            if page.is_empty() { Ok(None) } else { Ok(Some((page, reader))) }
        })
    });
    pages.map_ok(|page| stream::iter(page).map(Ok)).try_flatten().boxed()
}

struct Reader {
    name: String,
    path: PathBuf,
    /// How many records are still to be passed over.
    unwanted: u64,
    /// `None` until the first page is asked for, since opening a file can block too.
    scanner: Option<Scanner>,
    page_bytes: u64,
}

impl Reader {
    /// The next wanted records. The page is empty only at the end of the file.
    fn next_page(&mut self) -> Result<Vec<Vec<u8>>, SessionError> {
        let scanner = match &mut self.scanner {
            Some(scanner) => scanner,
            None => {
                let scanner = self.open()?;
                self.scanner.insert(scanner)
            }
        };
        loop {
            let mut page = scanner.next_page(self.page_bytes)?;
            self.page_bytes = (self.page_bytes * PAGE_GROWTH).clamp(MIN_PAGE_BYTES, MAX_PAGE_BYTES);
            if page.is_empty() {
                return Ok(page);
            }
            let passed_over = self.unwanted.min(page.len() as u64);
            page.drain(..passed_over as usize);
            self.unwanted -= passed_over;
            if !page.is_empty() {
                return Ok(page);
            }
        }
    }

    /// Opens the file, at the cache's mark if no wanted record lies before that.
    fn open(&mut self) -> Result<Scanner, SessionError> {
        let file = open_log(&self.name, &self.path, File::options().read(true))?;
        let mut scanner = Scanner::new(file, &self.path);
        if self.unwanted > 0
            && let Some(position) = cache::read_position(&self.path)
            && position.seq <= self.unwanted
        {
            scanner.skip_to(position)?;
            self.unwanted -= position.seq;
        }
        Ok(scanner)
    }
}
