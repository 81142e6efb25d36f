//! Where records are kept. A store need know nothing of what they mean.

use crate::{SessionError, SessionId, SessionPage, SessionQuery, Summary};
use async_trait::async_trait;
use futures_util::{Stream, TryStreamExt};
use std::pin::Pin;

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

/// The text of a reply that is still being written. It is no part of the log.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draft {
    /// It holds only while this is the log's last record.
    pub seq: u64,
    /// All the text so far.
    pub text: String,
}

impl Draft {
    /// The `text` that follows the record `seq`.
    pub fn new(seq: u64, text: impl Into<String>) -> Self {
        Draft { seq, text: text.into() }
    }
}

/// What a store reads out. It ends after its first error.
pub type StoreStream<T> = Pin<Box<dyn Stream<Item = Result<T, SessionError>> + Send>>;

/// Keeps logs: in memory, in files, in a database. Provide one as a service to choose where
/// sessions are kept.
///
/// # Contract
///
/// - **Bytes in, the same bytes out.** A record is a JSON object on one line. A store does not
///   interpret it, and must not reformat it.
/// - **Batches are atomic.** A *batch* is the records of one [`Writer::append`]. No reader ever gets
///   part of one, even after a crash.
/// - **A log has one writer.** When a second one comes, a store either refuses it, or lets it take
///   over and *fences* the first: all further appends of that one fail. A store that cannot tell
///   whether a writer is still alive, as over a network, should fence.
/// - **Readers need no writer**, and disturb none.
///
/// [`Writer`] says what is durable when. `minidsh_testkit::suites::store` checks a store against
/// this contract, as far as that can be done without a crash.
///
/// # Example
///
/// A store in memory, in which the latest writer takes over:
///
/// ```
/// use minidsh_session_api::futures_util::{StreamExt, TryStreamExt, stream};
/// use minidsh_session_api::{Listing, SessionError, SessionId, Store, StoreStream, Writer};
/// use minidsh_session_api::async_trait;
/// use std::collections::HashMap;
/// use std::sync::{Arc, Mutex};
///
/// #[derive(Default)]
/// struct Log {
///     records: Vec<Vec<u8>>,
///     /// Only the writer that holds this number may append.
///     epoch: u64,
/// }
///
/// #[derive(Default)]
/// struct MyStore(Mutex<HashMap<SessionId, Arc<Mutex<Log>>>>);
///
/// #[async_trait]
/// impl Store for MyStore {
///     async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
///         let shared = self.0.lock().unwrap().entry(id.clone()).or_default().clone();
///         let mut log = shared.lock().unwrap();
///         log.epoch += 1;
///         Ok(Box::new(MyWriter { id: id.clone(), log: shared.clone(), epoch: log.epoch }))
///     }
///
///     fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
///         let Some(log) = self.0.lock().unwrap().get(id).cloned() else {
///             return stream::iter([Err(SessionError::NotFound(id.to_string()))]).boxed();
///         };
///         let indices = seq.saturating_sub(1) as usize..log.lock().unwrap().records.len();
///         let record_at = move |index: usize| Ok(log.lock().unwrap().records[index].clone());
///         stream::iter(indices).map(record_at).boxed()
///     }
///
///     fn list(&self) -> StoreStream<Listing> {
///         let ids: Vec<SessionId> = self.0.lock().unwrap().keys().cloned().collect();
///         // A real store gives the time of the last append in place of the 0.
///         stream::iter(ids).map(|id| Ok(Listing::new(id, 0))).boxed()
///     }
///
///     async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
///         let Some(log) = self.0.lock().unwrap().remove(id) else {
///             return Err(SessionError::NotFound(id.to_string()));
///         };
///         log.lock().unwrap().epoch += 1;
///         Ok(())
///     }
/// }
///
/// struct MyWriter {
///     id: SessionId,
///     log: Arc<Mutex<Log>>,
///     epoch: u64,
/// }
///
/// #[async_trait]
/// impl Writer for MyWriter {
///     fn last_seq(&self) -> u64 {
///         self.log.lock().unwrap().records.len() as u64
///     }
///
///     async fn append(
///         &mut self,
///         seq: u64,
///         batch: &[Vec<u8>],
///         _sync: bool,
///     ) -> Result<(), SessionError> {
///         // The check and the write are under one lock, as they would be in one transaction.
///         let mut log = self.log.lock().unwrap();
///         if log.epoch != self.epoch || seq != log.records.len() as u64 + 1 {
///             return Err(SessionError::Fenced(self.id.to_string()));
///         }
///         log.records.extend_from_slice(batch);
///         Ok(())
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), SessionError> {
/// let store = MyStore::default();
/// let id: SessionId = "s".parse()?;
/// let batch = [br#"{"seq":1}"#.to_vec()];
///
/// let mut first = store.open(&id).await?;
/// let mut second = store.open(&id).await?;
/// assert!(matches!(first.append(1, &batch, true).await, Err(SessionError::Fenced(_))));
///
/// second.append(1, &batch, true).await?;
/// let stored: Vec<Vec<u8>> = store.read(&id, 1).try_collect().await?;
/// assert_eq!(stored, batch);
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Becomes the one writer of `id`, making an empty log if there is none.
    ///
    /// If there is a writer already, either this fails, or that one's appends fail from now on with
    /// [`SessionError::Fenced`].
    ///
    /// # Errors
    ///
    /// - [`SessionError::InUse`] if there is a writer, and this store does not fence.
    /// - [`SessionError::Damaged`] or [`SessionError::NewerFormat`] if the store cannot make out
    ///   where the log ends.
    /// - [`SessionError::Store`] if the disk or the database fails.
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError>;

    /// The records of whole batches, from `seq` on, in bounded memory. The first record is at 1.
    ///
    /// # Errors
    ///
    /// The stream gives the records that it can, and then ends with:
    ///
    /// - [`SessionError::NotFound`] if there is no such session;
    /// - [`SessionError::TornTail`] if the log ends in an unfinished batch;
    /// - [`SessionError::Damaged`], [`SessionError::NewerFormat`] or [`SessionError::Store`], as
    ///   for [`open`](Self::open).
    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>>;

    /// Every session, in no particular order, without reading any log.
    ///
    /// # Errors
    ///
    /// The stream ends with [`SessionError::Store`] if the disk or the database fails.
    fn list(&self) -> StoreStream<Listing>;

    /// Removes a session. A writer of it is treated as [`open`](Self::open) treats one.
    ///
    /// # Errors
    ///
    /// - [`SessionError::NotFound`] if there is no such session.
    /// - [`SessionError::InUse`] if it has a writer, and this store does not fence.
    /// - [`SessionError::Store`] if the disk or the database fails.
    async fn delete(&self, id: &SessionId) -> Result<(), SessionError>;

    /// A page of the sessions that `query` asks for.
    ///
    /// The default reads every log. A store that [keeps summaries](Self::keep_summary) reads only
    /// those that have changed since.
    ///
    /// # Errors
    ///
    /// [`SessionError::Store`] if the store fails.
    async fn find(&self, query: &SessionQuery) -> Result<SessionPage, SessionError> {
        let listings: Vec<Listing> = self.list().try_collect().await?;
        let mut summaries = Vec::new();
        for listing in listings {
            match Summary::read(self, &listing.id).await {
                Ok(summary) => summaries.push(summary),
                // It was deleted meanwhile.
                Err(SessionError::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(query.page_of(&summaries))
    }

    /// Offers the store a session's summary, for [`find`](Self::find). A host does so while it is
    /// the session's writer: when it takes up work, and when that comes to rest. So one that says
    /// [`Running`](crate::SessionStatus::Running) may be kept until the next is offered.
    ///
    /// # Errors
    ///
    /// [`SessionError::Store`] if the store fails.
    async fn keep_summary(&self, summary: &Summary) -> Result<(), SessionError> {
        let _ = summary;
        Ok(())
    }

    /// Offers the store the reply that is being written, for followers in other processes. It takes
    /// the place of the last one, and need not be durable. The default drops it.
    ///
    /// # Errors
    ///
    /// [`SessionError::Store`] if the store fails.
    async fn keep_draft(&self, id: &SessionId, draft: &Draft) -> Result<(), SessionError> {
        let _ = (id, draft);
        Ok(())
    }

    /// The last draft that was kept for a session, if any.
    ///
    /// # Errors
    ///
    /// [`SessionError::Store`] if the store fails.
    async fn draft(&self, id: &SessionId) -> Result<Option<Draft>, SessionError> {
        let _ = id;
        Ok(None)
    }
}

/// The right to append to one log. Dropping it gives that up.
///
/// # What is durable when
///
/// | After [`append`](Self::append) | Readers get the batch | It survives a killed process | It survives a power cut |
/// |---|---|---|---|
/// | has succeeded with `sync` | yes | yes | yes, with all before it |
/// | has succeeded without | yes | yes | perhaps |
/// | has failed | perhaps | perhaps | perhaps |
///
/// "Perhaps" is always for the batch as a whole. A writer that cannot tell what a failed append
/// left behind must refuse further ones, so that the session is opened and read again.
///
/// A sync is what lets a tool with side effects start, so a store must never claim one that it has
/// not made. The page of [`Store`] has an example of both traits.
#[async_trait]
pub trait Writer: Send + 'static {
    /// The `seq` of the last record, or 0.
    fn last_seq(&self) -> u64;

    /// Describes a *torn tail*: an unfinished batch that was found at the log's end on opening.
    ///
    /// The session logs the description in a [`SessionRepair`](crate::SessionRepair). The store
    /// must go on finding the tail until an append has taken its place, or a second crash would
    /// hide that records were lost. A store whose writes are atomic has none.
    fn torn_tail(&self) -> Option<String> {
        None
    }

    /// Offers the store a *cache* of what the log folds to at its present end, in place of the last.
    /// It need not be kept, or be durable. The default drops it.
    async fn keep_cache(&mut self, cache: Vec<u8>) {
        let _ = cache;
    }

    /// The last cache that was kept. It must be `None` if that has been damaged, or if the records
    /// that it was made from are no longer the start of this log.
    async fn take_cache(&mut self) -> Option<Vec<u8>> {
        None
    }

    /// Appends all of `batch` or none of it. Its first record must come to lie at `seq`.
    ///
    /// With `sync`, the batch may be empty, and the call then only makes earlier ones durable.
    ///
    /// # Errors
    ///
    /// - [`SessionError::Fenced`] if another writer has taken over, or if `seq` is not one past the
    ///   last record.
    /// - [`SessionError::Store`] if the disk or the database fails.
    async fn append(&mut self, seq: u64, batch: &[Vec<u8>], sync: bool)
    -> Result<(), SessionError>;
}
