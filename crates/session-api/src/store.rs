//! Where records are kept. A store knows nothing of what they mean.

use crate::SessionError;
use async_trait::async_trait;
use futures_util::Stream;
use std::{fmt, pin::Pin, str::FromStr, sync::Arc};

/// A session's name. It is never a path, and never looks like a flag.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SessionId(Arc<str>);

impl SessionId {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = SessionError;

    fn from_str(id: &str) -> Result<Self, SessionError> {
        let valid = id.len() <= 128
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        if valid { Ok(SessionId(id.into())) } else { Err(SessionError::InvalidId(id.into())) }
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A session in a list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// Its name.
    pub id: SessionId,
    /// When it was last appended to, in milliseconds since 1970.
    pub modified: u64,
}

impl Listing {
    /// Puts a listing together.
    pub fn new(id: SessionId, modified: u64) -> Self {
        Listing { id, modified }
    }
}

/// What a store reads out. It ends after its first error.
pub type StoreStream<T> = Pin<Box<dyn Stream<Item = Result<T, SessionError>> + Send>>;

/// Keeps logs of records, each of them a JSON object on one line, and gives back the same bytes.
///
/// `minidsh-testkit` has a suite that checks this contract.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Becomes the one writer of `id`, making an empty log if there is none.
    ///
    /// If there is a writer already, either this fails with [`SessionError::InUse`], or that one's
    /// appends fail from now on with [`SessionError::Fenced`].
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError>;

    /// The records of whole batches, from `seq` on, in bounded memory. Needs no writer.
    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>>;

    /// Every session, in no particular order, without reading any log.
    fn list(&self) -> StoreStream<Listing>;

    /// Removes a session. A writer of it is treated as [`open`](Self::open) treats one.
    async fn delete(&self, id: &SessionId) -> Result<(), SessionError>;
}

/// The right to append to one log. Dropping it gives that up.
#[async_trait]
pub trait Writer: Send + 'static {
    /// The `seq` of the last record, or 0.
    fn last_seq(&self) -> u64;

    /// Describes an unfinished batch that was found on opening.
    ///
    /// The store must go on finding it until an append has taken its place.
    fn torn_tail(&self) -> Option<String> {
        None
    }

    /// Appends all of `batch` or none of it, and fails unless its first record would be at `seq`.
    ///
    /// On return the batch survives the death of this process. With `sync`, it and all before it
    /// survive a power cut too; the batch may then be empty.
    async fn append(&mut self, seq: u64, batch: &[Vec<u8>], sync: bool)
    -> Result<(), SessionError>;
}
