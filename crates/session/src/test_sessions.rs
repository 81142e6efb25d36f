//! The sessions and stores that this crate's tests are written with.

use crate::{MemoryStore, SessionLog};
use async_trait::async_trait;
use futures_util::TryStreamExt;
use minidsh_context::Scope;
use minidsh_session_api::llm_api::{StopReason, Usage};
use minidsh_session_api::{
    AssistantMessage, EndReason, Event, Listing, Session, SessionError, SessionId, Sessions,
    StepEnd, StepStart, Store, StoreStream, TurnEnd, TurnStart, USER, UserMessage, Writer,
};
use serde_json::Value;
use std::sync::{Arc, Mutex};

/// The session that the other functions here work on.
pub(crate) fn id() -> SessionId {
    "s".parse().unwrap()
}

pub(crate) async fn open(store: &(impl Store + Clone)) -> Arc<dyn Session> {
    open_named(store, id()).await
}

pub(crate) async fn open_named(store: &(impl Store + Clone), id: SessionId) -> Arc<dyn Session> {
    let ctx = Scope::new();
    ctx.provide::<dyn Store>(Arc::new(store.clone()));
    SessionLog.open(&ctx, id.into()).await.unwrap()
}

pub(crate) fn reply() -> Event {
    AssistantMessage::new("reply", StopReason::EndTurn, Usage::new(9, 5)).into()
}

/// The six events of a turn in which the user says `text`.
pub(crate) fn turn(text: &str) -> Vec<Event> {
    vec![
        TurnStart::new().into(),
        StepStart::new().into(),
        UserMessage::new(text, USER).into(),
        reply(),
        StepEnd::new().into(),
        TurnEnd::new(EndReason::Done).into(),
    ]
}

/// The type of each stored record.
pub(crate) async fn kinds(session: &Arc<dyn Session>) -> Vec<String> {
    let records = session.records().await.unwrap();
    records.iter().map(|record| record.event.kind().to_owned()).collect()
}

pub(crate) async fn stored(store: &dyn Store) -> Vec<Vec<u8>> {
    store.read(&id(), 1).try_collect().await.unwrap()
}

/// Stores `record` without the grammar, as a later release or an accident might.
pub(crate) async fn append_raw(store: &dyn Store, record: &Value) {
    let mut writer = store.open(&id()).await.unwrap();
    let seq = writer.last_seq() + 1;
    writer.append(seq, &[record.to_string().into_bytes()], true).await.unwrap();
}

/// What a store was asked to do.
#[derive(Debug, PartialEq)]
pub(crate) struct Append {
    pub(crate) records: usize,
    pub(crate) sync: bool,
}

/// A store that notes its appends and can be made to fail. Like a disk, it finishes no append at the
/// first poll.
#[derive(Clone, Default)]
pub(crate) struct WatchedStore {
    memory: MemoryStore,
    watch: Arc<Mutex<Watch>>,
}

#[derive(Default)]
struct Watch {
    appends: Vec<Append>,
    failing: bool,
    torn_tail: Option<String>,
}

impl WatchedStore {
    /// The appends since this was last called.
    pub(crate) fn take_appends(&self) -> Vec<Append> {
        std::mem::take(&mut self.watch.lock().unwrap().appends)
    }

    pub(crate) fn set_failing(&self, failing: bool) {
        self.watch.lock().unwrap().failing = failing;
    }

    pub(crate) fn set_torn_tail(&self, detail: &str) {
        self.watch.lock().unwrap().torn_tail = Some(detail.into());
    }
}

#[async_trait]
impl Store for WatchedStore {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        let memory = self.memory.open(id).await?;
        Ok(Box::new(WatchedWriter { memory, watch: self.watch.clone() }))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        self.memory.read(id, seq)
    }

    fn list(&self) -> StoreStream<Listing> {
        self.memory.list()
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        self.memory.delete(id).await
    }
}

struct WatchedWriter {
    memory: Box<dyn Writer>,
    watch: Arc<Mutex<Watch>>,
}

#[async_trait]
impl Writer for WatchedWriter {
    fn last_seq(&self) -> u64 {
        self.memory.last_seq()
    }

    fn torn_tail(&self) -> Option<String> {
        self.watch.lock().unwrap().torn_tail.clone()
    }

    async fn append(
        &mut self,
        seq: u64,
        batch: &[Vec<u8>],
        sync: bool,
    ) -> Result<(), SessionError> {
        if self.watch.lock().unwrap().failing {
            return Err(SessionError::store("append", "the disk is full"));
        }
        self.memory.append(seq, batch, sync).await?;
        self.watch.lock().unwrap().appends.push(Append { records: batch.len(), sync });
        // The batch is stored, and the caller does not know it yet.
        tokio::task::yield_now().await;
        Ok(())
    }
}
