//! The suite for [`Store`].

use super::contract::Contract;
use futures_util::{StreamExt, TryStreamExt};
use minidsh::session_api::{Listing, SessionError, SessionId, Store, Writer};
use serde_json::json;
use std::hash::{BuildHasher, RandomState};

#[cfg(test)]
mod tests;

const STORE: Contract = Contract("Store");

const SYNCED: bool = true;
const UNSYNCED: bool = false;

/// Enough records that a store which reads in pages needs several.
const SMALL_RECORDS: usize = 2500;

/// How many records are in the first batch.
const FIRST_BATCH: usize = 2;

/// Checks a [`Store`] against its contract.
///
/// The suite checks that records come back byte for byte, that a batch at the wrong `seq` is refused,
/// that a session has one writer at a time, and that sessions can be listed and deleted. It cannot
/// check that a sync survives a power cut.
///
/// It uses random ids and deletes them afterwards, so the store may hold other sessions.
///
/// # Panics
/// At the first requirement that `store` breaks, naming it.
pub async fn store(store: impl Store) {
    let id = random_id();
    let other_id = random_id();
    let records = awkward_records();

    check_missing_session(&store, &id).await;
    check_first_batch(&store, &id, &records).await;
    let writer = check_reopening(&store, &id, &records).await;
    check_reading(&store, &id, &records).await;

    let other_writer = check_second_session(&store, &other_id, &records).await;
    check_one_writer(&store, &id, writer, &records).await;
    drop(other_writer);

    check_listing_and_deleting(&store, &id, &other_id).await;
    check_cache(&store, &records).await;
}

/// A store need keep no cache. If it does, it gives the latest one back, and only for the same log.
async fn check_cache(store: &impl Store, records: &[Vec<u8>]) {
    let id = random_id();
    let rule = "a cache comes back as it was last kept, or not at all";
    let begin_log = async || {
        let mut writer = store.open(&id).await.expect(rule);
        writer.append(1, &records[..FIRST_BATCH], SYNCED).await.expect(rule);
        writer
    };
    let take_cache = async || store.open(&id).await.expect(rule).take_cache().await;

    let mut writer = begin_log().await;
    writer.keep_cache(b"first".to_vec()).await;
    writer.keep_cache(b"second\0\n".to_vec()).await;
    drop(writer);
    assert!(take_cache().await.is_none_or(|cache| cache == b"second\0\n"), "{rule}");

    store.delete(&id).await.expect(rule);
    drop(begin_log().await);
    assert!(take_cache().await.is_none(), "a session's cache is deleted with it");
    store.delete(&id).await.expect(rule);
}

fn random_id() -> SessionId {
    let random = RandomState::new().hash_one(0);
    format!("suite-{random:016x}").parse().expect("a valid id")
}

/// Records that a store would change if it parsed, escaped or cut them.
fn awkward_records() -> Vec<Vec<u8>> {
    let two_megabytes = "long ".repeat(400_000);
    let mut records = Vec::new();
    for text in ["plain", "nul \0 quote \" line\n", "你好 🦀 \u{2028}", &two_megabytes] {
        // The keys are out of order, in case the store sorts them.
        records.push(json!({"z": text, "a": 1.50}).to_string().into_bytes());
    }
    // This one has the fields that the JSONL store adds to a line.
    records.push(br#"{ "spaced" : 1.0e0, "end":true,"crc":"00000000"}"#.to_vec());
    for count in 0..SMALL_RECORDS {
        records.push(json!({"count": count}).to_string().into_bytes());
    }
    records
}

async fn check_missing_session(store: &dyn Store, id: &SessionId) {
    require_not_found(read(store, id, 1).await, "reading a missing session is NotFound");
    require_not_found(store.delete(id).await, "deleting a missing session is NotFound");
}

async fn check_first_batch(store: &dyn Store, id: &SessionId, records: &[Vec<u8>]) {
    let mut writer = STORE.require_ok(store.open(id).await, "a new session opens");
    STORE.require_eq(writer.last_seq(), 0, "a new session is empty");
    STORE.require_eq(writer.torn_tail(), None, "a new session has no torn tail");

    let batch = &records[..FIRST_BATCH];
    STORE.require_ok(writer.append(1, batch, UNSYNCED).await, "the first batch is taken");
    let found = STORE.require_ok(read(store, id, 1).await, "a reader works beside the writer");
    require_same_records(&found, batch, "an unsynced batch can be read");

    let next_seq = FIRST_BATCH as u64 + 1;
    for wrong_seq in [next_seq - 1, next_seq + 1] {
        let appended = writer.append(wrong_seq, &records[..1], SYNCED).await;
        STORE.require_err(appended, "a batch at the wrong seq is refused");
    }
}

/// Appends the rest of `records`, and returns the writer.
async fn check_reopening(
    store: &dyn Store,
    id: &SessionId,
    records: &[Vec<u8>],
) -> Box<dyn Writer> {
    let opened = store.open(id).await;
    let mut writer = STORE.require_ok(opened, "a session opens again once its writer is dropped");
    let last_seq = FIRST_BATCH as u64;
    STORE.require_eq(writer.last_seq(), last_seq, "a refused batch leaves nothing behind");

    let appended = writer.append(last_seq + 1, &records[FIRST_BATCH..], SYNCED).await;
    STORE.require_ok(appended, "a large batch is taken");

    let last_seq = records.len() as u64;
    STORE.require_ok(writer.append(last_seq + 1, &[], SYNCED).await, "an empty batch only syncs");
    STORE.require_eq(writer.last_seq(), last_seq, "last_seq follows the appends");
    writer
}

async fn check_reading(store: &dyn Store, id: &SessionId, records: &[Vec<u8>]) {
    let end = records.len() as u64 + 1;
    // From the start, from inside each batch, from the end and from beyond it.
    for seq in [1, 2, 1500, end, end + 5] {
        let requirement = format!("reading from seq {seq} gives the same bytes");
        let found = STORE.require_ok(read(store, id, seq).await, &requirement);
        let expected = records.get(seq as usize - 1..).unwrap_or_default();
        require_same_records(&found, expected, &requirement);
    }
}

async fn check_second_session(
    store: &dyn Store,
    id: &SessionId,
    records: &[Vec<u8>],
) -> Box<dyn Writer> {
    let mut writer = STORE.require_ok(store.open(id).await, "two sessions can be open at once");
    let appended = writer.append(1, &records[..1], SYNCED).await;
    STORE.require_ok(appended, "each session has its own seqs");
    writer
}

/// A store may refuse a second writer or let it take over. Either way, only one can append.
async fn check_one_writer(
    store: &dyn Store,
    id: &SessionId,
    mut first: Box<dyn Writer>,
    records: &[Vec<u8>],
) {
    let next_seq = records.len() as u64 + 1;
    let batch = &records[..1];

    let mut second = match store.open(id).await {
        Err(SessionError::InUse(_)) => None,
        opened => {
            Some(STORE.require_ok(opened, "a second writer is refused as InUse, or takes over"))
        }
    };
    if second.is_some() {
        let requirement = "a writer that was taken over is fenced";
        let error = STORE.require_err(first.append(next_seq, batch, SYNCED).await, requirement);
        if !matches!(error, SessionError::Fenced(_)) {
            STORE.broken(requirement, &format!("it failed with {error:?}"));
        }
    }

    let survivor = second.as_mut().unwrap_or(&mut first);
    STORE.require_ok(survivor.append(next_seq, batch, SYNCED).await, "exactly one writer goes on");
    let count = store.read(id, 1).count().await;
    STORE.require_eq(count, records.len() + 1, "only the surviving writer's batch is kept");
}

async fn check_listing_and_deleting(store: &dyn Store, id: &SessionId, other_id: &SessionId) {
    STORE.require_eq(times_listed(store, id).await, 1, "each session is listed once");
    STORE.require_eq(times_listed(store, other_id).await, 1, "each session is listed once");

    STORE.require_ok(store.delete(id).await, "a session can be deleted");
    STORE.require_eq(times_listed(store, id).await, 0, "a deleted session is not listed");
    STORE.require_eq(times_listed(store, other_id).await, 1, "only the named session is deleted");

    let writer = STORE.require_ok(store.open(id).await, "a deleted session's id can be used again");
    STORE.require_eq(writer.last_seq(), 0, "nothing of a deleted session is left");
    drop(writer);

    STORE.require_ok(store.delete(id).await, "a session can be deleted");
    STORE.require_ok(store.delete(other_id).await, "a session can be deleted");
}

async fn read(store: &dyn Store, id: &SessionId, seq: u64) -> Result<Vec<Vec<u8>>, SessionError> {
    store.read(id, seq).try_collect().await
}

async fn times_listed(store: &dyn Store, id: &SessionId) -> usize {
    let listed = store.list().try_collect().await;
    let listings: Vec<Listing> = STORE.require_ok(listed, "sessions can be listed");
    listings.iter().filter(|listing| listing.id == *id).count()
}

#[track_caller]
fn require_not_found<T>(result: Result<T, SessionError>, requirement: &str) {
    let error = STORE.require_err(result, requirement);
    if !matches!(error, SessionError::NotFound(_)) {
        STORE.broken(requirement, &format!("it failed with {error:?}"));
    }
}

/// Shows only the start of the first record that differs, since the records come to megabytes.
#[track_caller]
fn require_same_records(found: &[Vec<u8>], expected: &[Vec<u8>], requirement: &str) {
    for (found, expected) in found.iter().zip(expected) {
        if found != expected {
            let expected = String::from_utf8_lossy(expected);
            let found = String::from_utf8_lossy(found);
            STORE.broken(requirement, &format!("expected {expected:.200}\nfound {found:.200}"));
        }
    }
    if found.len() != expected.len() {
        let detail = format!("expected {} records\nfound {}", expected.len(), found.len());
        STORE.broken(requirement, &detail);
    }
}
