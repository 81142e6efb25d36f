//! Clients and workers, through a real server.

use crate::shop::Shop;
use futures_util::{FutureExt, TryStreamExt};
use minidsh_agent_api::AgentError;
use minidsh_session_api::{EndReason, Store};
use minidsh_temporal::{Client, Command, FleetError, Rest, Ticket, Worker};
use std::time::Duration;
use temporalio_client::UntypedSignal;
use temporalio_client::{ClientOptions, ConnectionOptions, UntypedWorkflow, Url, WorkflowHandle};
use temporalio_common::data_converters::{PayloadConverter, RawValue};
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use tokio::{sync::oneshot, task::JoinHandle, time};

const DONE: Rest = Rest::Ended(EndReason::Done);
const PATIENCE: Duration = Duration::from_secs(180);

/// A session with a task queue of its own.
struct Rig {
    shop: Shop,
    client: Client,
}

/// A worker, which drains when `stop` is dropped.
struct Running {
    stop: oneshot::Sender<()>,
    ended: JoinHandle<Result<(), FleetError>>,
}

fn address() -> String {
    std::env::var("MINIDSH_TEST_TEMPORAL").expect("MINIDSH_TEST_TEMPORAL")
}

fn start(worker: Worker) -> Running {
    let (stop, stopped) = oneshot::channel();
    Running { stop, ended: tokio::spawn(worker.run_until(stopped.map(drop))) }
}

async fn rest(ticket: &Ticket) -> Result<Rest, FleetError> {
    time::timeout(PATIENCE, ticket.wait()).await.expect("the session comes to rest")
}

async fn until(holds: impl AsyncFn() -> bool) {
    let poll = async {
        while !holds().await {
            time::sleep(Duration::from_millis(10)).await;
        }
    };
    time::timeout(PATIENCE, poll).await.expect("it comes true");
}

impl Rig {
    async fn new() -> Self {
        let (shop, client) = (Shop::new(), Client::connect(&address()).await.unwrap());
        Rig { client: client.with_task_queue(shop.id.as_str()), shop }
    }

    fn worker(&self) -> Worker {
        let shop = self.shop.clone();
        Worker::new(&self.client, move |_| shop.clone().open())
    }

    async fn send(&self, command: Command) -> Ticket {
        self.client.send(&self.shop.id, command).await.unwrap()
    }

    async fn logs(&self, line: &str) {
        until(async || self.shop.story().await.iter().any(|told| told == line)).await;
    }

    /// Returns while the tool `slow` runs.
    async fn begin_slow(&self) -> Ticket {
        let ticket = self.send(Command::prompt("slow")).await;
        self.logs("start").await;
        ticket
    }

    async fn workflow(&self) -> WorkflowHandle<temporalio_client::Client, UntypedWorkflow> {
        let url = Url::parse(&format!("http://{}", address())).unwrap();
        let (connection, options) = (ConnectionOptions::new(url), ClientOptions::new("default"));
        let client = temporalio_client::Client::connect(connection.build(), options.build()).await;
        client.unwrap().get_workflow_handle(format!("minidsh/{}", self.shop.id))
    }

    /// That of the latest run.
    async fn history(&self) -> Vec<HistoryEvent> {
        self.workflow().await.fetch_history(Default::default()).try_collect().await.unwrap()
    }
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn an_approval_outlives_every_worker() {
    let (rig, prompt) = (Rig::new().await, Command::prompt("refund"));
    let ticket = rig.send(prompt.clone()).await;
    assert!(ticket.holdup().await.unwrap().starts_with("no free worker on task queue"));
    let first = start(rig.worker());
    let Rest::Suspended(calls) = rest(&ticket).await.unwrap() else { panic!("it waits") };
    drop(rig.shop.store.open(&rig.shop.id).await.expect("no worker holds the session"));
    drop(first.stop);
    first.ended.await.unwrap().unwrap();

    let _second = start(rig.worker());
    let wrong = rest(&rig.send(Command::approve("call_0")).await).await;
    assert!(matches!(wrong, Err(FleetError::Refused(why)) if why.contains("call_0")));
    let approve = Command::approve(&calls[0]);
    for command in [approve.clone(), approve, prompt] {
        assert_eq!(rest(&rig.send(command).await).await.unwrap(), DONE);
    }
    assert_eq!(rig.shop.story().await, ["> refund", "start", "ok", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn input_reaches_a_running_tools_session_and_no_output_reaches_temporal() {
    let rig = Rig::new().await;
    let _worker = start(rig.worker());
    let ticket = rig.begin_slow().await;
    rig.send(Command::steer("hurry")).await;
    rig.send(Command::prompt("then this")).await;
    rig.logs("> then this").await;
    rig.shop.gate.add_permits(1);

    assert_eq!(rest(&ticket).await.unwrap(), DONE);
    let story = ["> slow", "start", "> hurry", "> then this", "ok", "done", "done"];
    assert_eq!(rig.shop.story().await, story);
    let bytes = Vec::from_iter(rig.history().await.iter().flat_map(prost::Message::encode_to_vec));
    let history = String::from_utf8_lossy(&bytes);
    assert!(history.contains("hurry") && !history.contains("private"), "{history}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_cancel_stops_a_running_tool_and_a_resume_goes_on() {
    let rig = Rig::new().await;
    let _worker = start(rig.worker());
    rig.begin_slow().await;

    let cancelled = rest(&rig.send(Command::cancel()).await).await;
    assert_eq!(cancelled.unwrap(), Rest::Ended(EndReason::Interrupted));
    assert_eq!(rest(&rig.send(Command::resume()).await).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> slow", "start", "unknown", "interrupted", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn cancelling_the_workflow_cancels_the_turn() {
    let rig = Rig::new().await;
    let _worker = start(rig.worker());
    let ticket = rig.begin_slow().await;
    rig.workflow().await.cancel(Default::default()).await.unwrap();

    assert!(matches!(rest(&ticket).await, Err(FleetError::Stopped { .. })));
    assert_eq!(rig.shop.story().await, ["> slow", "start", "unknown", "interrupted"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_draining_worker_ends_its_step_and_hands_on() {
    let rig = Rig::new().await;
    let first = start(rig.worker());
    let ticket = rig.begin_slow().await;
    drop(first.stop);
    time::sleep(Duration::from_millis(300)).await;
    rig.shop.gate.add_permits(1);
    first.ended.await.unwrap().unwrap();
    assert_eq!(rig.shop.story().await, ["> slow", "start", "ok"]);

    let _second = start(rig.worker());
    assert_eq!(rest(&ticket).await.unwrap(), DONE);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_step_that_outlasts_the_grace_period_is_not_repeated() {
    let rig = Rig::new().await;
    let first = start(rig.worker().with_grace(Duration::from_millis(100)));
    let ticket = rig.begin_slow().await;
    drop(first.stop);
    first.ended.await.unwrap().unwrap();

    let _second = start(rig.worker());
    assert_eq!(rest(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> slow", "start", "unknown", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn heartbeats_keep_a_step_that_outlasts_the_takeover_time() {
    let mut rig = Rig::new().await;
    rig.client = rig.client.with_takeover(Duration::from_secs(3));
    let _worker = start(rig.worker());
    let ticket = rig.begin_slow().await;
    time::sleep(Duration::from_secs(7)).await;
    rig.shop.gate.add_permits(1);

    assert_eq!(rest(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> slow", "start", "ok", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_long_history_continues_as_new_between_steps() {
    let rig = Rig::new().await;
    let _worker = start(rig.worker());
    let ticket = rig.begin_slow().await;
    for n in 0..30 {
        rig.send(Command::steer(n.to_string())).await;
        rig.logs(&format!("> {n}")).await;
    }
    let long = rig.history().await.len();
    rig.shop.gate.add_permits(1);

    assert_eq!(rest(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await[31..], ["> 29", "ok", "done"]);
    let short = rig.history().await.len();
    assert!(long > 200 && short < 30, "{long} events, then {short}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_backlog_larger_than_any_payload_arrives_in_order() {
    let rig = Rig::new().await;
    let too_large = rig.client.send(&rig.shop.id, Command::prompt("x".repeat(Command::MAX_BYTES)));
    assert!(matches!(too_large.await, Err(FleetError::TooLarge)));
    let (mut tickets, mut expected) = (Vec::new(), Vec::new());
    for n in 0..10 {
        let text = format!("{n:020}{}", "x".repeat(Command::MAX_BYTES - 100));
        tickets.push(rig.send(Command::prompt(text)).await);
        expected.push(format!("> {n:020}"));
    }
    let _worker = start(rig.worker());

    assert_eq!(rest(&tickets[0]).await.unwrap(), DONE);
    let (inputs, ends): (Vec<_>, _) = rig.shop.story().await.into_iter().partition(|s| s != "done");
    assert_eq!((inputs, ends.len()), (expected, 10));
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn commands_wait_while_the_session_cannot_be_opened() {
    let rig = Rig::new().await;
    let no_key = async |_| Err(AgentError::Plugin("there is no key".into()));
    let broken = start(Worker::new(&rig.client, no_key));
    let ticket = rig.send(Command::prompt("hello")).await;
    until(async || ticket.holdup().await.is_some_and(|why| why.contains("there is no key"))).await;
    drop(broken.stop);
    broken.ended.await.unwrap().unwrap();

    let _mended = start(rig.worker());
    assert_eq!(rest(&ticket).await.unwrap(), DONE);
    assert_eq!(rig.shop.story().await, ["> hello", "done"]);
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn a_damaged_log_is_reported_and_not_retried() {
    let rig = Rig::new().await;
    let mut writer = rig.shop.store.open(&rig.shop.id).await.unwrap();
    writer.append(1, &[b"{".to_vec()], true).await.unwrap();
    drop(writer);
    let _worker = start(rig.worker());

    let error = rest(&rig.send(Command::prompt("hello")).await).await.unwrap_err().to_string();
    assert!(error.contains("the log is damaged at line 1"), "{error}");
}

#[tokio::test]
#[ignore = "needs Temporal"]
async fn signals_that_are_not_commands_do_not_stall_the_session() {
    let rig = Rig::new().await;
    let ticket = rig.send(Command::prompt("hello")).await;
    let json = |value| RawValue::from_value(&value, &PayloadConverter::default());
    let oversized = Command::prompt("x".repeat(3 * Command::MAX_BYTES));
    for (name, sent) in [
        ("command", json("junk".into())),
        ("command", RawValue::empty()),
        ("command", json(serde_json::to_value(oversized).unwrap())),
        ("other", RawValue::empty()),
    ] {
        let workflow = rig.workflow().await;
        workflow.signal(UntypedSignal::new(name), sent, Default::default()).await.unwrap();
    }
    let _worker = start(rig.worker());

    assert_eq!(rest(&ticket).await.unwrap(), DONE);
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
