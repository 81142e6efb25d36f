//! Work that breaks off, and sessions that go away.

use crate::{scripted, seconds};
use minidsh::agent_api::BeforeRequest;
use minidsh::prelude::*;
use minidsh::session_api::{ApprovalRequest, Clock};
use minidsh::tools_api::{Approver, async_trait};
use minidsh_host::futures_util::{FutureExt, StreamExt};
use minidsh_host::{Command, Host, HostError, LocalHost};
use minidsh_testkit::{call, json, say};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::time::sleep;

#[tokio::test(start_paused = true)]
async fn a_plugins_failure_or_panic_reaches_the_caller_and_the_next_command_tries_again() {
    let attempts = Arc::new(AtomicUsize::new(0));
    let builder = scripted([say("done")]).around(BeforeRequest, move |header, next| {
        let attempt = attempts.fetch_add(1, Ordering::SeqCst);
        async move {
            match attempt {
                0 => Err(AgentError::Plugin("the index is down".into())),
                1 => panic!("a bug"),
                _ => next.run(header).await,
            }
        }
    });
    let host = LocalHost::start(builder.into_scope().unwrap()).await.unwrap();
    let prompt = Command::prompt("go");

    for cause in ["the index is down", "a handler panicked"] {
        let error = host.run("s", prompt.clone()).await.unwrap_err();
        assert_eq!(error.to_string(), format!("work on session \"s\" stopped: {cause}"));
    }
    assert_eq!(host.run("s", prompt).await.unwrap().text(), "done");
}

#[tokio::test(start_paused = true)]
async fn deleting_stops_the_work_and_a_follower_gets_nothing_of_the_ids_next_owner() {
    let script = [say("never").after(seconds(60)), say("south's secret")];
    let host = LocalHost::start(scripted(script).into_scope().unwrap()).await.unwrap();
    let north = host.tenant("north");
    north.send("s", Command::prompt("go")).await.unwrap();
    let mut updates = north.follow("s", 1).await.unwrap();
    sleep(seconds(1)).await;

    north.delete("s").await.unwrap();
    let answer = host.tenant("south").run("s", Command::prompt("go")).await.unwrap();
    assert_eq!(answer.text(), "south's secret");
    assert!(matches!(updates.next().await, Some(Err(HostError::NotFound(_)))));
    assert!(updates.next().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_turn_is_not_suspended_while_an_approver_is_being_asked() {
    struct Slow;

    #[async_trait]
    impl Approver for Slow {
        async fn approve(&self, _: &Call, asked: &ApprovalRequest) -> Option<ApprovalDecision> {
            sleep(seconds(5)).await;
            Some(ApprovalDecision::new(&asked.id, true))
        }
    }

    let pay = tool("pay", "Pays", async |()| Ok("Paid."));
    let builder = scripted([call("pay", json!({})), say("done")]).tool(pay).ask_before("pay");
    builder.context().provide::<dyn Approver>(Arc::new(Slow));
    let host = LocalHost::start(builder.into_scope().unwrap()).await.unwrap();
    assert_eq!(host.run("s", Command::prompt("go")).await.unwrap().text(), "done");
}

/// Follows Tokio's paused time.
struct TestClock(tokio::time::Instant);

impl Clock for TestClock {
    fn now(&self) -> u64 {
        self.0.elapsed().as_millis() as u64
    }

    fn uid(&self) -> String {
        "000000000000".into()
    }
}

#[tokio::test(start_paused = true)]
async fn a_deadline_outlasts_a_failure_to_open_the_agent() {
    let nap = tool_with((), "nap", "Sleeps", async |(), (), call: Call| call.sleep(seconds(60)));
    let builder = scripted([call("nap", json!({})), say("awake")]).tool(nap.read_only());
    builder.context().provide::<dyn Clock>(Arc::new(TestClock(tokio::time::Instant::now())));
    let openings = AtomicUsize::new(0);
    let host = LocalHost::builder(builder.into_scope().unwrap()).open_with(move |shared, id| {
        let fails = openings.fetch_add(1, Ordering::SeqCst) == 1;
        async move {
            if fails {
                return Err(AgentError::Plugin("the tenant's settings are away".into()));
            }
            Agent::builder_in(&shared).session(id.as_str()).build().await
        }
    });
    let host = host.start().await.unwrap();
    host.run("s", Command::prompt("go").with_id("1")).await.unwrap();

    sleep(seconds(70)).await;
    assert_eq!(host.status("s", "1").await.unwrap().text(), "awake");
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_does_not_wait_for_an_opening_that_hangs() {
    let builder = LocalHost::builder(scripted([]).into_scope().unwrap());
    let hangs = |_, _| std::future::pending::<Result<Agent, AgentError>>();
    let host = builder.open_with(hangs).start().await.unwrap();

    let (sent, ()) = tokio::join!(host.send("s", Command::prompt("go")), host.shutdown(seconds(1)));
    assert!(matches!(sent, Err(HostError::ShuttingDown)), "{sent:?}");
}

#[tokio::test]
async fn followers_that_no_one_polls_hold_up_no_reader() {
    let folder = tempfile::tempdir().unwrap();
    let shared = scripted([say("done")]).jsonl(folder.path()).into_scope().unwrap();
    let host = LocalHost::start(shared).await.unwrap();
    host.run("s", Command::prompt("go").with_id("1")).await.unwrap();
    sleep(seconds(1) / 10).await;

    let mut abandoned = Vec::new();
    for _ in 0..40 {
        let mut updates = host.follow("s", 1).await.unwrap();
        updates.next().now_or_never();
        abandoned.push(updates);
    }
    assert_eq!(host.status("s", "1").await.unwrap().text(), "done");
}
