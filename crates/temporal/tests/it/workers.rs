//! Clients and workers, through a real server.

use crate::rig::{Rig, RunningWorker, until, wait};
use minidsh_agent_api::eventbus::EventBus;
use minidsh_agent_api::{AgentError, BeforeRequest};
use minidsh_session_api::{EndReason, Store};
use minidsh_temporal::{Client, Command, FleetError, Rest, Worker};
use std::time::Duration;
use temporalio_client::UntypedSignal;
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use tokio::time::sleep;

const DONE: Rest = Rest::Ended(EndReason::Done);

#[tokio::test]
#[ignore = "needs Temporal"]
async fn an_approval_outlives_every_worker() {
    let rig = Rig::new().await;
    let prompt = Command::prompt("refund");
    let ticket = rig.send(prompt.clone()).await;
    let holdup = ticket.holdup().await.unwrap();
    assert!(holdup.starts_with("no free worker on task queue"), "{holdup}");

    let first = rig.start_worker();
    let rest = wait(&ticket).await.unwrap();
    let Rest::Suspended(calls) = rest else { panic!("it does not wait: {rest:?}") };
    rig.shop.store.open(&rig.shop.id).await.expect("the worker still holds the session");
    first.drain().await;

    let _second = rig.start_worker();
    let wrong = rig.send_and_wait(Command::approve("call_0")).await;
    let Err(FleetError::Refused(why)) = wrong else { panic!("it was not refused: {wrong:?}") };
    assert!(why.contains("call_0"), "{why}");

    let approve = Command::approve(&calls[0]);
    for command in [approve.clone(), approve, prompt] {
        assert_eq!(rig.send_and_wait(command).await.unwrap(), DONE);
    }
    assert_eq!(rig.shop.story().await, ["> refund", "start", "ok", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn input_reaches_a_running_tools_session_and_no_output_reaches_temporal() {
    let rig = Rig::new().await;
    let _worker = rig.start_worker();
    let ticket = rig.begin_slow_tool().await;
    rig.send(Command::steer("hurry")).await;
    rig.send(Command::prompt("then this")).await;
    rig.until_logged("> then this").await;
    rig.release_slow_tool();

    assert_eq!(wait(&ticket).await.unwrap(), DONE);
    let story = ["> slow", "start", "> hurry", "> then this", "ok", "done", "done"];
    assert_eq!(rig.shop.story().await, story);

    let history = rig.history_text().await;
    assert!(history.contains("hurry"), "a command is not in the history: {history}");
    assert!(!history.contains("private"), "a reply or a result is in the history: {history}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_history_has_the_names_that_running_workflows_rely_on() {
    let rig = Rig::new().await;
    let _worker = rig.start_worker();
    let ticket = rig.begin_slow_tool().await;
    rig.send(Command::steer("hurry")).await;
    rig.until_logged("> hurry").await;
    rig.release_slow_tool();
    wait(&ticket).await.unwrap();

    let history = rig.history_text().await;
    for name in ["minidsh.session", "minidsh.advance", "listen-0-1-1-false"] {
        assert!(history.contains(name), "{name} is not in the history: {history}");
    }
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_cancel_stops_a_running_tool_and_a_resume_goes_on() {
    let rig = Rig::new().await;
    let _worker = rig.start_worker();
    rig.begin_slow_tool().await;

    let cancelled = rig.send_and_wait(Command::cancel()).await;
    assert_eq!(cancelled.unwrap(), Rest::Ended(EndReason::Interrupted));
    assert_eq!(rig.send_and_wait(Command::resume()).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> slow", "start", "unknown", "interrupted", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn cancelling_the_workflow_cancels_the_turn() {
    let rig = Rig::new().await;
    let _worker = rig.start_worker();
    let ticket = rig.begin_slow_tool().await;
    rig.workflow().await.cancel(Default::default()).await.unwrap();

    let ended = wait(&ticket).await;
    assert!(matches!(ended, Err(FleetError::Stopped { .. })), "{ended:?}");
    assert_eq!(rig.shop.story().await, ["> slow", "start", "unknown", "interrupted"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_draining_worker_ends_its_step_and_hands_on() {
    let rig = Rig::new().await;
    let first = rig.start_worker();
    let ticket = rig.begin_slow_tool().await;
    first.begin_to_drain();
    // The tool must still be running when the worker hears that.
    sleep(Duration::from_millis(300)).await;
    rig.release_slow_tool();
    first.drain().await;
    assert_eq!(rig.shop.story().await, ["> slow", "start", "ok"]);

    let _second = rig.start_worker();
    assert_eq!(wait(&ticket).await.unwrap(), DONE);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_step_that_outlasts_the_grace_period_is_not_repeated() {
    let rig = Rig::new().await;
    let first = RunningWorker::start(rig.worker().with_grace(Duration::from_millis(100)));
    let ticket = rig.begin_slow_tool().await;
    first.drain().await;

    let _second = rig.start_worker();
    assert_eq!(wait(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> slow", "start", "unknown", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn heartbeats_keep_a_step_that_outlasts_the_takeover_time() {
    let mut rig = Rig::new().await;
    rig.client = rig.client.with_takeover(Duration::from_secs(3));
    let _worker = rig.start_worker();
    let ticket = rig.begin_slow_tool().await;
    sleep(Duration::from_secs(7)).await;
    rig.release_slow_tool();

    assert_eq!(wait(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> slow", "start", "ok", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_long_history_continues_as_new_between_steps() {
    let rig = Rig::new().await;
    let _worker = rig.start_worker();
    let ticket = rig.begin_slow_tool().await;
    for n in 0..30 {
        rig.send(Command::steer(n.to_string())).await;
        rig.until_logged(&format!("> {n}")).await;
    }
    let events_before = rig.history().await.len();
    rig.release_slow_tool();

    assert_eq!(wait(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await[31..], ["> 29", "ok", "done"]);
    let events_after = rig.history().await.len();
    assert!(events_before > 200, "the first run has only {events_before} events");
    assert!(events_after < 30, "the latest run has {events_after} events");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_command_that_is_too_large_is_not_sent() {
    let rig = Rig::new().await;
    let too_large = Command::prompt("x".repeat(Command::MAX_BYTES));

    let sent = rig.client.send(&rig.shop.id, too_large).await;
    assert!(matches!(sent, Err(FleetError::TooLarge)), "{sent:?}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_backlog_larger_than_any_payload_arrives_in_order() {
    let rig = Rig::new().await;
    let mut tickets = Vec::new();
    let mut expected = Vec::new();
    for n in 0..10 {
        let text = format!("{n:020}{}", "x".repeat(Command::MAX_BYTES - 100));
        tickets.push(rig.send(Command::prompt(text)).await);
        expected.push(format!("> {n:020}"));
    }
    let _worker = rig.start_worker();

    assert_eq!(wait(&tickets[0]).await.unwrap(), DONE);
    let story = rig.shop.story().await;
    let (ends, inputs): (Vec<_>, Vec<_>) = story.into_iter().partition(|line| line == "done");
    assert_eq!(inputs, expected);
    assert_eq!(ends.len(), 10);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn commands_wait_while_the_session_cannot_be_opened() {
    let rig = Rig::new().await;
    let no_key = async |_| Err(AgentError::Plugin("there is no key".into()));
    let broken = RunningWorker::start(Worker::new(&rig.client, no_key));
    let ticket = rig.send(Command::prompt("hello")).await;
    let is_explained =
        async || ticket.holdup().await.is_some_and(|why| why.contains("there is no key"));
    until("the holdup", is_explained).await;
    broken.drain().await;

    let _mended = rig.start_worker();
    assert_eq!(wait(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> hello", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_damaged_log_is_reported_and_not_retried() {
    let rig = Rig::new().await;
    let mut writer = rig.shop.store.open(&rig.shop.id).await.unwrap();
    writer.append(1, &[b"{".to_vec()], true).await.unwrap();
    drop(writer);
    let _worker = rig.start_worker();

    let error = rig.send_and_wait(Command::prompt("hello")).await.unwrap_err().to_string();
    assert!(error.contains("the log is damaged at line 1"), "{error}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_plugin_that_fails_in_a_step_is_reported_and_not_retried() {
    let rig = Rig::new().await;
    let shop = rig.shop.clone();
    let open = move |_| {
        let opening = shop.clone().open();
        async move {
            let agent = opening.await?;
            agent.context().around(BeforeRequest, |_, _| async {
                Err(AgentError::Plugin("the hook is broken".into()))
            });
            Ok(agent)
        }
    };
    let _worker = RunningWorker::start(Worker::new(&rig.client, open));

    let error = rig.send_and_wait(Command::prompt("hello")).await.unwrap_err().to_string();
    assert!(error.contains("the hook is broken"), "{error}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn signals_that_are_not_commands_do_not_stall_the_session() {
    let rig = Rig::new().await;
    let ticket = rig.send(Command::prompt("hello")).await;
    let json = |value| RawValue::from_value(&value, &PayloadConverter::default());
    let oversized = Command::prompt("x".repeat(3 * Command::MAX_BYTES));
    for (name, payload) in [
        ("command", json("junk".into())),
        ("command", RawValue::empty()),
        ("command", json(serde_json::to_value(oversized).unwrap())),
        ("other", RawValue::empty()),
    ] {
        let workflow = rig.workflow().await;
        workflow.signal(UntypedSignal::new(name), payload, Default::default()).await.unwrap();
    }
    let _worker = rig.start_worker();

    assert_eq!(wait(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> hello", "done"]);
}

#[tokio::test]
async fn a_server_that_is_not_there_is_named() {
    // Bound but not listening, so connections are refused.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();

    let error = Client::connect(&address).await.unwrap_err().to_string();
    let expected = format!("failed to connect to Temporal at {address}: Connection refused");
    assert!(error.starts_with(&expected), "{error}");
}
