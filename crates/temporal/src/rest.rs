//! Where a session is when no worker has anything to do for it.

// Without the feature `sdk` this is built only for tests, and is not exported.
#![cfg_attr(not(feature = "sdk"), allow(unreachable_pub))]

use minidsh_session_api::{EndReason, State};
use serde::{Deserialize, Serialize};

/// Where a session came to rest. Its log has the details, such as the model's answer.
///
/// Needs the feature `sdk`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rest {
    /// It has had no turn.
    Idle,
    /// Its last turn ended, for this reason.
    Ended(EndReason),
    /// Its turn waits for approval of the calls with these ids. If there are none, it waits for a
    /// tool that suspended itself.
    Suspended(Vec<String>),
}

impl Rest {
    pub(crate) fn of(state: &State) -> Self {
        let Some(turn) = state.last_turn() else { return Rest::Idle };
        if let Some(end) = &turn.end {
            return Rest::Ended(end.reason);
        }
        let calls = state.waiting().into_iter().map(|request| request.id).collect();
        Rest::Suspended(calls)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_session_api::{Event, FORMAT, Record, SessionStart, TurnEnd, TurnStart};

    fn append(state: &mut State, event: impl Into<Event>) {
        let record = Record::new(state.seq() + 1, 0, event.into());
        state.apply(&record).unwrap();
    }

    #[test]
    fn it_follows_the_last_turn() {
        let mut state = State::default();
        append(&mut state, SessionStart::new(FORMAT, "s", "uid"));
        assert_eq!(Rest::of(&state), Rest::Idle);

        append(&mut state, TurnStart::new());
        assert_eq!(Rest::of(&state), Rest::Suspended(Vec::new()));

        append(&mut state, TurnEnd::new(EndReason::Interrupted));
        assert_eq!(Rest::of(&state), Rest::Ended(EndReason::Interrupted));
    }
}
