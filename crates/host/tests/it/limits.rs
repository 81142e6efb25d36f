//! Bounds, and shutting down.

use crate::{scripted, seconds};
use minidsh::llm::EchoModel;
use minidsh::prelude::*;
use minidsh::session::MemoryStore;
use minidsh_host::futures_util::StreamExt;
use minidsh_host::futures_util::future::join_all;
use minidsh_host::{Command, Host, HostError, Limit, LocalHost, LocalHostBuilder};
use minidsh_testkit::{call, json, say};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tokio::time::sleep;

/// A host whose model takes a minute for each answer.
fn slow() -> LocalHostBuilder {
    let script = vec![say("done").after(seconds(60)); 4];
    LocalHost::builder(scripted(script).into_scope().unwrap())
}

#[track_caller]
fn limit_of(result: Result<(), HostError>) -> Limit {
    match result {
        Err(HostError::Busy(limit)) => limit,
        other => panic!("the host is not busy: {other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_that_gets_no_agent_in_time_is_refused_and_leaves_no_session() {
    let host = slow().with_max_open_agents(1).start().await.unwrap();
    host.send("a", Command::prompt("go").with_id("1")).await.unwrap();

    assert_eq!(limit_of(host.send("b", Command::prompt("go")).await), Limit::OpenAgents);
    assert!(matches!(host.summary("b").await, Err(HostError::NotFound(_))));

    host.wait_for("a", "1").await.unwrap();
    assert_eq!(host.run("b", Command::prompt("go")).await.unwrap().text(), "done");
}

#[tokio::test(start_paused = true)]
async fn only_so_many_commands_wait_for_an_agent() {
    let host = slow().with_max_open_agents(1).with_max_waiting_commands(1).start().await.unwrap();
    host.send("a", Command::prompt("go")).await.unwrap();

    let (waits, refused) =
        tokio::join!(host.send("b", Command::prompt("go")), host.send("c", Command::prompt("go")));
    assert_eq!(limit_of(waits), Limit::OpenAgents);
    assert_eq!(limit_of(refused), Limit::WaitingCommands);
}

#[tokio::test(start_paused = true)]
async fn a_full_queue_refuses_new_input_but_not_a_repeat_or_a_cancel() {
    let host = slow().with_max_queued_inputs(1).start().await.unwrap();
    host.send("a", Command::prompt("running")).await.unwrap();
    sleep(seconds(1)).await;
    let queued = Command::prompt("queued");
    host.send("a", queued.clone()).await.unwrap();

    assert_eq!(limit_of(host.send("a", Command::prompt("more")).await), Limit::QueuedInputs);
    host.send("a", queued).await.unwrap();
    host.send("a", Command::cancel()).await.unwrap();
}

#[tokio::test]
async fn a_thousand_callers_get_their_own_answers_from_eight_agents() {
    let open_now = Arc::new(AtomicUsize::new(0));
    let shared = Agent::builder().model(EchoModel::new()).into_scope().unwrap();
    let open = move |shared: Context, id| {
        assert!(open_now.fetch_add(1, Ordering::SeqCst) < 8, "too many agents are open");
        let scope = shared.child();
        let open_now = open_now.clone();
        scope.defer(move || _ = open_now.fetch_sub(1, Ordering::SeqCst));
        minidsh_host::agent_api::Agent::open(scope, id)
    };
    let builder = LocalHost::builder(shared).open_with(open).with_max_open_agents(8);
    let host = builder.with_patience(seconds(600)).start().await.unwrap();

    let ask = async |number: u32| {
        let session = format!("s{}", number % 100);
        let status = host.run(&session, Command::prompt(number.to_string())).await.unwrap();
        assert_eq!(status.text(), format!("echo: {number}"));
    };
    join_all((0..1000).map(ask)).await;
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_lets_a_payment_end_and_the_next_host_goes_on() {
    let store = MemoryStore::new();
    let start = async |script| {
        let pay = tool("pay", "Pays", async |()| {
            sleep(seconds(5)).await;
            Ok("Paid.")
        });
        let shared = scripted([script]).tool(pay).plugin(store.clone()).into_scope().unwrap();
        LocalHost::start(shared).await.unwrap()
    };
    let first = start(call("pay", json!({}))).await;
    first.send("s", Command::prompt("go").with_id("1")).await.unwrap();
    let updates = first.follow("s", 1).await.unwrap();
    sleep(seconds(1)).await;

    let (waited, ()) = tokio::join!(first.wait_for("s", "1"), first.shutdown(seconds(30)));
    assert!(matches!(waited, Err(HostError::ShuttingDown)), "{waited:?}");
    assert!(matches!(first.send("s", Command::resume()).await, Err(HostError::ShuttingDown)));
    let followed: Vec<_> = updates.collect().await;
    assert!(matches!(followed.last(), Some(Err(HostError::ShuttingDown))), "{followed:?}");

    let second = start(say("done")).await;
    assert_eq!(second.wait_for("s", "1").await.unwrap().text(), "done");
    let state = minidsh::session::load(&store, &"s".parse().unwrap()).await.unwrap();
    assert_eq!(state.derive_messages()[2].content, "Paid.");
}
