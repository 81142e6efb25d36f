use crate::{agent, events_after, last_seq, say, session_id, suspend};
use minidsh_agent_api::{Agent, AgentError, AgentLoop, Outcome, async_trait};
use minidsh_context::Context;
use minidsh_session::MemoryStore;
use minidsh_session_api::ApprovalDecision;
use std::sync::Arc;

/// A loop that only says that it was run, so that the log has nothing but what the handle appends.
struct Stub;

#[async_trait]
impl AgentLoop for Stub {
    async fn advance(&self, _: &Context) -> Result<Outcome, AgentError> {
        Ok(Outcome::Done("advanced".into()))
    }
}

async fn suspended_agent() -> Agent {
    let scope = crate::scope(&MemoryStore::new(), []);
    scope.provide::<dyn AgentLoop>(Arc::new(Stub));
    let agent = Agent::open(scope, session_id()).await.unwrap();
    suspend(&agent).await;
    agent
}

fn waiting_ids(agent: &Agent) -> Vec<String> {
    agent.waiting().into_iter().map(|request| request.id).collect()
}

#[tokio::test]
async fn an_approval_is_answered_once() {
    let agent = suspended_agent().await;
    assert_eq!(waiting_ids(&agent), ["call_6", "call_7"]);
    agent.decide(ApprovalDecision::new("call_6", true)).await.unwrap();
    assert_eq!(waiting_ids(&agent), ["call_7"]);

    for id in ["call_6", "call_99"] {
        let error = agent.decide(ApprovalDecision::new(id, false)).await.unwrap_err();
        assert_eq!(format!("{error:?}"), format!("no approval {id:?} is waiting"));
    }
}

#[tokio::test]
async fn approve_all_answers_all_that_waits_and_goes_on() {
    let agent = suspended_agent().await;
    let before = last_seq(&agent);
    assert_eq!(agent.approve_all().await.unwrap().text(), "advanced");

    let approvals = ["call_6", "call_7"].map(|id| ApprovalDecision::new(id, true).into());
    assert_eq!(events_after(&agent, before).await, approvals);
}

#[tokio::test]
async fn deny_all_gives_its_reason_and_leaves_earlier_answers() {
    let agent = suspended_agent().await;
    agent.decide(ApprovalDecision::new("call_6", true)).await.unwrap();
    let before = last_seq(&agent);
    assert_eq!(agent.deny_all("too dear").await.unwrap().text(), "advanced");

    let denial = ApprovalDecision::new("call_7", false).reason("too dear".to_owned());
    assert_eq!(events_after(&agent, before).await, [denial.into()]);
}

#[tokio::test]
async fn with_no_open_turn_approve_all_starts_nothing() {
    let agent = agent([say("Hello")]).await;
    agent.follow_up("Hi").await.unwrap();
    assert_eq!(agent.approve_all().await.unwrap(), Outcome::Idle);
    assert_eq!(agent.session().state().queue().len(), 1);
}
