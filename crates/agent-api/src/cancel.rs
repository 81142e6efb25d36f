//! What the ways to stop an agent append to its log.

use minidsh_session_api::{EndReason, Event, InputCancel, State, TurnCancel, TurnStart, USER};

/// The batch that [`Agent::cancel_input`](crate::Agent::cancel_input) appends to a log in this
/// `state`. It is empty if the input has ended, or is unknown.
pub fn cancel_input_batch(state: &State, id: &str) -> Vec<Event> {
    let cancel_turn = TurnCancel::new(USER, EndReason::Interrupted).input(id.to_owned());
    let live_turn = state.turn().filter(|turn| turn.cancel.is_none());

    if state.queue().any(|input| input.id == id) {
        let mut batch = vec![InputCancel::new(id).into()];
        // A turn that was begun for this input would find nothing to do, and end as done.
        if live_turn.is_some_and(|turn| !turn.has_input) && state.queue().len() == 1 {
            batch.push(cancel_turn.into());
        }
        return batch;
    }
    if live_turn.is_some_and(|turn| turn.inputs.iter().any(|input| input == id)) {
        return vec![cancel_turn.into()];
    }
    Vec::new()
}

/// The batch that [`Agent::interrupt`](crate::Agent::interrupt) appends to a log in this `state`.
pub(crate) fn interrupt_batch(state: &State) -> Vec<Event> {
    let cancel = TurnCancel::new(USER, EndReason::Interrupted);
    let input_is_due = state.queue().len() > 0 && !state.queue_held();
    match state.turn() {
        // A turn that is stopping already is cancelled again, since that is what holds the queue.
        Some(turn) if turn.cancel.is_none() || input_is_due => vec![cancel.into()],
        // Only a turn can be cancelled, so the one that is about to start is started here.
        None if input_is_due => vec![TurnStart::new().into(), cancel.into()],
        _ => Vec::new(),
    }
}
