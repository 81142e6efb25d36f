use crate::{agent, say, scope, seconds, session_id};
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::Scope;
use minidsh_session::{MemoryStore, SessionLog};
use minidsh_session_api::{SessionError, Store};
use std::sync::Arc;

#[tokio::test]
async fn without_a_loop_no_session_is_created() {
    let store = MemoryStore::new();
    let scope = Scope::new();
    scope.mount(store.clone()).unwrap();
    scope.mount(SessionLog).unwrap();

    let error = Agent::open(scope, session_id()).await.unwrap_err();
    assert!(error.to_string().contains("AgentLoop"), "{error}");
    let deleted = store.delete(&session_id()).await;
    assert!(matches!(deleted, Err(SessionError::NotFound(_))), "{deleted:?}");
}

#[tokio::test(start_paused = true)]
async fn closing_stops_the_loop_and_leaves_the_turn_to_the_next_writer() {
    let store = MemoryStore::new();
    let slow = [say("lost").after(seconds(60))];
    let first = Agent::open(scope(&store, slow), session_id()).await.unwrap();
    let close = async {
        tokio::time::sleep(seconds(1)).await;
        first.close().await;
    };
    let (outcome, ()) = tokio::join!(first.run("Hi"), close);
    assert!(matches!(outcome, Err(AgentError::Closed)), "{outcome:?}");

    let second = Agent::open(scope(&store, [say("Hello")]), session_id()).await.unwrap();
    assert_eq!(second.advance().await.unwrap().text(), "Hello");
}

#[tokio::test]
async fn a_closed_agent_takes_nothing_more() {
    let agent = agent([say("Hello")]).await;
    agent.close().await;
    agent.close().await;

    assert!(matches!(agent.run("Hi").await, Err(AgentError::Closed)));
    assert!(matches!(agent.follow_up("Hi").await, Err(AgentError::Closed)));
    assert!(matches!(agent.advance().await, Err(AgentError::Closed)));
}

#[tokio::test]
async fn the_last_handle_gives_back_all_that_the_agent_held() {
    let shared = scope(&MemoryStore::new(), [say("Hello")]);
    let agent = Agent::open(shared.child(), session_id()).await.unwrap();
    let resource = Arc::new(());
    agent.context().provide(resource.clone());
    agent.clone().run("Hi").await.unwrap();
    assert!(!agent.context().has_ended(), "one handle is left");

    let session = Arc::downgrade(agent.session());
    let state = Arc::downgrade(&agent.session().state());
    drop(agent);
    assert_eq!(Arc::strong_count(&resource), 1, "what was registered");
    assert_eq!(session.strong_count(), 0, "the session");
    assert_eq!(state.strong_count(), 0, "the state");
}
