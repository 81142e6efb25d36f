//! Work that breaks off, and sessions that go away.

use crate::{scripted, seconds};
use minidsh::agent_api::BeforeRequest;
use minidsh::prelude::*;
use minidsh_host::futures_util::StreamExt;
use minidsh_host::{Command, Host, HostError, LocalHost};
use minidsh_testkit::say;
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
