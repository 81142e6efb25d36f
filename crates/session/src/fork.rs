//! A new session from the beginning of another.

use crate::clock::{SystemClock, default_id};
use crate::copy::write_new_log;
use crate::decode;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_session_api::{
    CallState, Clock, Effect, Event, Record, SessionError, SessionId, SessionRepair, State, Store,
};
use serde_json::{Map, Value};

/// Makes a new session from the first `turns` turns of `id`, or from all that can be read of it.
/// Returns its id.
///
/// The original is only read, so this works while it is in use, and rescues the part of a log before
/// its damage. The fork has a new `uid`, and so new idempotency keys. A call that is open where the
/// fork ends may run in the original, so in the fork its outcome is unknown.
///
/// # Errors
///
/// - [`SessionError::NotFound`] if there is no such session, or its log is empty.
/// - [`SessionError::NoSuchTurn`] if it has no finished turn of that number.
/// - [`SessionError::Damaged`], [`SessionError::Rejected`] or [`SessionError::NewerFormat`] if not
///   even its first record can be used.
/// - [`SessionError::Store`] if the store fails. A fork that fails halfway is removed again.
pub async fn fork(
    store: &dyn Store,
    id: &SessionId,
    turns: Option<u64>,
) -> Result<SessionId, SessionError> {
    let cut = find_cut(store, id, turns).await?;
    let uid = SystemClock.uid();
    let fork_id = default_id(&uid)?;

    let mut kept = store.read(id, 1).take(cut.last_seq as usize);
    let Some(original_start) = kept.try_next().await? else {
        return Err(nothing_to_fork(id, turns));
    };
    let start = start_of_fork(&original_start, id, &fork_id, &uid)?;

    let mut closing = Vec::new();
    for (seq, event) in (cut.last_seq + 1..).zip(cut.closing_events) {
        closing.push(Record::new(seq, SystemClock.now(), event).encode());
    }

    let records = stream::iter([Ok(start)]).chain(kept).chain(stream::iter(closing));
    write_new_log(store, &fork_id, records.boxed()).await?;
    Ok(fork_id)
}

/// Where a fork leaves its original.
struct Cut {
    /// The last record that the fork keeps.
    last_seq: u64,
    /// What the fork adds after it, if that is in the middle of a turn.
    closing_events: Vec<Event>,
}

async fn find_cut(
    store: &dyn Store,
    id: &SessionId,
    turns: Option<u64>,
) -> Result<Cut, SessionError> {
    let mut state = State::default();
    let mut last_seq = None;
    let mut is_mid_turn = false;
    let mut records = decode(store.read(id, 1), 1);
    while let Some(read) = records.next().await {
        let record = match apply_next(&mut state, read) {
            Ok(record) => record,
            // What lies before damage is kept, if there is anything.
            Err(SessionError::Damaged { .. } | SessionError::Rejected { .. })
                if state.seq() > 0 =>
            {
                break;
            }
            Err(error) => return Err(error),
        };
        // The search goes on after a match, because a turn that was resumed ends more than once.
        if turns.is_none() || turns == turns_finished_by(&record, &state) {
            last_seq = Some(record.seq);
            is_mid_turn = state.turn().is_some();
        }
    }

    let Some(last_seq) = last_seq else { return Err(nothing_to_fork(id, turns)) };
    let closing_events = if is_mid_turn { close_open_calls(&state, id) } else { Vec::new() };
    Ok(Cut { last_seq, closing_events })
}

fn apply_next(
    state: &mut State,
    read: Result<Record, SessionError>,
) -> Result<Record, SessionError> {
    let record = read?;
    state.apply(&record)?;
    Ok(record)
}

/// If `record` is the start of the log or the end of a turn, how many turns are finished with it.
fn turns_finished_by(record: &Record, after: &State) -> Option<u64> {
    match record.event {
        Event::SessionStart(_) => Some(0),
        Event::TurnEnd(_) => after.last_turn().map(|turn| turn.number),
        _ => None,
    }
}

/// The events that keep a fork from repeating what the `original` may still do in its open turn.
fn close_open_calls(state: &State, original: &SessionId) -> Vec<Event> {
    let repair = SessionRepair::new(format!("forked from {original} in the middle of a turn"));
    let mut events = vec![repair.into()];
    let Some(step) = state.step() else { return events };
    for call in step.open_calls() {
        // Under a new `uid` even an idempotent call would be a new one, so only a read may run again.
        let is_read = call.started.as_ref().is_some_and(|start| start.effect == Effect::Read);
        if is_read {
            continue;
        }
        // One that has not started here may yet start in the original.
        let mut call = CallState::clone(call);
        call.in_doubt = true;
        events.push(call.abandoned().into());
    }
    events
}

/// The fork's first record. It is edited as JSON, so that fields of later releases survive.
fn start_of_fork(
    original_start: &[u8],
    original_id: &SessionId,
    fork_id: &SessionId,
    uid: &str,
) -> Result<Vec<u8>, SessionError> {
    let mut fields: Map<String, Value> = serde_json::from_slice(original_start)
        .map_err(|error| SessionError::store("fork", error))?;
    fields.insert("id".into(), fork_id.as_str().into());
    fields.insert("uid".into(), uid.into());
    fields.insert("forked_from".into(), original_id.as_str().into());
    Ok(Value::Object(fields).to_string().into_bytes())
}

fn nothing_to_fork(id: &SessionId, turns: Option<u64>) -> SessionError {
    match turns {
        Some(number) => SessionError::NoSuchTurn(number),
        None => SessionError::NotFound(id.to_string()),
    }
}

#[cfg(test)]
mod tests;
