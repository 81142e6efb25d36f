//! The parts that an agent gets where it was given no others.

use crate::scripted;
use minidsh::llm_api::ErrorKind;
use minidsh::prelude::*;
use minidsh::scheduler::OneByOne;
use minidsh_testkit::{Map, ScriptedModel, calls, fail, json, say};
use std::time::Duration;
use tokio::time::Instant;

/// How many requests the agent makes of a model that is always busy.
async fn attempts(builder: Builder) -> usize {
    let model = ScriptedModel::new(vec![fail(ErrorKind::Overloaded, "busy"); 100]);
    let agent = builder.model(model.clone()).build().await.unwrap();
    agent.run("go").await.unwrap_err();
    model.calls().len()
}

/// How many seconds of the paused clock two read-only calls of one second take.
async fn seconds_for_two_calls(change: impl FnOnce(Builder) -> Builder) -> u64 {
    let wait = tool("wait", "Waits", async |_: Map| {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok("waited")
    });
    let script = [calls([("wait", json!({})), ("wait", json!({}))]), say("done")];
    let agent = change(scripted(script).tool(wait.read_only())).build().await.unwrap();
    let began = Instant::now();
    agent.run("go").await.unwrap();
    began.elapsed().as_secs()
}

#[tokio::test(start_paused = true)]
async fn a_failed_request_is_retried_unless_the_defaults_are_left_out() {
    assert!(attempts(Agent::builder()).await > 1);
    assert_eq!(attempts(Agent::builder().without_defaults()).await, 1);
}

#[tokio::test(start_paused = true)]
async fn an_agent_in_a_shared_scope_does_not_get_the_defaults_twice() {
    let shared = Agent::builder().into_scope().unwrap();
    assert_eq!(attempts(Agent::builder_in(&shared)).await, attempts(Agent::builder()).await);
}

#[tokio::test(start_paused = true)]
async fn calls_run_together_unless_another_scheduler_is_given() {
    assert_eq!(seconds_for_two_calls(|builder| builder).await, 1);
    assert_eq!(seconds_for_two_calls(|builder| builder.plugin(OneByOne)).await, 2);
}

#[cfg(feature = "repeats")]
#[tokio::test]
async fn a_model_that_repeats_itself_is_stopped() {
    let script = vec![minidsh_testkit::call("look", json!({})); 10];
    let agent = scripted(script).tool(crate::answering("look", "seen")).build().await.unwrap();

    let outcome = agent.run("go").await.unwrap();

    assert!(matches!(outcome, Outcome::Stopped { reason: EndReason::Stuck, .. }), "{outcome}");
}

#[cfg(feature = "compaction")]
#[tokio::test]
async fn a_conversation_that_outgrows_the_window_is_summarised() {
    let builder = scripted([say("On and on. ".repeat(3000)), say("A summary."), say("done")]);
    let agent =
        builder.configure(|config| config.context_window = Some(8000)).build().await.unwrap();

    agent.run("talk").await.unwrap();
    agent.run("stop").await.unwrap();

    let first_message = &agent.session().derive_messages()[0];
    assert!(first_message.content.contains("A summary."), "{first_message:?}");
}

#[cfg(feature = "subagent")]
#[tokio::test]
async fn with_no_store_a_shared_scope_forgets_the_logs_of_old_unnamed_agents() {
    use futures_util::StreamExt;
    use minidsh::session_api::{Custom, Store};
    use minidsh_testkit::{call, json, say};

    let script = [call("task", json!({"prompt": "Help."})), say("child"), say("parent")];
    let task = minidsh::subagent::SubagentTool::default();
    let shared = crate::scripted(script).tool(task).into_scope().unwrap();
    let store = shared.get::<dyn Store>().unwrap();

    let old = Agent::builder_in(&shared).build().await.unwrap();
    old.run("go").await.unwrap();
    old.session().append(Custom::new("filler", "x".repeat(17 << 20))).await.unwrap();
    drop(old);
    assert_eq!(store.list().count().await, 2, "the newest is kept, with its subagent");

    drop(Agent::builder_in(&shared).build().await.unwrap());
    assert_eq!(store.list().count().await, 1);
}
