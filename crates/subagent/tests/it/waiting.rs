//! A child that has to wait, or whose process ends.

use crate::{Payments, delegating, first_child, results, task};
use minidsh::prelude::*;
use minidsh::session::{MemoryStore, copy};
use minidsh::session_api::{ApprovalDecision, Wait};
use minidsh_testkit::{Map, Scripted, Sweep, call, json, say};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A new process on the session `s` of `store`, in which `pay` needs an approval.
async fn open(store: &MemoryStore, payments: &Payments, script: Vec<Scripted>) -> Agent {
    let builder = delegating(script).tool(payments.tool()).ask_before("pay");
    builder.plugin(store.clone()).session("s").build().await.unwrap()
}

fn pay() -> Scripted {
    call("pay", json!({}))
}

#[tokio::test]
async fn an_approval_two_levels_down_suspends_the_top_and_outlives_it() {
    let store = MemoryStore::new();
    let payments = Payments::default();

    let first = open(&store, &payments, vec![task(), task(), pay()]).await;
    let outcome = first.run("go").await.unwrap();
    let Outcome::Suspended(requests) = outcome else { panic!("it does not wait: {outcome:?}") };
    assert_eq!(requests[0].name, "pay");
    assert_eq!(requests[0].id.matches('/').count(), 2, "the id has a part for each level");
    assert_eq!(payments.count(), 0);
    drop(first);

    let second =
        open(&store, &payments, vec![say("paid"), say("my child paid"), say("done")]).await;
    assert_eq!(second.approve_all().await.unwrap().text(), "done");
    assert_eq!(payments.count(), 1);
    assert_eq!(results(&second).await[0].result, "my child paid");
}

#[tokio::test]
async fn a_denial_reaches_the_child_with_its_reason() {
    let payments = Payments::default();
    let script = vec![task(), pay(), say("I could not."), say("done")];
    let agent = open(&MemoryStore::new(), &payments, script).await;

    agent.run("go").await.unwrap();
    agent.deny_all("too dear").await.unwrap();

    assert_eq!(payments.count(), 0);
    let seen_by_child = first_child(&agent).await.derive_messages();
    assert!(seen_by_child[2].content.contains("too dear"), "{seen_by_child:?}");
}

#[tokio::test]
async fn approving_the_task_does_not_approve_the_childs_calls() {
    let payments = Payments::default();
    let builder = delegating([task(), pay()]).tool(payments.tool());
    let agent = builder.ask_before("task").ask_before("pay").build().await.unwrap();

    agent.run("go").await.unwrap();
    agent.approve_all().await.unwrap();

    assert_eq!(agent.waiting()[0].name, "pay");
    assert_eq!(payments.count(), 0);
}

#[tokio::test]
async fn a_childs_tool_that_waits_suspends_the_parent_until_it_is_resumed() {
    let arrived = Arc::new(AtomicBool::new(false));
    let has_arrived = arrived.clone();
    let mail = tool("mail", "Gets the mail", async |_: Map| Ok("A letter."));
    let agent = delegating([task(), call("mail", json!({})), say("It came."), say("done")])
        .tool(mail.with_effect(Effect::Resumable))
        .around(ExecuteTool, move |call, next| {
            let must_wait = call.name() == "mail" && !has_arrived.load(Ordering::SeqCst);
            async move {
                if must_wait {
                    return ToolOutput::suspended(Wait::External("the post".into()));
                }
                next.run(call).await
            }
        })
        .build()
        .await
        .unwrap();

    assert_eq!(agent.run("go").await.unwrap(), Outcome::Suspended(Vec::new()));

    arrived.store(true, Ordering::SeqCst);
    assert_eq!(agent.resume().await.unwrap().text(), "done");
    assert_eq!(results(&agent).await[0].result, "It came.");
}

#[tokio::test]
async fn a_child_whose_log_is_missing_is_not_started_again() {
    let payments = Payments::default();
    let old_store = MemoryStore::new();
    open(&old_store, &payments, vec![task(), pay()]).await.run("go").await.unwrap();

    let new_store = MemoryStore::new();
    copy(&old_store, &new_store, &"s".parse().unwrap()).await.unwrap();
    let agent = open(&new_store, &payments, vec![say("done")]).await;
    agent.approve_all().await.unwrap();

    assert_eq!(
        results(&agent).await[0].result,
        "Its outcome is unknown: the subagent had started, and its log is missing."
    );
    assert_eq!(payments.count(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_child_survives_a_crash_at_every_point() {
    let agent = || {
        let builder = delegating([task(), pay(), say("paid"), say("done")]);
        builder.tool(Payments::default().tool()).ask_before("pay")
    };
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test]
async fn a_grandchilds_question_and_key_are_answered_at_the_top() {
    let wait = tool_with((), "wait", "Waits", async |(), (), call: Call| {
        let count: u8 = call.ask("How many?")?;
        let cents: u32 = call.wait_for("paid")?;
        Ok(format!("{count} for {cents}"))
    });
    let script = [task(), task(), call("wait", json!({})), say("a"), say("b"), say("done")];
    let agent = delegating(script).tool(wait.with_effect(Effect::Resumable)).build().await.unwrap();
    agent.run("go").await.unwrap();

    let question = agent.awaited().remove(0);
    assert_eq!(question.id().matches('/').count(), 2, "the id has a part for each level");
    agent.deliver(question.id(), "many").await.expect_err("it is no number");
    agent.deliver(question.id(), 3).await.unwrap();
    agent.advance().await.unwrap();

    assert_eq!(agent.awaited()[0].id(), "paid");
    agent.deliver("paid", 500).await.unwrap();
    assert_eq!(agent.advance().await.unwrap().text(), "done");
}

#[tokio::test]
async fn an_edit_reaches_the_child() {
    let payments = Payments::default();
    let agent = open(&MemoryStore::new(), &payments, vec![task(), pay(), say("a"), say("b")]).await;
    agent.run("go").await.unwrap();

    let approval = ApprovalDecision::new(&agent.waiting()[0].id, true);
    agent.decide_edited(approval, json!({"cents": 5})).await.unwrap();
    agent.advance().await.unwrap();

    let seen_by_child = first_child(&agent).await.derive_messages();
    let expected = "Paid.\n\nThe user replaced your arguments with these: {\"cents\":5}";
    assert_eq!(seen_by_child[2].content, expected);
}

/// Its deadline has passed as soon as it is set.
fn impatient() -> minidsh::tools_api::FnTool {
    let wait = tool_with((), "wait", "Waits", async |(), (), call: Call| {
        Ok(format!("{:?}", call.wait_for_within::<u8>("paid", std::time::Duration::ZERO)?))
    });
    wait.read_only()
}

#[tokio::test]
async fn two_waits_of_a_child_for_one_key_both_reach_their_deadline() {
    let twice = minidsh_testkit::calls([("wait", json!({})), ("wait", json!({}))]);
    let agent = delegating([task(), twice, say("a"), say("done")]).tool(impatient());
    assert_eq!(agent.build().await.unwrap().run("go").await.unwrap().text(), "done");
}

#[tokio::test]
async fn a_child_does_not_time_out_while_its_parent_holds_the_delivery() {
    let script = [task(), call("wait", json!({})), say("a"), say("done")];
    let agent = delegating(script).tool(impatient()).build().await.unwrap();
    agent.deliver("paid", 5).await.unwrap();
    agent.run("go").await.unwrap();
    assert_eq!(first_child(&agent).await.derive_messages()[2].content, "Some(5)");
}
