//! Writing a new log from stored records. They are copied as bytes, so that fields of later releases
//! survive.

use crate::verify;
use futures_util::{StreamExt, TryStreamExt};
use minidsh_session_api::{Event, Record, SessionError, SessionId, Store, StoreStream, Writer};

/// A batch is written once it is larger than this, so that a long log is not held in memory.
const BATCH_BYTES: usize = 1024 * 1024;

/// Copies a session to another store under the same id, record for record. Returns how many.
///
/// The copy has the same idempotency keys and the same unfinished work, so go on with only one of
/// the two; to go on with both, [`fork`](crate::fork()). Subagents have logs of their own, which are
/// not copied with it.
///
/// # Errors
///
/// - Those of [`verify`], for the original.
/// - [`SessionError::Exists`] if `to` has a session of this id.
/// - The errors of `to`. A copy that fails halfway is removed again.
pub async fn copy(from: &dyn Store, to: &dyn Store, id: &SessionId) -> Result<u64, SessionError> {
    let last_seq = verify(from, id).await?.seq();
    // A writer may have gone on since, but only what was verified is copied.
    let records = from.read(id, 1).take(last_seq as usize);
    write_new_log(to, id, records.boxed()).await?;
    Ok(last_seq)
}

/// Writes `records` as the new log `id`, and removes it again if that fails.
pub(crate) async fn write_new_log(
    store: &dyn Store,
    id: &SessionId,
    records: StoreStream<Vec<u8>>,
) -> Result<(), SessionError> {
    // Looked at before it is opened, since opening could take the session from a writer.
    if let Some(Ok(_)) = store.read(id, 1).next().await {
        return Err(SessionError::Exists(id.to_string()));
    }
    let writer = store.open(id).await?;
    // Someone may have made it in between.
    if writer.last_seq() > 0 {
        return Err(SessionError::Exists(id.to_string()));
    }

    if let Err(error) = write_in_batches(writer, records).await {
        // If this fails too, the first error is still the one that says what went wrong.
        _ = store.delete(id).await;
        return Err(error);
    }
    Ok(())
}

async fn write_in_batches(
    mut writer: Box<dyn Writer>,
    mut records: StoreStream<Vec<u8>>,
) -> Result<(), SessionError> {
    let mut batch = Vec::new();
    let mut batch_seq = 1;
    let mut batch_bytes = 0;
    while let Some(record) = records.try_next().await? {
        let seq = batch_seq + batch.len() as u64;
        // A batch ends only before a step, so a copy that is cut short leaves no call open.
        if batch_bytes > BATCH_BYTES && starts_a_step(seq, &record)? {
            writer.append(batch_seq, &batch, false).await?;
            batch.clear();
            batch_seq = seq;
            batch_bytes = 0;
        }
        batch_bytes += record.len();
        batch.push(record);
    }
    writer.append(batch_seq, &batch, true).await
}

fn starts_a_step(seq: u64, stored: &[u8]) -> Result<bool, SessionError> {
    let record = Record::decode(seq, stored)?;
    Ok(matches!(record.event, Event::StepStart(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryStore;
    use crate::test_sessions::{Append, WatchedStore, append_raw, id, open, stored, turn};
    use serde_json::json;

    #[tokio::test]
    async fn a_copy_keeps_every_byte_and_overwrites_nothing() {
        let from = MemoryStore::new();
        open(&from).await.append_all(turn("first")).await.unwrap();
        append_raw(&from, &json!({"type": "turn/start", "seq": 8, "time": 0, "new": 1})).await;

        let to = MemoryStore::new();
        assert_eq!(copy(&from, &to, &id()).await.unwrap(), 8);
        assert_eq!(stored(&to).await, stored(&from).await);

        // Told apart from `InUse`, which would show that the copy tried to take the session.
        let _writer = to.open(&id()).await.unwrap();
        let again = copy(&from, &to, &id()).await;
        assert!(matches!(again, Err(SessionError::Exists(_))), "{again:?}");
    }

    #[tokio::test]
    async fn a_long_log_is_cut_into_batches_before_a_step_and_synced_at_its_end() {
        let from = MemoryStore::new();
        let session = open(&from).await;
        for text in [&"x".repeat(BATCH_BYTES), "second", "third"] {
            session.append_all(turn(text)).await.unwrap();
        }

        let to = WatchedStore::default();
        copy(&from, &to, &id()).await.unwrap();
        assert_eq!(
            to.take_appends(),
            [Append { records: 8, sync: false }, Append { records: 11, sync: true }]
        );
    }

    #[tokio::test]
    async fn a_copy_that_fails_is_removed() {
        let from = MemoryStore::new();
        drop(open(&from).await);
        let to = WatchedStore::default();
        to.set_failing(true);

        assert!(copy(&from, &to, &id()).await.is_err());
        assert_eq!(to.list().count().await, 0);
    }
}
