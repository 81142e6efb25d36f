//! Approving a call with other arguments.

use crate::scripted;
use minidsh::prelude::*;
use minidsh::session_api::{ApprovalEdit, ApprovalRequest};
use minidsh::tools_api::{Approver, async_trait};
use minidsh_testkit::{call, json, say};
use serde_json::Value;
use std::sync::Arc;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    cents: u32,
}

/// Refunds are asked about, denied above 1,000 cents, and rounded down to tens by a hook.
fn refunding() -> Builder {
    let refund = tool("refund", "Refunds", async |Refund { cents }| Ok(format!("Sent {cents}.")));
    scripted([call("refund", json!({"cents": 900})), say("done")])
        .tool(refund)
        .guard(|call: &Call| match call.args()["cents"].as_u64() {
            Some(..=1000) => Verdict::Ask("it moves money".into()),
            _ => Verdict::Deny("too much".into()),
        })
        .around(BeforeTool, |call, next| match call.args()["cents"].as_u64() {
            Some(cents) => next.run(call.with_args(json!({"cents": cents / 10 * 10}))),
            None => next.run(call),
        })
}

async fn suspended() -> (Agent, ApprovalDecision) {
    let agent = refunding().build().await.unwrap();
    agent.run("go").await.unwrap();
    let approval = ApprovalDecision::new(&agent.waiting()[0].id, true);
    (agent, approval)
}

fn result(agent: &Agent) -> String {
    agent.session().derive_messages()[2].content.clone()
}

fn bad_edits() -> [(Value, &'static str); 3] {
    [
        (json!({}), "`cents` is required"),
        (json!({"cents": 5000}), "too much"),
        (json!({"cents": 55}), r#"a hook would change the edit to {"cents":50}"#),
    ]
}

#[tokio::test]
async fn the_edit_is_what_runs_and_the_model_is_told() {
    let (agent, approval) = suspended().await;
    agent.decide_edited(approval, json!({"cents": 500})).await.unwrap();
    agent.advance().await.unwrap();

    let told = "Sent 500.\n\nThe user replaced your arguments with these: {\"cents\":500}";
    assert_eq!(result(&agent), told);
}

#[tokio::test]
async fn a_bad_edit_is_refused_and_the_approval_waits_on() {
    let (agent, approval) = suspended().await;
    let waiting = agent.waiting();
    for (args, fault) in bad_edits() {
        let error = agent.decide_edited(approval.clone(), args).await.unwrap_err();
        assert!(matches!(&error, AgentError::DoesNotFit(why) if why.contains(fault)), "{error}");
        assert_eq!(agent.waiting(), waiting);
    }
}

#[tokio::test]
async fn a_bad_edit_that_reached_the_log_does_not_run() {
    for (args, fault) in bad_edits() {
        let (agent, approval) = suspended().await;
        let batch = vec![ApprovalEdit::new(&approval.id, args).into(), approval.into()];
        agent.session().append_all(batch).await.unwrap();
        agent.advance().await.unwrap();
        assert!(result(&agent).contains(fault), "{}", result(&agent));
    }
}

#[tokio::test]
async fn an_edit_that_comes_while_an_approver_is_asked_is_what_runs() {
    struct Halves;

    #[async_trait]
    impl Approver for Halves {
        async fn approve(&self, call: &Call, asked: &ApprovalRequest) -> Option<ApprovalDecision> {
            let edit = ApprovalEdit::new(&asked.id, json!({"cents": 450}));
            call.session()?.append(edit).await.unwrap();
            Some(ApprovalDecision::new(&asked.id, true))
        }
    }

    let agent = refunding().build().await.unwrap();
    agent.context().provide::<dyn Approver>(Arc::new(Halves));
    agent.run("go").await.unwrap();
    assert!(result(&agent).starts_with("Sent 450."), "{}", result(&agent));
}
