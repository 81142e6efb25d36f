//! Senders, owners and deciders.

use crate::test_states::{CALL, called, idle, in_step};
use crate::{ApprovalDecision, ApprovalRequest, Delivery, InputQueued, USER, UserMessage};
use serde_json::json;

fn input(id: &str) -> InputQueued {
    InputQueued::new(id, "Hello", Delivery::NextStep)
}

fn claim(id: &str) -> UserMessage {
    UserMessage::new("Hello", USER).input(id.to_owned())
}

#[test]
fn a_turn_acts_for_the_sender_of_its_first_input() {
    let state = in_step()
        .accepts(input("a").sender(json!("first")))
        .accepts(input("b").sender(json!("second")))
        .accepts(claim("a"))
        .accepts(claim("b"));

    let turn = state.turn().unwrap();
    assert_eq!(turn.sender.as_deref(), Some(&json!("first")));
    assert_eq!(*turn.inputs, ["a", "b"]);
}

#[test]
fn a_session_belongs_to_the_owner_of_its_first_input() {
    let owned = idle().accepts(input("a").owner("north".to_owned()));
    assert_eq!(owned.owner(), Some("north"));

    owned.accepts(input("b").owner("north".to_owned()));
    assert_eq!(owned.accepts(input("b")).owner(), Some("north"));
    owned.refuses(input("b").owner("south".to_owned()), "the session has another owner");
}

#[test]
fn a_session_that_began_without_an_owner_cannot_be_claimed() {
    let unowned = idle().accepts(input("a"));
    unowned.refuses(input("b").owner("north".to_owned()), "the session has another owner");
}

#[test]
fn identities_are_small() {
    let large = json!("x".repeat(4095));
    let rule = "a sender or decider is at most 4 KiB of JSON";
    idle().accepts(input("a").sender(json!("x".repeat(4094))));
    idle().refuses(input("a").sender(large.clone()), rule);
    for owner in ["x".repeat(257), "a\0b".to_owned()] {
        let rule = "an owner's name is at most 256 bytes, with no control character";
        idle().refuses(input("a").owner(owner), rule);
    }

    let asked = called().accepts(ApprovalRequest::new(CALL, "pay", json!({})));
    asked.refuses(ApprovalDecision::new(CALL, true).by(large), rule);
}
