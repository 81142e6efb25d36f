//! Each command takes effect once, even when it is delivered again to a session opened afresh.

use crate::shop::Shop;
use minidsh_message::{Block, Content};
use minidsh_temporal::{Command, FleetError};

/// What a worker does with one batch. Gives the refusals.
async fn round(shop: &Shop, commands: &[&Command]) -> Vec<String> {
    let (agent, mut refused) = (shop.clone().open().await.unwrap(), Vec::new());
    for command in commands {
        refused.extend(command.deliver(&agent).await.err().map(|error| error.to_string()));
    }
    agent.advance().await.unwrap();
    refused
}

async fn waiting_call(shop: &Shop) -> String {
    minidsh_session::load(&shop.store, &shop.id).await.unwrap().waiting().remove(0).id
}

#[tokio::test]
async fn a_prompt_and_its_approval_count_once() {
    let (shop, prompt) = (Shop::new(), Command::prompt("refund"));
    round(&shop, &[&prompt, &prompt]).await;
    let approve = Command::approve(waiting_call(&shop).await);

    assert_eq!(round(&shop, &[&approve, &approve]).await, [""; 0]);
    assert_eq!(round(&shop, &[&prompt, &approve]).await, [""; 0]);
    assert_eq!(shop.story().await, ["> refund", "start", "ok", "done"]);
}

#[tokio::test]
async fn a_cancel_that_found_no_turn_never_hits_a_later_one() {
    let (shop, cancel, prompt) = (Shop::new(), Command::cancel(), Command::prompt("refund"));
    round(&shop, &[&cancel, &prompt]).await;
    round(&shop, &[&cancel, &prompt]).await;
    assert_eq!(shop.story().await, ["> refund"]);
}

#[tokio::test]
async fn an_approval_that_came_too_soon_stays_refused() {
    let (shop, twin, prompt) = (Shop::new(), Shop::new(), Command::prompt("refund"));
    round(&twin, &[&Command::cancel(), &prompt]).await;
    let call = waiting_call(&twin).await;
    let early = Command::approve(&call);

    let refused = [format!("the command was refused: no approval {call:?} is waiting")];
    assert_eq!(round(&shop, &[&early, &prompt]).await, refused);
    assert_eq!(round(&shop, &[&early, &prompt]).await, refused);
    assert_eq!(waiting_call(&shop).await, call);
}

#[tokio::test]
async fn a_cancel_stops_a_prompt_that_had_not_started() {
    let shop = Shop::new();
    round(&shop, &[&Command::prompt("refund"), &Command::cancel()]).await;
    round(&shop, &[&Command::prompt("hello")]).await;
    assert_eq!(shop.story().await, ["> refund", "interrupted", "> hello", "done"]);
}

#[tokio::test]
async fn a_resume_does_not_undo_a_later_cancel() {
    let (shop, resume) = (Shop::new(), Command::resume());
    round(&shop, &[&Command::prompt("refund"), &Command::cancel()]).await;
    round(&shop, &[&resume]).await;
    round(&shop, &[&Command::cancel()]).await;
    round(&shop, &[&resume]).await;
    assert_eq!(shop.story().await, ["> refund", "interrupted", "not_run", "interrupted"]);
}

#[tokio::test]
async fn bad_commands_leave_the_log_as_it_was() {
    let shop = Shop::new();
    let agent = shop.clone().open().await.unwrap();
    let later: Command = serde_json::from_str(r#"{"id":"1","type":"teleport"}"#).unwrap();
    let unnamed = ["", "input_2", &"x".repeat(129)].map(|id| Command::prompt("hi").with_id(id));
    for command in [Command::steer(" \n"), later].into_iter().chain(unnamed) {
        assert!(
            matches!(command.deliver(&agent).await, Err(FleetError::Refused(_))),
            "{command:?}"
        );
    }
    // The limit is on the JSON, in which each of these takes six bytes.
    let large = Command::prompt("\0".repeat(Command::MAX_BYTES / 6 + 1));
    assert!(matches!(large.deliver(&agent).await, Err(FleetError::TooLarge)));
    assert_eq!(agent.session().state().seq(), 1);
}

#[test]
fn commands_keep_the_form_that_running_workflows_hold() {
    let picture = Content::default().with(Block::image("image/png", "AA=="));
    for (command, fields) in [
        (Command::prompt("hi"), r#""prompt","text":"hi""#),
        (
            Command::steer(picture),
            r#""steer","text":"","blocks":[{"type":"image","media_type":"image/png","data":"AA=="}]"#,
        ),
        (Command::approve("call_7"), r#""decide","call":"call_7","approved":true,"reason":null"#),
        (Command::deny("c", "no"), r#""decide","call":"c","approved":false,"reason":"no""#),
        (Command::cancel(), r#""cancel""#),
        (Command::resume(), r#""resume""#),
    ] {
        let (command, json) = (command.with_id("1"), format!(r#"{{"id":"1","type":{fields}}}"#));
        assert_eq!(serde_json::to_string(&command).unwrap(), json);
        assert_eq!(serde_json::from_str::<Command>(&json).unwrap(), command);
    }
}
