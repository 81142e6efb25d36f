//! Each input has an outcome of its own.

use crate::{agent, conversation, say, scope, seconds, session_id, stop_reason, suspend};
use minidsh_agent_api::{Agent, AgentError, Input, InputStatus};
use minidsh_llm_api::{ErrorKind, ModelError};
use minidsh_session::MemoryStore;
use minidsh_session_api::{EndReason, TurnStart};
use serde_json::json;
use tokio::time::{Instant, sleep};

fn interrupted() -> InputStatus {
    InputStatus::Stopped { reason: EndReason::Interrupted, text: String::new() }
}

#[tokio::test]
async fn a_repeated_input_gets_its_own_answer_also_after_a_restart() {
    let store = MemoryStore::new();
    let first = Agent::open(scope(&store, [say("one"), say("two")]), session_id()).await.unwrap();
    first.run(Input::new("1").with_id("1")).await.unwrap();
    first.run(Input::new("2").with_id("2")).await.unwrap();
    first.close().await;

    let second = Agent::open(scope(&store, []), session_id()).await.unwrap();
    assert_eq!(second.run(Input::new("1").with_id("1")).await.unwrap().text(), "one");
    assert_eq!(json!(second.status("2").await.unwrap()), json!({"status": "done", "text": "two"}));
    assert!(matches!(second.status("3").await, Err(AgentError::UnknownInput(_))));
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_is_run_but_hides_no_error() {
    let failure = minidsh_llm::Scripted::from(ModelError::new(ErrorKind::Authentication, "no"));
    let agent = agent([failure.after(seconds(2)), say("second")]).await;
    let meanwhile = async {
        sleep(seconds(1)).await;
        agent.send("two").await.unwrap()
    };

    let (first, second) = tokio::join!(agent.run(Input::new("one").with_id("1")), meanwhile);
    assert!(matches!(first, Err(AgentError::Model(_))), "{first:?}");
    assert!(matches!(agent.status("1").await.unwrap(), InputStatus::Failed { .. }));
    assert_eq!(agent.status(&second).await.unwrap().text(), "second");
}

#[tokio::test(start_paused = true)]
async fn each_waiter_gets_its_answer_as_soon_as_there_is_one() {
    let agent = agent(["a", "b", "c"].map(|text| say(text).after(seconds(10)))).await;
    let began = Instant::now();
    let mut ids = Vec::new();
    for text in ["1", "2", "3"] {
        ids.push(agent.send(text).await.unwrap());
    }
    let timed = async |id: &str| {
        let status = agent.wait_for(id).await.unwrap();
        format!("{status} after {}", began.elapsed().as_secs())
    };

    // The second waiter runs the loop, so the first is woken by it and the third takes over from it.
    let answers = tokio::join!(timed(&ids[1]), timed(&ids[0]), timed(&ids[2]));
    assert_eq!(<[String; 3]>::from(answers), ["b after 20", "a after 10", "c after 30"]);
}

#[tokio::test]
async fn an_input_behind_a_suspended_turn_stays_queued() {
    let agent = agent([]).await;
    suspend(&agent).await;
    let id = agent.send("later").await.unwrap();
    assert_eq!(agent.wait_for(&id).await.unwrap(), InputStatus::Queued);
    assert_eq!(agent.waiting().len(), 2);
}

#[tokio::test]
async fn a_queued_input_that_is_cancelled_is_never_seen() {
    let agent = agent([say("kept")]).await;
    let withdrawn = agent.send("withdrawn").await.unwrap();
    let kept = agent.send("keep").await.unwrap();
    agent.cancel_input(&withdrawn).await.unwrap();

    assert_eq!(agent.wait_for(&withdrawn).await.unwrap(), interrupted());
    assert_eq!(agent.wait_for(&kept).await.unwrap().text(), "kept");
    assert_eq!(conversation(&agent), ["keep", "kept"]);
    assert!(matches!(agent.cancel_input("typo").await, Err(AgentError::UnknownInput(_))));
}

#[tokio::test]
async fn an_input_whose_turn_has_just_begun_can_be_cancelled() {
    let agent = agent([]).await;
    let id = agent.send("withdrawn").await.unwrap();
    agent.session().append(TurnStart::new()).await.unwrap();
    agent.cancel_input(&id).await.unwrap();

    assert_eq!(stop_reason(agent.advance().await.unwrap()), EndReason::Interrupted);
    assert_eq!(agent.status(&id).await.unwrap(), interrupted());
}

#[tokio::test(start_paused = true)]
async fn cancelling_a_running_input_leaves_the_next_to_run() {
    let agent = agent([say("slow").after(seconds(60)), say("next")]).await;
    let running = agent.send("one").await.unwrap();
    let next = agent.send("two").await.unwrap();
    let meanwhile = async {
        sleep(seconds(1)).await;
        agent.cancel_input(&running).await
    };

    let (status, ()) = tokio::try_join!(agent.wait_for(&next), meanwhile).unwrap();
    assert_eq!(status.text(), "next");
    assert_eq!(agent.status(&running).await.unwrap(), interrupted());

    agent.cancel_input(&next).await.unwrap();
    assert_eq!(agent.status(&next).await.unwrap().text(), "next", "an end stands");
}

#[tokio::test]
async fn an_interrupt_stops_a_turn_that_has_not_begun_and_a_resume_takes_it_up() {
    let agent = agent([say("resumed")]).await;
    let id = agent.send("go").await.unwrap();
    agent.interrupt().await.unwrap();

    assert_eq!(agent.wait_for(&id).await.unwrap(), InputStatus::Queued);
    agent.resume().await.unwrap();
    assert_eq!(agent.status(&id).await.unwrap().text(), "resumed");
}
