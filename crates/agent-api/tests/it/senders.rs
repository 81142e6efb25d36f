//! Whose inputs a turn takes.

use crate::{agent, conversation, say};
use minidsh_agent_api::Input;

#[tokio::test]
async fn a_turn_takes_its_senders_steering_and_leaves_anyone_elses() {
    let agent = agent([say("to the clerk"), say("to the guest")]).await;
    agent.follow_up(Input::new("clerk asks").with_sender("clerk")).await.unwrap();
    agent.steer(Input::new("guest steers").with_sender("guest")).await.unwrap();
    agent.steer(Input::new("clerk steers").with_sender("clerk")).await.unwrap();
    agent.steer("the application steers").await.unwrap();
    agent.advance().await.unwrap();

    let expected = [
        "clerk asks",
        "clerk steers",
        "the application steers",
        "to the clerk",
        "guest steers",
        "to the guest",
    ];
    assert_eq!(conversation(&agent), expected);
    let state = agent.session().state();
    assert_eq!(state.last_turn().unwrap().sender.as_deref().unwrap(), "guest");
}

#[tokio::test]
async fn steering_that_came_first_does_not_lend_its_sender_to_anothers_prompt() {
    let agent = agent([say("to the clerk"), say("to the guest")]).await;
    agent.steer(Input::new("clerk steers").with_sender("clerk")).await.unwrap();
    agent.follow_up(Input::new("guest asks").with_sender("guest")).await.unwrap();
    agent.advance().await.unwrap();

    assert_eq!(
        conversation(&agent),
        ["clerk steers", "to the clerk", "guest asks", "to the guest"]
    );
}
