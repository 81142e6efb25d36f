use crate::suites;
use crate::suites::contract::assert_breaks;
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh::session::MemoryStore;
use minidsh::session_api::{Listing, SessionError, SessionId, Store, StoreStream, Writer};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    ReadsMissingAsEmpty,
    IgnoresSeq,
    ReformatsRecords,
    ReadsOnlyOnePage,
    AllowsTwoWriters,
    ListsTwice,
    KeepsDeleted,
}

/// A store or a writer with one fault.
struct Faulty<T> {
    inner: T,
    fault: Fault,
}

#[async_trait]
impl Store for Faulty<MemoryStore> {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        let writer = match self.inner.open(id).await {
            Err(_) if self.fault == Fault::AllowsTwoWriters => MemoryStore::new().open(id).await?,
            opened => opened?,
        };
        Ok(Box::new(Faulty { inner: writer, fault: self.fault }))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        let records = self.inner.read(id, seq);
        match self.fault {
            Fault::ReadsMissingAsEmpty => stream::empty().boxed(),
            Fault::ReformatsRecords => records.map_ok(reformat).boxed(),
            Fault::ReadsOnlyOnePage => records.take(1000).boxed(),
            _ => records,
        }
    }

    fn list(&self) -> StoreStream<Listing> {
        match self.fault {
            Fault::ListsTwice => self.inner.list().chain(self.inner.list()).boxed(),
            _ => self.inner.list(),
        }
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        self.inner.delete(id).await?;
        if self.fault == Fault::KeepsDeleted {
            self.inner.open(id).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Writer for Faulty<Box<dyn Writer>> {
    fn last_seq(&self) -> u64 {
        self.inner.last_seq()
    }

    async fn append(
        &mut self,
        seq: u64,
        batch: &[Vec<u8>],
        sync: bool,
    ) -> Result<(), SessionError> {
        let seq = if self.fault == Fault::IgnoresSeq { self.last_seq() + 1 } else { seq };
        self.inner.append(seq, batch, sync).await
    }
}

fn reformat(record: Vec<u8>) -> Vec<u8> {
    let value: Value = serde_json::from_slice(&record).unwrap();
    value.to_string().into_bytes()
}

#[tokio::test]
async fn a_sound_store_passes_and_is_left_empty() {
    let store = MemoryStore::new();
    tokio::spawn(suites::store(store.clone())).await.unwrap();
    assert_eq!(store.list().count().await, 0);
}

#[tokio::test]
async fn each_fault_is_reported_as_the_requirement_that_it_breaks() {
    for (fault, requirement) in [
        (Fault::ReadsMissingAsEmpty, "reading a missing session is NotFound"),
        (Fault::IgnoresSeq, "a batch at the wrong seq is refused"),
        (Fault::ReformatsRecords, "reading from seq 1 gives the same bytes\nexpected { \"spaced\""),
        (Fault::ReadsOnlyOnePage, "reading from seq 1 gives the same bytes\nexpected 2505 records"),
        (Fault::AllowsTwoWriters, "a writer that was taken over is fenced"),
        (Fault::ListsTwice, "each session is listed once\nexpected 1\nfound 2"),
        (Fault::KeepsDeleted, "a deleted session is not listed"),
    ] {
        let store = Faulty { inner: MemoryStore::new(), fault };
        assert_breaks(suites::store(store), requirement).await;
    }
}
