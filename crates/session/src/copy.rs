//! New logs from old ones. Records are copied as bytes, so fields of later releases survive.

use crate::clock::{SystemClock, short};
use crate::decode;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_session_api::*;
use serde_json::{Map, Value};

/// Copies a session to another store under the same id, record for record. Returns how many.
///
/// The copy has the same idempotency keys and owes the same work, so go on with only one of the two.
/// Subagents have logs of their own, which are not copied with it.
pub async fn copy(from: &dyn Store, to: &dyn Store, id: &SessionId) -> Result<u64, SessionError> {
    let last = crate::verify(from, id).await?.seq();
    write(to, id, from.read(id, 1).take(last as usize).boxed()).await?;
    Ok(last)
}

/// Makes a new session from the first `turns` turns of `id`, or from all that can be read of it.
///
/// This also rescues the part of a log before its damage. A call that is open where the copy ends
/// may run in the original, so in the fork its outcome is unknown.
pub async fn fork(
    store: &dyn Store,
    id: &SessionId,
    turns: Option<u64>,
) -> Result<SessionId, SessionError> {
    let (mut state, mut kept, mut records) = (State::default(), None, decode(store.read(id, 1), 1));
    while let Some(record) = records.next().await {
        let record = match record.and_then(|record| state.apply(&record).map(|()| record)) {
            Err(SessionError::Damaged { .. } | SessionError::Rejected { .. })
                if state.seq() > 0 =>
            {
                break;
            }
            record => record?,
        };
        let ends = match record.event {
            Event::TurnEnd(_) => state.last_turn().map(|turn| turn.number),
            Event::SessionStart(_) => Some(0),
            _ => None,
        };
        if turns.is_none() || ends == turns {
            kept = Some((record.seq, state.turn().is_some()));
        }
    }
    let missing = || turns.map_or(SessionError::NotFound(id.to_string()), SessionError::NoSuchTurn);
    let (last, open) = kept.ok_or_else(missing)?;

    let uid = SystemClock.uid();
    let fork: SessionId = short(&uid).parse()?;
    let mut stored = store.read(id, 1).take(last as usize);
    let first = stored.try_next().await?.ok_or_else(missing)?;
    let mut start: Map<String, Value> =
        serde_json::from_slice(&first).map_err(|e| SessionError::store("fork", e))?;
    for (key, value) in [("id", fork.as_str()), ("uid", &uid), ("forked_from", id.as_str())] {
        start.insert(key.into(), value.into());
    }
    let repair = SessionRepair::new(format!("forked from {id} in the middle of a turn"));
    let mut added = Vec::from_iter(open.then(|| Event::from(repair)));
    // Under a new `uid` even an idempotent call would be a new one, so only a read may run again.
    for call in state.step().filter(|_| open).into_iter().flat_map(Step::open_calls) {
        let mut call = CallState::clone(call);
        call.in_doubt = true;
        added.extend(
            call.started
                .as_ref()
                .is_none_or(|start| start.effect != Effect::Read)
                .then(|| call.abandoned().into()),
        );
    }
    let added = (last + 1..)
        .zip(added)
        .map(|(seq, event)| Record::new(seq, SystemClock.now(), event).encode());
    let start = stream::iter([Ok(Value::from(start).to_string().into_bytes())]);
    write(store, &fork, start.chain(stored).chain(stream::iter(added)).boxed()).await?;
    Ok(fork)
}

/// Writes a new log, and removes it again if that fails.
async fn write(
    store: &dyn Store,
    id: &SessionId,
    records: StoreStream<Vec<u8>>,
) -> Result<(), SessionError> {
    let exists = || SessionError::Exists(id.to_string());
    // Looked at first, since opening could take the session from a writer.
    if matches!(store.read(id, 1).next().await, Some(Ok(_))) {
        return Err(exists());
    }
    let writer = store.open(id).await?;
    if writer.last_seq() > 0 {
        return Err(exists());
    }
    let written = fill(writer, records).await;
    if written.is_err() {
        _ = store.delete(id).await;
    }
    written
}

async fn fill(
    mut writer: Box<dyn Writer>,
    mut records: StoreStream<Vec<u8>>,
) -> Result<(), SessionError> {
    let (mut seq, mut batch, mut bytes) = (1, Vec::new(), 0);
    while let Some(record) = records.try_next().await? {
        // A batch ends only before a step, so a copy that is cut short leaves no call open.
        let at = seq + batch.len() as u64;
        if bytes > 1 << 20 && matches!(Record::decode(at, &record)?.event, Event::StepStart(_)) {
            writer.append(seq, &std::mem::take(&mut batch), false).await?;
            (seq, bytes) = (at, 0);
        }
        bytes += record.len();
        batch.push(record);
    }
    writer.append(seq, &batch, true).await
}
