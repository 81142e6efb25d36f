//! For whom a child acts.

use crate::{Payments, delegating, first_link, task};
use minidsh::prelude::*;
use minidsh::session::{MemoryStore, decode};
use minidsh::session_api::futures_util::TryStreamExt;
use minidsh::session_api::{ApprovalDecision, Record, Store};
use minidsh_testkit::{Scripted, call, json, say};

/// A new process, in which only the sender `clerk` may pay, and needs an approval for it.
async fn open(store: &MemoryStore, payments: &Payments, script: Vec<Scripted>) -> Agent {
    let only_clerks = |call: &Call| match (call.name(), call.sender()) {
        ("pay", Some(sender)) if sender == "clerk" => Verdict::Ask("it moves money".into()),
        ("pay", _) => Verdict::Deny("not a clerk".into()),
        _ => Verdict::Allow,
    };
    let builder = delegating(script).tool(payments.tool()).guard(only_clerks);
    builder.plugin(store.clone()).session("s").build().await.unwrap()
}

#[tokio::test]
async fn a_child_has_its_parents_sender_also_after_a_restart_and_learns_who_decided() {
    let store = MemoryStore::new();
    let payments = Payments::default();
    let first = open(&store, &payments, vec![task(), call("pay", json!({}))]).await;
    first.run(Input::new("go").with_sender("clerk")).await.unwrap();
    drop(first);

    let second = open(&store, &payments, vec![say("paid"), say("done"), say("hello")]).await;
    second.follow_up(Input::new("hi").with_sender("guest")).await.unwrap();
    let request = second.waiting().remove(0);
    second.decide(ApprovalDecision::new(request.id, true).by(json!("manager"))).await.unwrap();
    second.advance().await.unwrap();
    assert_eq!(payments.count(), 1);

    let child = first_link(&second).await.session.parse().unwrap();
    let records: Vec<Record> = decode(store.read(&child, 1), 1).try_collect().await.unwrap();
    let decider = records.into_iter().find_map(|record| match record.event {
        Event::ApprovalDecision(decision) => decision.by,
        _ => None,
    });
    assert_eq!(decider, Some(json!("manager")));
}
