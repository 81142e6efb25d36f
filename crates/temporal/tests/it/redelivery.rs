//! Each command takes effect once, even when it is delivered again to a session opened afresh.

use crate::shop::Shop;
use minidsh_temporal::Command;

const NO_REFUSALS: [&str; 0] = [];

/// What a worker does: opens the session, delivers the commands and advances. Gives the refusals.
async fn round(shop: &Shop, commands: &[&Command]) -> Vec<String> {
    let agent = shop.clone().open().await.unwrap();
    let mut refusals = Vec::new();
    for command in commands {
        if let Err(error) = command.deliver(&agent).await {
            refusals.push(error.to_string());
        }
    }
    agent.advance().await.unwrap();
    refusals
}

async fn waiting_call(shop: &Shop) -> String {
    let state = minidsh_session::load(&shop.store, &shop.id).await.unwrap();
    state.waiting().remove(0).id
}

#[tokio::test]
async fn a_prompt_and_its_approval_count_once() {
    let shop = Shop::new();
    let prompt = Command::prompt("refund");
    round(&shop, &[&prompt, &prompt]).await;
    let approve = Command::approve(waiting_call(&shop).await);

    assert_eq!(round(&shop, &[&approve, &approve]).await, NO_REFUSALS);
    assert_eq!(round(&shop, &[&prompt, &approve]).await, NO_REFUSALS);
    assert_eq!(shop.story().await, ["> refund", "start", "ok", "done"]);
}

#[tokio::test]
async fn a_cancel_that_found_no_turn_never_hits_a_later_one() {
    let shop = Shop::new();
    let cancel = Command::cancel();
    let prompt = Command::prompt("refund");

    round(&shop, &[&cancel, &prompt]).await;
    round(&shop, &[&cancel, &prompt]).await;
    assert_eq!(shop.story().await, ["> refund"]);
}

#[tokio::test]
async fn an_approval_that_came_too_soon_stays_refused() {
    let prompt = Command::prompt("refund");
    // A call's id comes from its place in the log. So a twin, whose log also has one receipt before
    // the prompt, tells which id the call is going to get.
    let twin = Shop::new();
    round(&twin, &[&Command::cancel(), &prompt]).await;
    let call = waiting_call(&twin).await;

    let shop = Shop::new();
    let early = Command::approve(&call);
    let refusals = [format!("the command was refused: no approval {call:?} is waiting")];
    assert_eq!(round(&shop, &[&early, &prompt]).await, refusals);
    assert_eq!(round(&shop, &[&early, &prompt]).await, refusals);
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
    let shop = Shop::new();
    let resume = Command::resume();

    round(&shop, &[&Command::prompt("refund"), &Command::cancel()]).await;
    round(&shop, &[&resume]).await;
    round(&shop, &[&Command::cancel()]).await;
    round(&shop, &[&resume]).await;
    assert_eq!(shop.story().await, ["> refund", "interrupted", "not_run", "interrupted"]);
}
