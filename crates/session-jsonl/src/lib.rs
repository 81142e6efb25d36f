//! A [`Store`](session_api::Store) that keeps each session in one file of JSON Lines.
//!
//! Mount a [`JsonlStore`] beside `minidsh_session::SessionLog`, and sessions outlast the process. It
//! needs no server, and its files can be read with `jq` or committed as tests. It only keeps records:
//! what they mean is defined in [`session_api`].
//!
//! ```
//! use minidsh_session_jsonl::JsonlStore;
//! use minidsh_session_jsonl::futures_util::TryStreamExt;
//! use minidsh_session_jsonl::session_api::{FORMAT, Record, SessionId, SessionStart, Store};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let temporary = tempfile::tempdir()?;
//! # let folder = temporary.path();
//! let store = JsonlStore::new(folder);
//! let id: SessionId = "s".parse()?;
//!
//! // This is what a session does with its store.
//! let batch = [Record::new(1, 0, SessionStart::new(FORMAT, "s", "uid")).encode()?];
//! let mut writer = store.open(&id).await?;
//! writer.append(1, &batch, true).await?;
//!
//! let text = std::fs::read_to_string(folder.join("s.jsonl"))?;
//! assert!(text.starts_with(r#"{"seq":1,"time":0,"type":"session/start","#));
//! let stored: Vec<Vec<u8>> = store.read(&id, 1).try_collect().await?;
//! assert_eq!(stored, batch);
//! # Ok(()) }
//! ```
//!
//! # The file
//!
//! Each line is a record with two more fields at its end. `end` is true on the last line of a
//! *batch*, the records that were appended together. `crc` is the CRC-32 of the line before it.
//! Readers get only whole batches. On Unix, only the owner can read the files.
//!
//! | What is found | What happens |
//! |---|---|
//! | a *torn tail*: an unfinished batch at the end | Opening copies it to `ID.jsonl~torn-…`, and the next append takes its place. |
//! | *damage*: a bad line with anything after it | It is reported with its line, and the file is left as it is. |
//! | a BOM, CRLF or blank lines | They do no harm. |
//! | lines that end in CR alone, or UTF-16 | It is reported as damage, with that cause. |
//! | the file deleted, moved or replaced under its writer | The next sync fails, and says so. |
//! | another writer | The second waits up to a second for the file's lock, and is then refused. |
//!
//! # Limits
//!
//! It needs a Tokio runtime with timers, and a file system with working locks. Opening a session reads
//! its whole file, and reading from a later record reads all before it, unless the session has the file
//! `ID.jsonl~cache`. The checksums catch accidents,
//! not tampering.

mod cache;
mod disk;
mod index;
mod line;
mod lock;
mod reader;
mod scan;
mod store;
mod summaries;
mod writer;

pub use store::JsonlStore;

// What this crate's signatures need, so that it is its user's only dependency.
pub use futures_util;
pub use minidsh_context as context;
pub use minidsh_session_api as session_api;
