//! From stored bytes to records and state, with no writer.

use futures_util::{StreamExt, TryStreamExt, future, stream};
use minidsh_session_api::{Record, SessionError, SessionId, State, Store, StoreStream};

/// Decodes what a store reads from `seq` on. An unfinished batch at the end is no error.
pub fn decode(stored: StoreStream<Vec<u8>>, seq: u64) -> StoreStream<Record> {
    let whole =
        |item: &Result<_, _>| future::ready(!matches!(item, Err(SessionError::TornTail { .. })));
    decode_all(Box::pin(stored.take_while(whole)), seq)
}

fn decode_all(stored: StoreStream<Vec<u8>>, seq: u64) -> StoreStream<Record> {
    Box::pin(stored.zip(stream::iter(seq..)).map(|(bytes, seq)| Record::decode(seq, &bytes?)))
}

/// What a stored log folds to. Works while a writer holds it.
pub async fn load(store: &dyn Store, id: &SessionId) -> Result<State, SessionError> {
    fold(State::default(), || decode(store.read(id, 1), 1), |_| {}).await
}

/// Like [`load`], but an unfinished batch at the end is an error too.
pub async fn verify(store: &dyn Store, id: &SessionId) -> Result<State, SessionError> {
    fold(State::default(), || decode_all(store.read(id, 1), 1), |_| {}).await
}

/// Folds a log into the empty `state`, and once more if it holds a rewind.
pub(crate) async fn fold(
    mut state: State,
    read: impl Fn() -> StoreStream<Record>,
    mut see: impl FnMut(&Record),
) -> Result<State, SessionError> {
    loop {
        let mut records = read();
        while let Some(record) = records.try_next().await? {
            state.apply(&record).map_err(|e| SessionError::damaged(record.seq, e))?;
            see(&record);
        }
        match state.refold() {
            Some(again) => state = again,
            None => return Ok(state),
        }
    }
}
