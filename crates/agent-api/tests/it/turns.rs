use crate::{agent, conversation, events_after, last_seq, say, seconds, stop_reason, suspend};
use minidsh_agent_api::{AgentError, Outcome};
use minidsh_llm_api::{ErrorKind, ModelError};
use minidsh_session_api::{EndReason, TurnCancel, USER};

#[tokio::test]
async fn with_nothing_owed_resume_is_idle_and_advance_tells_of_the_last_turn() {
    let agent = agent([say("Hello")]).await;
    assert_eq!(agent.advance().await.unwrap(), Outcome::Idle);
    assert_eq!(agent.run("Hi").await.unwrap(), Outcome::Done("Hello".into()));
    let before = last_seq(&agent);

    assert_eq!(agent.resume().await.unwrap(), Outcome::Idle);
    assert_eq!(agent.advance().await.unwrap(), Outcome::Done("Hello".into()));
    assert_eq!(events_after(&agent, before).await, []);
}

#[tokio::test]
async fn resume_takes_up_a_failed_turn_and_advance_leaves_it() {
    let error = ModelError::new(ErrorKind::Quota, "no credit");
    let agent = agent([error.clone().into(), say("Hello")]).await;
    for outcome in [agent.run("Hi").await, agent.advance().await] {
        let Err(AgentError::Model(failure)) = outcome else { panic!("no failure: {outcome:?}") };
        assert_eq!(*failure, error);
    }

    assert_eq!(agent.resume().await.unwrap().text(), "Hello");
    assert_eq!(agent.session().state().last_turn().unwrap().number, 1);
}

#[tokio::test(start_paused = true)]
async fn resume_finishes_a_turn_whose_caller_went_away() {
    let agent = agent([say("lost").after(seconds(2)), say("Hello")]).await;
    tokio::time::timeout(seconds(1), agent.run("Hi")).await.expect_err("the model is slower");

    assert_eq!(agent.resume().await.unwrap().text(), "Hello");
    assert_eq!(conversation(&agent), ["Hi", "Hello"]);
}

#[tokio::test(start_paused = true)]
async fn callers_take_turns_and_do_not_interrupt_each_other() {
    let agent = agent([say("one").after(seconds(1)), say("two")]).await;
    let (first, second) = tokio::try_join!(agent.run("a"), agent.run("b")).unwrap();
    assert_eq!(first.text(), "one");
    assert_eq!(second.text(), "two");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_stops_the_turn_and_holds_the_queue_until_a_resume() {
    let agent = agent([say("lost").after(seconds(60)), say("one"), say("two")]).await;
    let interrupt = async {
        tokio::time::sleep(seconds(1)).await;
        agent.follow_up("later").await?;
        agent.cancel().await
    };
    let (outcome, ()) = tokio::try_join!(agent.run("go"), interrupt).unwrap();
    assert_eq!(stop_reason(outcome), EndReason::Interrupted);
    assert_eq!(stop_reason(agent.advance().await.unwrap()), EndReason::Interrupted);
    assert_eq!(conversation(&agent), ["go"]);

    agent.resume().await.unwrap();
    assert_eq!(conversation(&agent), ["go", "one", "later", "two"]);
}

#[tokio::test]
async fn a_cancel_is_logged_only_for_an_open_turn_and_only_once() {
    let agent = agent([]).await;
    agent.cancel().await.unwrap();
    assert_eq!(events_after(&agent, 1).await, []);

    suspend(&agent).await;
    let before = last_seq(&agent);
    agent.cancel().await.unwrap();
    agent.cancel().await.unwrap();
    let cancel = TurnCancel::new(USER, EndReason::Interrupted);
    assert_eq!(events_after(&agent, before).await, [cancel.into()]);
}

#[tokio::test]
async fn settings_are_logged_only_when_they_change() {
    let agent = agent([]).await;
    for _ in 0..2 {
        agent.configure(|config| config.limits.steps = 3).await.unwrap();
    }
    assert_eq!(agent.session().state().config().limits.steps, 3);
    assert_eq!(events_after(&agent, 1).await.len(), 1);
}
