//! Tools that wait for a key, a deadline or an answer.

use crate::scripted;
use minidsh::prelude::*;
use minidsh::session::MemoryStore;
use minidsh::session_api::{Clock, WaitDelivery};
use minidsh::tools_api::FnTool;
use minidsh_testkit::{Scripted, call, json, say};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const HOUR_MS: u64 = 3_600_000;

struct StoppedAt(u64);

impl Clock for StoppedAt {
    fn now(&self) -> u64 {
        self.0
    }

    fn uid(&self) -> String {
        "000000000000".into()
    }
}

fn waiter(wait: impl Fn(&Call) -> Result<String, BoxError> + Send + Sync + 'static) -> FnTool {
    let run = move |(), (), call: Call| std::future::ready(wait(&call));
    tool_with((), "wait", "Waits", run).with_effect(Effect::Resumable)
}

fn payment_within_an_hour() -> FnTool {
    waiter(|call| {
        let cents: Option<u32> = call.wait_for_within("paid", Duration::from_millis(HOUR_MS))?;
        Ok(format!("{cents:?}"))
    })
}

/// A new process at the time `now`.
async fn open(store: &MemoryStore, now: u64, tool: FnTool, script: Vec<Scripted>) -> Agent {
    let builder = scripted(script).tool(tool).plugin(store.clone()).session("s");
    builder.context().provide::<dyn Clock>(Arc::new(StoppedAt(now)));
    builder.build().await.unwrap()
}

async fn suspended(tool: FnTool) -> Agent {
    let script = vec![call("wait", json!({})), say("done")];
    let agent = open(&MemoryStore::new(), 0, tool, script).await;
    assert_eq!(agent.run("go").await.unwrap(), Outcome::Suspended(Vec::new()));
    agent
}

fn result(agent: &Agent) -> String {
    agent.session().derive_messages()[2].content.clone()
}

#[tokio::test]
async fn a_delivery_ends_a_wait_after_a_restart() {
    let store = MemoryStore::new();
    let first = open(&store, 0, payment_within_an_hour(), vec![call("wait", json!({}))]).await;
    first.run("go").await.unwrap();
    assert_eq!(
        json!(first.awaited()),
        json!([{"type": "delivery", "id": "paid", "deadline": HOUR_MS}])
    );
    drop(first);

    let second = open(&store, 1, payment_within_an_hour(), vec![say("done")]).await;
    second.deliver("paid", 500).await.unwrap();
    assert_eq!(second.advance().await.unwrap().text(), "done");
    assert_eq!(result(&second), "Some(500)");
}

#[tokio::test]
async fn a_deadline_stays_where_it_was_and_ends_the_wait_once_it_has_passed() {
    let store = MemoryStore::new();
    let first = open(&store, 0, payment_within_an_hour(), vec![call("wait", json!({}))]).await;
    first.run("go").await.unwrap();
    drop(first);

    let too_early = open(&store, HOUR_MS - 1, payment_within_an_hour(), Vec::new()).await;
    assert_eq!(too_early.resume().await.unwrap(), Outcome::Suspended(Vec::new()));
    drop(too_early);

    let on_time = open(&store, HOUR_MS, payment_within_an_hour(), vec![say("done")]).await;
    assert_eq!(on_time.advance().await.unwrap().text(), "done");
    assert_eq!(result(&on_time), "None");
}

#[tokio::test]
async fn a_delivery_that_came_early_and_twice_is_taken_once() {
    let twice =
        waiter(|call| Ok(format!("{:?}", [call.wait_for::<u8>("n")?, call.wait_for("n")?])));
    let script = vec![call("wait", json!({})), say("done")];
    let agent = open(&MemoryStore::new(), 0, twice, script).await;
    for _ in 0..2 {
        let webhook = WaitDelivery::new("n").value(1).id("event-1".to_owned());
        agent.deliver_with(webhook).await.unwrap();
    }

    assert_eq!(agent.run("go").await.unwrap(), Outcome::Suspended(Vec::new()));
    agent.deliver("n", 2).await.unwrap();
    agent.advance().await.unwrap();
    assert_eq!(result(&agent), "[1, 2]");
}

#[tokio::test]
async fn a_late_delivery_restarts_no_cancelled_turn() {
    let agent = suspended(payment_within_an_hour()).await;
    agent.cancel().await.unwrap();
    let stopped = agent.advance().await.unwrap();

    agent.deliver("paid", 500).await.unwrap();
    assert_eq!(agent.advance().await.unwrap(), stopped);
    assert!(agent.session().state().turn().is_none());
}

#[tokio::test]
async fn each_answer_must_fit_its_own_question() {
    let runs_from_scratch = Arc::new(AtomicUsize::new(0));
    let counter = runs_from_scratch.clone();
    let agent = suspended(waiter(move |call| {
        if !call.has_waited() {
            counter.fetch_add(1, Ordering::SeqCst);
        }
        let count: u8 = call.ask("How many?")?;
        let is_sure: bool = call.ask("Sure?")?;
        Ok(format!("{count} {is_sure}"))
    }))
    .await;

    let first = agent.awaited().remove(0);
    assert_eq!(first.to_string(), format!("an answer to {}: How many?", first.id()));
    assert!(matches!(agent.deliver(first.id(), "many").await, Err(AgentError::DoesNotFit(_))));
    agent.deliver(first.id(), 3).await.unwrap();
    agent.advance().await.unwrap();

    // A second click on the first question must not answer the second.
    assert!(matches!(agent.deliver(first.id(), true).await, Err(AgentError::NotAwaited(_))));
    agent.deliver(agent.awaited()[0].id(), true).await.unwrap();
    agent.advance().await.unwrap();
    assert_eq!(result(&agent), "3 true");
    assert_eq!(runs_from_scratch.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_value_of_the_wrong_type_is_an_error_for_the_model() {
    let agent = suspended(payment_within_an_hour()).await;
    agent.deliver("paid", "yes").await.unwrap();
    agent.advance().await.unwrap();
    assert!(result(&agent).starts_with("what came for paid is invalid"), "{}", result(&agent));
}

#[tokio::test]
async fn a_tool_that_runs_only_once_is_told_why_it_cannot_wait() {
    let once = payment_within_an_hour().with_effect(Effect::Once);
    let script = vec![call("wait", json!({})), say("done")];
    let agent = open(&MemoryStore::new(), 0, once, script).await;
    agent.run("go").await.unwrap();
    assert!(result(&agent).contains("the effect `Resumable`"), "{}", result(&agent));
}

#[tokio::test]
async fn a_typed_tool_can_return_a_whole_output() {
    let full = tool("full", "", async |()| Ok(ToolOutput::error("no").with_meta("code", 7)));
    let agent = scripted([call("full", json!({})), say("done")]).tool(full).build().await.unwrap();
    agent.run("go").await.unwrap();

    let records = agent.session().records().await.unwrap();
    let logged = records.iter().find(|record| record.event.kind() == "tool/result").unwrap();
    assert_eq!(json!(logged)["outcome"], "error");
    assert_eq!(json!(logged)["meta"], json!({"code": 7}));
}

#[tokio::test]
async fn the_model_can_ask_its_user_to_choose() {
    let question = call("ask_user", json!({"question": "Which?", "choices": ["red", "blue"]}));
    let builder = scripted([question, say("done")]).tool(minidsh::tools::AskUser::default());
    let agent = builder.build().await.unwrap();
    agent.run("go").await.unwrap();

    let id = agent.awaited()[0].id().to_owned();
    assert!(matches!(agent.deliver(&id, "green").await, Err(AgentError::DoesNotFit(_))));
    agent.deliver(&id, "blue").await.unwrap();
    agent.advance().await.unwrap();
    assert_eq!(result(&agent), "The user answered: blue");
}
