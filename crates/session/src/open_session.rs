//! An open session. Each append checks its batch, stores it, publishes the new state, and then tells
//! the projections and observers, in that order.

use crate::cache::Cache;
use crate::implicit_store::Lease;
use crate::lock::lock;
use crate::log::Folded;
use crate::reading::{decode, fold};
use crate::sender_ids::SenderIds;
use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_session_api::{
    Clock, Decide, Event, Projection, Record, Session, SessionError, SessionId, State, Store,
    StoreStream, Writer,
};
use std::any::{Any, TypeId};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

/// A new log is kept in memory up to this length. Plugins first ask for their projections before the
/// first request, and each would otherwise read the store.
const MAX_HEAD_RECORDS: usize = 8;

pub(crate) struct OpenSession {
    shared: Arc<Shared>,
    appender: Arc<AsyncMutex<Appender>>,
    /// After the appender, so that the writer is gone when the log may be forgotten.
    _lease: Option<Lease>,
}

/// What is read without waiting for an append. A write that outlives its caller holds it too.
struct Shared {
    id: SessionId,
    ctx: Context,
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    /// The fold of all that the store has taken. Each append replaces it whole.
    state: Mutex<Arc<State>>,
}

/// What only the one append in progress may touch. Appends take turns by locking it.
struct Appender {
    /// `None` once the session is closed.
    writer: Option<Box<dyn Writer>>,
    sender_ids: SenderIds,
    projections: Vec<Followed>,
    cache: Cache,
    /// The whole log, while it is new and short.
    head: Option<Vec<Record>>,
}

/// A projection that is fed every new record.
struct Followed {
    type_id: TypeId,
    projection: Arc<Mutex<dyn Projection>>,
}

impl OpenSession {
    /// A session whose stored log has been `folded`.
    pub(crate) fn new(
        id: SessionId,
        ctx: Context,
        store: Arc<dyn Store>,
        clock: Arc<dyn Clock>,
        writer: Box<dyn Writer>,
        folded: Folded,
    ) -> Self {
        let Folded { state, sender_ids, cache } = folded;
        let head = if state.seq() == 0 { Some(Vec::new()) } else { None };
        let shared = Shared { id, ctx, store, clock, state: Mutex::new(Arc::new(state)) };
        let appender =
            Appender { writer: Some(writer), sender_ids, projections: Vec::new(), cache, head };
        OpenSession {
            shared: Arc::new(shared),
            appender: Arc::new(AsyncMutex::new(appender)),
            _lease: None,
        }
    }

    pub(crate) fn with_lease(self, lease: Option<Lease>) -> Self {
        OpenSession { _lease: lease, ..self }
    }

    /// Folds the stored log and then `batch`, which is not stored yet, into the `empty` state.
    async fn refold(&self, empty: State, batch: &[Record]) -> Result<State, SessionError> {
        let read_log = |seq| {
            let unstored = stream::iter(batch.to_vec()).map(Ok);
            self.read(seq).chain(unstored).boxed()
        };
        fold(empty, read_log, |_| {}).await
    }
}

#[async_trait]
impl Session for OpenSession {
    fn id(&self) -> &SessionId {
        &self.shared.id
    }

    fn state(&self) -> Arc<State> {
        lock(&self.shared.state).clone()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        let appender = self.appender.clone().lock_owned().await;

        // The batch is tried on a copy, so one that fails leaves no trace.
        let mut state = State::clone(&self.state());
        let time = self.shared.clock.now();
        let events = decide(&state);
        if events.is_empty() {
            return Ok(());
        }
        let records = apply_batch(&mut state, events, time, &appender.sender_ids)?;

        if records.is_empty() {
            // All were repeats. Their sender is about to be told that they are safe, but the process
            // that took them first may have died before it synced.
            drop(appender);
            return self.sync().await;
        }
        if let Some(empty) = state.refold() {
            state = self.refold(empty, &records).await?;
        }
        run_to_completion(self.shared.clone().write(appender, records, state)).await
    }

    async fn sync(&self) -> Result<(), SessionError> {
        let mut appender = self.appender.clone().lock_owned().await;
        let next_seq = self.state().seq() + 1;
        run_to_completion(async move {
            let writer = appender.writer()?;
            writer.append(next_seq, &[], true).await
        })
        .await
    }

    async fn close(&self) {
        self.appender.lock().await.writer = None;
    }

    fn read(&self, seq: u64) -> StoreStream<Record> {
        let stored = self.shared.store.read(&self.shared.id, seq);
        // Reading from 0 is reading from the first record.
        decode(stored, seq.max(1))
    }

    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
        let type_id = type_of(&*lock(&empty));
        // Held throughout, so that no record is appended between the fold and the following.
        let mut appender = self.appender.lock().await;
        for followed in &appender.projections {
            if followed.type_id == type_id {
                return Ok(followed.projection.clone());
            }
        }

        let restored_up_to = appender.cache.restore(&mut *lock(&empty));
        let mut records = match appender.head.clone() {
            Some(whole_log) => stream::iter(whole_log).map(Ok).boxed(),
            None => self.read(restored_up_to + 1),
        };
        while let Some(record) = records.try_next().await? {
            lock(&empty).apply(&record);
        }
        appender.projections.push(Followed { type_id, projection: empty.clone() });
        Ok(empty)
    }
}

impl Shared {
    /// Stores `records`, which are not empty and lead to `state`, and then makes them known.
    async fn write(
        self: Arc<Self>,
        mut appender: OwnedMutexGuard<Appender>,
        records: Vec<Record>,
        state: State,
    ) -> Result<(), SessionError> {
        let batch = records.iter().map(Record::encode).collect::<Result<Vec<_>, _>>()?;
        let sync = records.iter().any(|record| record.event.needs_sync());
        let writer = appender.writer()?;
        writer.append(records[0].seq, &batch, sync).await?;

        // Published only now, so that no one acts on what the store does not have.
        let state = Arc::new(state);
        *lock(&self.state) = state.clone();
        for record in &records {
            appender.sender_ids.remember(record);
            appender.feed_projections(record);
            self.ctx.emit(record);
        }

        let ends_turn = matches!(records.last(), Some(Record { event: Event::TurnEnd(_), .. }));
        appender.keep_head(records, ends_turn);
        if ends_turn && appender.cache.is_due(&state) {
            appender.renew_cache(&state).await;
        }
        Ok(())
    }
}

impl Appender {
    fn writer(&mut self) -> Result<&mut Box<dyn Writer>, SessionError> {
        self.writer.as_mut().ok_or_else(|| SessionError::store("append", "the session is closed"))
    }

    fn keep_head(&mut self, records: Vec<Record>, ends_turn: bool) {
        self.head.take_if(|head| ends_turn || head.len() + records.len() > MAX_HEAD_RECORDS);
        if let Some(head) = &mut self.head {
            head.extend(records);
        }
    }

    async fn renew_cache(&mut self, state: &State) {
        for followed in &self.projections {
            // As in `feed_projections`, the append must not fail. That projection is only not cached.
            let note = || self.cache.note(&mut *lock(&followed.projection), state.seq());
            _ = catch_unwind(AssertUnwindSafe(note));
        }
        if let Some(bytes) = self.cache.encode(state, &self.sender_ids)
            && let Some(writer) = &mut self.writer
        {
            writer.keep_cache(bytes).await;
        }
    }

    fn feed_projections(&mut self, record: &Record) {
        // The record is stored, so a projection's panic must not fail the append. That projection is
        // dropped, and panics again for whoever next asks for it.
        self.projections.retain(|followed| {
            let feed = AssertUnwindSafe(|| lock(&followed.projection).apply(record));
            catch_unwind(feed).is_ok()
        });
    }
}

/// Numbers `events` and applies them to `state`. Returns their records, without any repeats.
fn apply_batch(
    state: &mut State,
    events: Vec<Event>,
    time: u64,
    sender_ids: &SenderIds,
) -> Result<Vec<Record>, SessionError> {
    let mut records = Vec::new();
    for event in events {
        state.check_known()?;
        let record = Record::new(state.seq() + 1, time, event);
        if sender_ids.is_repeat(&record) {
            continue;
        }
        // A crash between two batches would leave a reply that seems to make fewer calls than it
        // did. The grammar sees no batches, so this one rule is checked here.
        if records.is_empty() && matches!(record.event, Event::ToolCalled(_)) {
            return Err(SessionError::rejected(&record, "it belongs in one batch with its reply"));
        }
        state.apply(&record)?;
        records.push(record);
    }
    Ok(records)
}

/// Runs a write to its end even if the caller is dropped. One that stopped halfway could leave
/// records in the store that the state does not have.
async fn run_to_completion(
    write: impl Future<Output = Result<(), SessionError>> + Send + 'static,
) -> Result<(), SessionError> {
    let mut write = Box::pin(write);
    // Most writes are done at their first poll. Only one that has to wait is worth a task.
    if let Some(result) = write.as_mut().now_or_never() {
        return result;
    }
    match tokio::spawn(write).await {
        Ok(result) => result,
        Err(error) => Err(SessionError::store("finish a write", error)),
    }
}

/// The concrete type behind `projection`.
fn type_of(projection: &dyn Projection) -> TypeId {
    let projection: &dyn Any = projection;
    projection.type_id()
}

#[cfg(test)]
mod tests;
