//! An open session: check, write, publish, tell.

use crate::clock::{SystemClock, short};
use crate::{MemoryStore, decode, reading::fold};
use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_session_api::*;
use std::any::{Any, TypeId};
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::OwnedMutexGuard;

/// The usual [`Sessions`]. Mounting it provides it.
///
/// It keeps logs in the [`Store`] that the opener's context sees. If there is none when it is
/// mounted, it provides a [`MemoryStore`].
#[derive(Debug, Clone, Copy)]
pub struct SessionLog;

impl Plugin for SessionLog {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Sessions>(Arc::new(self));
        if ctx.get::<dyn Store>().is_err() {
            MemoryStore::new().mount(ctx);
        }
    }
}

#[async_trait]
impl Sessions for SessionLog {
    async fn open(
        &self,
        ctx: &Context,
        spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError> {
        let store = ctx.get::<dyn Store>()?;
        let clock = ctx.get::<dyn Clock>().unwrap_or_else(|_| Arc::new(SystemClock));
        let uid = clock.uid();
        let id = spec.id.map_or_else(|| short(&uid).parse(), Ok)?;
        let writer = store.open(&id).await?;

        let (mut seen, mut state, mut first) = (HashSet::new(), State::default(), Vec::new());
        if writer.last_seq() == 0 {
            let start = SessionStart::new(FORMAT, id.as_str(), uid).workspace(spec.workspace);
            first.push(start.parent(spec.parent.map(|id| id.to_string())).into());
        } else {
            let remember = |record: &Record| seen.extend(sender_id(record).map(Box::from));
            state = fold(state, || decode(store.read(&id, 1), 1), remember).await?;
        }
        first.extend(writer.torn_tail().map(|detail| SessionRepair::new(detail).into()));

        let shared =
            Shared { id, ctx: ctx.clone(), store, clock, state: Mutex::new(Arc::new(state)) };
        let pen = Arc::new(Pen { writer: Some(writer), seen, projections: Vec::new() }.into());
        let session: Arc<dyn Session> = Arc::new(Log { shared: Arc::new(shared), pen });
        session.append_all(first).await?;
        Ok(session)
    }
}

struct Log {
    shared: Arc<Shared>,
    pen: Arc<tokio::sync::Mutex<Pen>>,
}

struct Shared {
    id: SessionId,
    ctx: Context,
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    state: Mutex<Arc<State>>,
}

/// What only the one append in progress may touch.
struct Pen {
    writer: Option<Box<dyn Writer>>,
    /// The ids that senders gave their inputs and cancels.
    seen: HashSet<Box<str>>,
    projections: Vec<(TypeId, Arc<Mutex<dyn Projection>>)>,
}

impl Pen {
    fn writer(&mut self) -> Result<&mut Box<dyn Writer>, SessionError> {
        self.writer.as_mut().ok_or_else(|| SessionError::store("append", "the session is closed"))
    }
}

#[async_trait]
impl Session for Log {
    fn id(&self) -> &SessionId {
        &self.shared.id
    }

    fn state(&self) -> Arc<State> {
        lock(&self.shared.state).clone()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        let pen = self.pen.clone().lock_owned().await;
        let mut state = State::clone(&self.state());
        let (time, mut records) = (self.shared.clock.now(), Vec::<Record>::new());
        let batch = decide(&state);
        let offered = !batch.is_empty();
        for event in batch {
            state.check_known()?;
            let record = Record::new(state.seq() + 1, time, event);
            if sender_id(&record).is_some_and(|id| pen.seen.contains(id)) {
                continue;
            }
            if records.is_empty() && matches!(record.event, Event::ToolCalled(_)) {
                let rule = "it belongs in one batch with its reply";
                return Err(SessionError::rejected(&record, rule));
            }
            state.apply(&record)?;
            records.push(record);
        }
        if records.is_empty() {
            drop(pen);
            // The process that took a repeated input first may have died before it synced.
            return if offered { self.sync().await } else { Ok(()) };
        }
        if let Some(again) = state.refold() {
            let with_batch = || self.read(1).chain(stream::iter(records.clone()).map(Ok)).boxed();
            state = fold(again, with_batch, |_| {}).await?;
        }
        to_the_end(self.shared.clone().write(pen, records, state)).await
    }

    async fn sync(&self) -> Result<(), SessionError> {
        let mut pen = self.pen.clone().lock_owned().await;
        let seq = self.state().seq() + 1;
        to_the_end(async move { pen.writer()?.append(seq, &[], true).await }).await
    }

    async fn close(&self) {
        self.pen.lock().await.writer = None;
    }

    fn read(&self, seq: u64) -> StoreStream<Record> {
        decode(self.shared.store.read(&self.shared.id, seq), seq.max(1))
    }

    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
        let kind = (&*lock(&empty) as &dyn Any).type_id();
        let mut pen = self.pen.lock().await;
        if let Some((_, fed)) = pen.projections.iter().find(|(fed, _)| *fed == kind) {
            return Ok(fed.clone());
        }
        let mut records = self.read(1);
        while let Some(record) = records.try_next().await? {
            lock(&empty).apply(&record);
        }
        pen.projections.push((kind, empty.clone()));
        Ok(empty)
    }
}

impl Shared {
    async fn write(
        self: Arc<Self>,
        mut pen: OwnedMutexGuard<Pen>,
        records: Vec<Record>,
        state: State,
    ) -> Result<(), SessionError> {
        let batch = records.iter().map(Record::encode).collect::<Result<Vec<_>, _>>()?;
        let sync = records.iter().any(|record| record.event.needs_sync());
        pen.writer()?.append(records[0].seq, &batch, sync).await?;
        // Published only now, so that no one acts on what the store does not have.
        *lock(&self.state) = Arc::new(state);
        for record in &records {
            pen.seen.extend(sender_id(record).map(Box::from));
            // One that panics is dropped, and panics again for whoever next asks for it.
            pen.projections.retain(|(_, fed)| {
                catch_unwind(AssertUnwindSafe(|| lock(fed).apply(record))).is_ok()
            });
            self.ctx.emit(record);
        }
        Ok(())
    }
}

/// Runs a write to its end even if the caller is dropped. Only a write that has to wait needs a task.
async fn to_the_end(
    write: impl Future<Output = Result<(), SessionError>> + Send + 'static,
) -> Result<(), SessionError> {
    let mut write = Box::pin(write);
    match write.as_mut().now_or_never() {
        Some(done) => done,
        None => tokio::spawn(write).await.map_err(|e| SessionError::store("finish a write", e))?,
    }
}

/// The id by which a repeated input or cancel is known.
fn sender_id(record: &Record) -> Option<&str> {
    match &record.event {
        Event::InputQueued(input) if input.id != InputQueued::id_at(record.seq) => Some(&input.id),
        Event::TurnCancel(cancel) => cancel.id.as_deref(),
        _ => None,
    }
}

pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
