//! What each command appends to the log.

use crate::shop::Shop;
use futures_util::TryStreamExt;
use minidsh_agent_api::Agent;
use minidsh_message::{Block, Content};
use minidsh_session_api::{
    ApprovalDecision, Custom, Delivery, EndReason, Event, InputQueued, StepStart, TurnCancel,
    TurnStart, USER, UserMessage,
};
use minidsh_temporal::{Command, FleetError};
use serde_json::json;

/// The id of the command under test.
const ID: &str = "the-command";

async fn new_agent() -> Agent {
    Shop::new().open().await.unwrap()
}

/// An agent whose call waits for approval.
async fn suspended_agent() -> Agent {
    let agent = new_agent().await;
    agent.run("refund").await.unwrap();
    agent
}

async fn events_after(agent: &Agent, seq: u64) -> Vec<Event> {
    agent.session().read(seq + 1).map_ok(|record| record.event).try_collect().await.unwrap()
}

/// Delivers the command, and gives what that appended.
async fn appended_by(command: Command, agent: &Agent) -> Vec<Event> {
    let last_seq = agent.session().state().seq();
    command.with_id(ID).deliver(agent).await.unwrap();
    events_after(agent, last_seq).await
}

fn receipt() -> Event {
    Custom::new("command/receipt", json!({"id": ID})).into()
}

fn turn_cancel() -> Event {
    TurnCancel::new(USER, EndReason::Interrupted).id(ID.to_owned()).into()
}

fn picture() -> Block {
    Block::image("image/png", "AA==")
}

#[tokio::test]
async fn a_prompt_queues_input_for_a_turn_under_the_commands_id() {
    let appended = appended_by(Command::prompt("hi"), &new_agent().await).await;
    assert_eq!(appended, [InputQueued::new(ID, "hi", Delivery::NextTurn).into()]);
}

#[tokio::test]
async fn a_steer_queues_input_for_a_step_and_needs_no_text() {
    let steer = Command::steer(Content::default().with(picture()));
    let queued = InputQueued::new(ID, "", Delivery::NextStep).blocks(vec![picture()]);
    assert_eq!(appended_by(steer, &new_agent().await).await, [queued.into()]);
}

#[tokio::test]
async fn an_approval_appends_the_decision() {
    let agent = suspended_agent().await;
    let call = agent.waiting().remove(0).id;

    let appended = appended_by(Command::approve(&call), &agent).await;
    assert_eq!(appended, [ApprovalDecision::new(call, true).into(), receipt()]);
}

#[tokio::test]
async fn a_denial_appends_the_decision_with_its_reason() {
    let agent = suspended_agent().await;
    let call = agent.waiting().remove(0).id;

    let appended = appended_by(Command::deny(&call, "too much"), &agent).await;
    let decision = ApprovalDecision::new(call, false).reason("too much".to_owned());
    assert_eq!(appended, [decision.into(), receipt()]);
}

#[tokio::test]
async fn a_decision_on_another_call_leaves_only_a_receipt_of_bounded_size() {
    let agent = suspended_agent().await;
    let last_seq = agent.session().state().seq();

    let approve = Command::approve("x".repeat(1000)).with_id(ID);
    let error = approve.deliver(&agent).await.unwrap_err();

    let why = format!("no approval {:?} is waiting", "x".repeat(128));
    assert_eq!(error.to_string(), format!("the command was refused: {why}"));
    let refusal = Custom::new("command/receipt", json!({"id": ID, "refused": why}));
    assert_eq!(events_after(&agent, last_seq).await, [refusal.into()]);
}

#[tokio::test]
async fn a_cancel_stops_the_open_turn() {
    let appended = appended_by(Command::cancel(), &suspended_agent().await).await;
    assert_eq!(appended, [turn_cancel(), receipt()]);
}

#[tokio::test]
async fn a_cancel_begins_a_queued_prompts_turn_in_order_to_stop_it() {
    let agent = new_agent().await;
    let content = Content::from("look").with(picture());
    let prompt = Command::prompt(content.clone()).with_id("prompt");
    prompt.deliver(&agent).await.unwrap();

    let claim = UserMessage::new("look", USER).blocks(content.blocks).input("prompt".to_owned());
    assert_eq!(
        appended_by(Command::cancel(), &agent).await,
        [TurnStart::new().into(), StepStart::new().into(), claim.into(), turn_cancel(), receipt()]
    );
}

#[tokio::test]
async fn a_cancel_leaves_input_alone_that_an_earlier_interrupt_holds_back() {
    let agent = suspended_agent().await;
    agent.follow_up("later").await.unwrap();
    agent.cancel().await.unwrap();
    agent.advance().await.unwrap();

    assert_eq!(appended_by(Command::cancel(), &agent).await, [receipt()]);
}

#[tokio::test]
async fn a_resume_takes_up_an_interrupted_turn() {
    let agent = suspended_agent().await;
    agent.cancel().await.unwrap();
    agent.advance().await.unwrap();

    let appended = appended_by(Command::resume(), &agent).await;
    assert_eq!(appended, [TurnStart::new().resumes(1).into(), receipt()]);
}

#[tokio::test]
async fn with_nothing_to_cancel_or_resume_only_the_receipt_is_appended() {
    for command in [Command::cancel(), Command::resume()] {
        let appended = appended_by(command.clone(), &new_agent().await).await;
        assert_eq!(appended, [receipt()], "{command:?}");
    }
}

#[tokio::test]
async fn another_plugins_record_is_not_taken_for_a_receipt() {
    let agent = suspended_agent().await;
    agent.session().append(Custom::new("other/note", json!({"id": ID}))).await.unwrap();

    assert_eq!(appended_by(Command::cancel(), &agent).await, [turn_cancel(), receipt()]);
}

#[tokio::test]
async fn a_bad_command_is_refused_and_appends_nothing() {
    let agent = new_agent().await;
    let of_later_release = serde_json::from_str(r#"{"id":"1","type":"teleport"}"#).unwrap();
    for (command, explanation) in [
        (Command::steer(" \n"), "the input is empty"),
        (of_later_release, "upgrade the workers"),
        (Command::prompt("hi").with_id(""), "its id must"),
        (Command::prompt("hi").with_id("input_2"), "its id must"),
        (Command::prompt("hi").with_id("x".repeat(129)), "its id must"),
    ] {
        let delivered = command.deliver(&agent).await;
        let Err(FleetError::Refused(why)) = delivered else {
            panic!("{command:?} gave {delivered:?}");
        };
        assert!(why.contains(explanation), "{command:?}: {why}");
    }
    assert_eq!(agent.session().state().seq(), 1);
}

#[tokio::test]
async fn a_command_whose_json_is_too_large_appends_nothing() {
    let agent = new_agent().await;
    // In JSON, each of these takes six bytes.
    let large = Command::prompt("\0".repeat(Command::MAX_BYTES / 6 + 1));

    let delivered = large.deliver(&agent).await;
    assert!(matches!(delivered, Err(FleetError::TooLarge)), "{delivered:?}");
    assert_eq!(agent.session().state().seq(), 1);
}

#[tokio::test]
async fn a_log_that_cannot_be_appended_to_is_no_refusal() {
    let agent = new_agent().await;
    agent.close().await;

    for command in [Command::prompt("hi"), Command::cancel()] {
        let delivered = command.deliver(&agent).await;
        assert!(matches!(delivered, Err(FleetError::Agent(_))), "{command:?} gave {delivered:?}");
    }
}
