use crate::test_states::{CALL, call_at, called, ended, idle, in_step, in_turn, replied, reply};
use crate::{
    Custom, Edit, EndReason, Event, Prices, RequestError, SessionConfig, SessionError,
    SessionRepair, SessionRewind, State, StepEnd, StepStart, SurfaceReplace, TurnEnd, TurnStart,
    USER, Unknown, UserMessage,
};
use minidsh_llm_api::{ErrorKind, ModelError, StopReason};
use serde_json::{Value, json};

fn config_with(change: impl FnOnce(&mut SessionConfig)) -> SessionConfig {
    let mut config = SessionConfig::new();
    change(&mut config);
    config
}

/// One configuration for each number that is checked, with `number` in its place.
fn configs_with_number(number: f64) -> [SessionConfig; 6] {
    let valid = Prices::new(1.0, 1.0);
    [
        SessionConfig::new().prices(Prices { input: number, ..valid }),
        SessionConfig::new().prices(Prices { output: number, ..valid }),
        SessionConfig::new().prices(Prices { cache_read: number, ..valid }),
        SessionConfig::new().prices(Prices { cache_write: number, ..valid }),
        config_with(|config| config.limits.cost = Some(number)).prices(valid),
        config_with(|config| config.model.temperature = Some(number)),
    ]
}

fn unknown(fields: Value) -> Event {
    Event::Unknown(Unknown::parse("job/start", &fields.to_string()).unwrap())
}

fn with_message() -> State {
    in_step().accepts(UserMessage::new("Hello", USER))
}

fn shorten_message() -> SurfaceReplace {
    SurfaceReplace::new([Edit::rewrite(4, "Hi")])
}

#[test]
fn settings_can_change_at_any_point() {
    let config = SessionConfig::new().context_window(1000);
    for state in [idle(), in_turn(), called()] {
        assert_eq!(*state.accepts(config.clone()).config(), config);
    }
}

#[test]
fn numbers_in_the_settings_are_finite_and_not_negative() {
    for config in [0.0, 0.5].into_iter().flat_map(configs_with_number) {
        idle().accepts(config);
    }
    for config in [-0.5, f64::NAN, f64::INFINITY].into_iter().flat_map(configs_with_number) {
        idle().refuses(config, "a price, cost or temperature is negative or not finite");
    }
}

#[test]
fn a_cost_limit_needs_prices() {
    let limited = config_with(|config| config.limits.cost = Some(1.0));
    idle().refuses(limited.clone(), "a cost limit needs prices");
    idle().accepts(limited.prices(Prices::new(1.0, 1.0)));
}

#[test]
fn a_turn_may_take_at_least_one_step() {
    let with_steps = |steps| config_with(|config| config.limits.steps = steps);
    idle().refuses(with_steps(0), "the step limit must be at least 1");
    idle().accepts(with_steps(1));
}

#[test]
fn new_settings_or_an_edit_mend_a_request_only_after_it_has_failed() {
    let is_mended = |state: &State| state.step().unwrap().mended;
    let failure = RequestError::new(ModelError::new(ErrorKind::Other, "too long"));
    for change in [Event::from(SessionConfig::new()), shorten_message().into()] {
        let changed_before = with_message().accepts(change.clone()).accepts(failure.clone());
        assert!(!is_mended(&changed_before), "{change:?}");
        assert!(is_mended(&changed_before.accepts(change.clone())), "{change:?}");
    }
}

#[test]
fn a_repair_puts_every_call_of_the_open_step_in_doubt() {
    let before = called().accepts(call_at(6));
    assert!(!before.step().unwrap().call(CALL).unwrap().in_doubt);

    let after = before.accepts(SessionRepair::new("torn"));
    let doubts: Vec<bool> = after.step().unwrap().calls.iter().map(|call| call.in_doubt).collect();
    assert_eq!(doubts, [true, true]);
}

#[test]
fn a_custom_record_and_a_repair_between_steps_change_nothing() {
    let note = Custom::new("note", 1);
    assert_eq!(called().accepts(note), State { seq: 6, ..called() });
    assert_eq!(in_turn().accepts(SessionRepair::new("torn")), State { seq: 3, ..in_turn() });
}

#[test]
fn a_rewind_goes_back_to_an_earlier_record_between_turns() {
    in_turn().refuses(SessionRewind::new(1_u64), "a turn is open");

    let state = ended(EndReason::Done);
    for to in [0_u64, 4, 5] {
        state.refuses(SessionRewind::new(to), "it must go back to an earlier record");
    }
    for to in [1_u64, 3] {
        assert!(state.accepts(SessionRewind::new(to)).refold().is_some(), "to {to}");
    }
}

#[test]
fn a_rewind_keeps_what_was_spent_and_the_count_of_turns_but_nothing_to_resume() {
    let before = replied().accepts(StepEnd::new()).accepts(TurnEnd::new(EndReason::StepLimit));
    let after = before.accepts(SessionRewind::new(1_u64));
    assert_eq!(after.spent(), before.spent());
    assert_eq!(after.turn(), None);
    assert_eq!(after.last_turn().unwrap().reply, None);

    after.refuses(TurnStart::new().resumes(1), "only the last turn can be resumed, if unfinished");
    assert_eq!(after.accepts(TurnStart::new()).turn().unwrap().number, 2);
}

#[test]
fn the_surface_is_not_edited_between_a_reply_and_the_end_of_its_step() {
    let edited = with_message().accepts(shorten_message());
    assert_eq!(edited.derive_messages()[0].content, "Hi");

    let replied = with_message().accepts(reply(StopReason::EndTurn));
    replied.refuses(shorten_message(), "the step's reply is not settled");
    replied.accepts(StepEnd::new()).accepts(shorten_message());
}

#[test]
fn an_ignorable_unknown_record_is_passed_over() {
    let state = idle().accepts(unknown(json!({"ignorable": true})));
    assert_eq!(state, State { seq: 2, ..idle() });
    assert!(state.check_known().is_ok());
    state.refuses(StepStart::new(), "no turn is open");
}

#[test]
fn nothing_after_any_other_unknown_record_is_judged_or_applied() {
    for fields in [json!({}), json!({"ignorable": false}), json!({"ignorable": "true"})] {
        let state = idle().accepts(unknown(fields.clone()));
        let state = state.accepts(StepEnd::new()).accepts(TurnStart::new());
        assert_eq!(state.turn(), None, "{fields}");
        match state.check_known() {
            Err(SessionError::UnknownEvent(kind)) => assert_eq!(kind, "job/start"),
            other => panic!("{fields}: {other:?}"),
        }
    }
}
