use crate::{agent, conversation, events_after, last_seq, say, seconds, suspend};
use minidsh_agent_api::{AgentError, Input, Outcome};
use minidsh_message::Block;
use minidsh_session_api::{Delivery, EndReason, InputQueued, TurnCancel, USER};
use serde_json::json;

#[tokio::test]
async fn an_input_is_logged_with_all_its_parts() {
    let agent = agent([]).await;
    let image = Block::image("image/png", "AAAA");
    let input = Input::new("Look")
        .with_block(image.clone())
        .with_id("one")
        .with_source("camera")
        .with_output_schema(json!({"type": "object"}));
    agent.steer(input).await.unwrap();
    agent.follow_up("Later").await.unwrap();

    let steering = InputQueued::new("one", "Look", Delivery::NextStep)
        .blocks(vec![Block::text("Look"), image])
        .source("camera".to_owned())
        .output_schema(json!({"type": "object"}));
    let follow_up = InputQueued::new("input_3", "Later", Delivery::NextTurn);
    assert_eq!(events_after(&agent, 1).await, [steering.into(), follow_up.into()]);
}

#[tokio::test]
async fn a_blank_input_is_refused_but_an_image_alone_is_not() {
    let agent = agent([]).await;
    assert!(matches!(agent.run(" \n").await, Err(AgentError::EmptyInput)));
    assert!(matches!(agent.steer("").await, Err(AgentError::EmptyInput)));
    assert!(matches!(agent.follow_up("").await, Err(AgentError::EmptyInput)));
    assert_eq!(events_after(&agent, 1).await, []);

    agent.follow_up(vec![Block::image("image/png", "AAAA")]).await.unwrap();
}

#[tokio::test]
async fn only_so_many_inputs_may_wait() {
    let agent = agent([]).await;
    let input = |n| InputQueued::new(format!("{n}"), "more", Delivery::NextTurn).into();
    agent.session().append_all((1..10_000).map(input).collect()).await.unwrap();
    agent.follow_up("the last").await.unwrap();

    let refusal = agent.follow_up("one too many").await.unwrap_err().to_string();
    assert!(refusal.contains("10,000 inputs are waiting"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn steering_joins_the_next_step_and_a_follow_up_the_next_turn() {
    let agent = agent([say("one").after(seconds(2)), say("two"), say("three")]).await;
    let meanwhile = async {
        tokio::time::sleep(seconds(1)).await;
        agent.follow_up("afterwards").await?;
        agent.steer("quickly").await
    };
    tokio::try_join!(agent.run("go"), meanwhile).unwrap();

    assert_eq!(conversation(&agent), ["go", "one", "quickly", "two", "afterwards", "three"]);
    assert_eq!(agent.session().state().last_turn().unwrap().number, 2);
}

#[tokio::test]
async fn a_prompt_interrupts_an_open_turn_under_the_senders_id_if_there_is_one() {
    // The cancel is record 10, and the input record 11.
    let cases = [
        (Input::new("Stop"), None, "input_11"),
        (Input::new("Stop").with_id("mine"), Some("mine".to_owned()), "mine"),
        (Input::new("Stop").with_id("input_11"), None, "input_11"),
    ];
    for (input, cancel_id, input_id) in cases {
        let agent = agent([say("Stopped.")]).await;
        suspend(&agent).await;
        let before = last_seq(&agent);
        assert_eq!(agent.run(input.clone()).await.unwrap().text(), "Stopped.", "{input:?}");

        let cancel = TurnCancel::new(USER, EndReason::Interrupted).id(cancel_id);
        let queued = InputQueued::new(input_id, "Stop", Delivery::NextTurn);
        let events = events_after(&agent, before).await;
        assert_eq!(events[..2], [cancel.into(), queued.into()], "{input:?}");
        assert_eq!(conversation(&agent)[2], "Not run: the turn was stopped first.", "{input:?}");
    }
}

#[tokio::test]
async fn a_repeated_prompt_is_answered_once() {
    let agent = agent([say("Paid.")]).await;
    for _ in 0..2 {
        assert_eq!(agent.run(Input::new("Pay").with_id("one")).await.unwrap().text(), "Paid.");
    }
    assert_eq!(conversation(&agent), ["Pay", "Paid."]);
}

#[tokio::test]
async fn a_repeated_prompt_does_not_interrupt_the_open_turn() {
    let agent = agent([]).await;
    suspend(&agent).await;
    let input = Input::new("Pay").with_id("one");
    agent.follow_up(input.clone()).await.unwrap();
    let before = last_seq(&agent);

    assert_eq!(agent.run(input).await.unwrap(), Outcome::Suspended(agent.waiting()));
    assert_eq!(events_after(&agent, before).await, []);
}
