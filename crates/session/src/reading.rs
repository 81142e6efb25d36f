//! From stored bytes to records and state, with no writer.

use futures_util::{StreamExt, TryStreamExt, future, stream};
use minidsh_session_api::{Record, SessionError, SessionId, State, Store, StoreStream};

/// Decodes what a store reads from `seq` on.
///
/// An unfinished batch at the end is no error, since a writer may be in the middle of it.
///
/// # Errors
///
/// The stream passes on the store's other errors, and those of [`Record::decode`].
pub fn decode(stored: StoreStream<Vec<u8>>, seq: u64) -> StoreStream<Record> {
    let whole_batches = stored.take_while(|item| {
        let is_torn_tail = matches!(item, Err(SessionError::TornTail { .. }));
        future::ready(!is_torn_tail)
    });
    decode_strictly(whole_batches.boxed(), seq)
}

fn decode_strictly(stored: StoreStream<Vec<u8>>, first_seq: u64) -> StoreStream<Record> {
    let numbered = stored.zip(stream::iter(first_seq..));
    numbered.map(|(item, seq)| item.and_then(|bytes| Record::decode(seq, &bytes))).boxed()
}

/// What a stored log folds to. It works while a writer holds the session, and changes nothing.
///
/// # Errors
///
/// - [`SessionError::NotFound`] if the store has no such session.
/// - [`SessionError::Damaged`] if a record cannot be read, or breaks the grammar.
/// - [`SessionError::NewerFormat`] if a later release wrote the log.
/// - [`SessionError::Store`] if the store fails.
pub async fn load(store: &dyn Store, id: &SessionId) -> Result<State, SessionError> {
    let read_log = |seq| decode(store.read(id, seq), seq);
    fold(State::default(), read_log, |_| {}).await
}

/// Like [`load`], but the log must also end with a whole batch.
///
/// # Errors
///
/// Those of [`load`], and [`SessionError::TornTail`] for an unfinished batch at the end.
pub async fn verify(store: &dyn Store, id: &SessionId) -> Result<State, SessionError> {
    let read_log = |seq| decode_strictly(store.read(id, seq), seq);
    fold(State::default(), read_log, |_| {}).await
}

/// Folds the rest of a log into `state`, without holding the log in memory. `read_log` is given the
/// `seq` to begin at.
///
/// A log with a rewind is read again from its start, and `see` then gets its records again.
pub(crate) async fn fold(
    mut state: State,
    read_log: impl Fn(u64) -> StoreStream<Record>,
    mut see: impl FnMut(&Record),
) -> Result<State, SessionError> {
    loop {
        let mut records = read_log(state.seq() + 1);
        while let Some(record) = records.try_next().await? {
            // The grammar took this record when it was appended, so the log has changed since.
            state.apply(&record).map_err(|error| SessionError::damaged(record.seq, error))?;
            see(&record);
        }
        match state.refold() {
            Some(empty) => state = empty,
            None => return Ok(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryStore;
    use crate::test_sessions::{append_raw, id, open, turn};
    use minidsh_session_api::SessionRewind;
    use serde_json::json;

    #[tokio::test]
    async fn a_log_is_loaded_beside_its_writer_with_its_rewinds_applied() {
        let store = MemoryStore::new();
        let session = open(&store).await;
        session.append_all(turn("first")).await.unwrap();
        session.append(SessionRewind::new(1_u64)).await.unwrap();
        session.append_all(turn("second")).await.unwrap();

        let state = load(&store, &id()).await.unwrap();
        assert_eq!(state.derive_messages()[0].content, "second");
        assert_eq!(state, *session.state());
        assert_eq!(verify(&store, &id()).await.unwrap(), state);
    }

    #[tokio::test]
    async fn a_stored_record_that_breaks_the_grammar_is_damage() {
        let store = MemoryStore::new();
        drop(open(&store).await);
        append_raw(&store, &json!({"seq": 2, "time": 0, "type": "step/end"})).await;

        let loaded = load(&store, &id()).await;
        assert!(matches!(loaded, Err(SessionError::Damaged { line: 2, .. })), "{loaded:?}");
    }

    #[tokio::test]
    async fn decoding_ends_quietly_at_a_torn_tail_but_not_at_damage() {
        let decode_until = async |error| {
            let record = br#"{"seq":4,"time":0,"type":"step/end"}"#.to_vec();
            let stored = stream::iter([Ok(record), Err(error)]).boxed();
            decode(stored, 4).try_collect::<Vec<_>>().await
        };
        assert_eq!(decode_until(SessionError::torn_tail(5)).await.unwrap().len(), 1);
        assert!(decode_until(SessionError::damaged(5, "a flipped bit")).await.is_err());
    }
}
