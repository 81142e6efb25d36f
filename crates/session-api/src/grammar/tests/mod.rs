//! Each rule has a record that it accepts and one that it refuses. The files match the grammar's.

mod call;
mod delivery;
mod identity;
mod session;
mod step;
mod turn;

use crate::test_states::idle;
use crate::{FORMAT, Record, SessionStart, State, TurnStart};

#[test]
fn records_are_numbered_without_gaps_or_repeats() {
    for seq in [0, 1, 3] {
        let mut state = idle();
        let error = state.apply(&Record::new(seq, 0, TurnStart::new())).unwrap_err();
        let expected = format!("turn/start cannot be record {seq}: it is out of sequence");
        assert_eq!(error.to_string(), expected);
        assert_eq!(state, idle(), "seq {seq}");
    }
    assert_eq!(idle().accepts(TurnStart::new()).seq(), 2);
}

#[test]
fn a_log_has_one_start_at_its_head() {
    let rule = "a log has one start, at its head";
    let start = SessionStart::new(FORMAT, "s", "uid");
    State::default().refuses(TurnStart::new(), rule);

    let state = State::default().accepts(start.clone());
    assert_eq!(state.start(), Some(&start));
    state.refuses(start, rule);
}
