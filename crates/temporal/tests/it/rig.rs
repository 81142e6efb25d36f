//! A client and workers for one session, on a real server.

use crate::shop::Shop;
use futures_util::TryStreamExt;
use minidsh_temporal::{Client, Command, FleetError, Rest, Ticket, Worker};
use std::time::Duration;
use temporalio_client::{ClientOptions, ConnectionOptions, UntypedWorkflow, Url, WorkflowHandle};
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// Long enough that only a test that hangs reaches it.
const DEADLINE: Duration = Duration::from_secs(180);

/// A session with a task queue of its own.
pub(crate) struct Rig {
    pub(crate) shop: Shop,
    pub(crate) client: Client,
}

impl Rig {
    pub(crate) async fn new() -> Self {
        let shop = Shop::new();
        let client = Client::connect(&address()).await.unwrap().with_task_queue(shop.id.as_str());
        Rig { shop, client }
    }

    pub(crate) fn worker(&self) -> Worker {
        let shop = self.shop.clone();
        Worker::new(&self.client, move |_| shop.clone().open())
    }

    pub(crate) fn start_worker(&self) -> RunningWorker {
        RunningWorker::start(self.worker())
    }

    pub(crate) async fn send(&self, command: Command) -> Ticket {
        self.client.send(&self.shop.id, command).await.unwrap()
    }

    pub(crate) async fn send_and_wait(&self, command: Command) -> Result<Rest, FleetError> {
        wait(&self.send(command).await).await
    }

    /// Waits until the shop's story has this line.
    pub(crate) async fn until_logged(&self, line: &str) {
        until(line, async || self.shop.story().await.iter().any(|logged| logged == line)).await;
    }

    /// Returns while the tool `slow` runs.
    pub(crate) async fn begin_slow_tool(&self) -> Ticket {
        let ticket = self.send(Command::prompt("slow")).await;
        self.until_logged("start").await;
        ticket
    }

    pub(crate) fn release_slow_tool(&self) {
        self.shop.gate.add_permits(1);
    }

    /// The session's workflow, as any of Temporal's clients sees it.
    pub(crate) async fn workflow(
        &self,
    ) -> WorkflowHandle<temporalio_client::Client, UntypedWorkflow> {
        let url = Url::parse(&format!("http://{}", address())).unwrap();
        let connection = ConnectionOptions::new(url).build();
        let options = ClientOptions::new("default").build();
        let client = temporalio_client::Client::connect(connection, options).await.unwrap();
        client.get_workflow_handle(format!("minidsh/{}", self.shop.id))
    }

    /// The history of the workflow's latest run.
    pub(crate) async fn history(&self) -> Vec<HistoryEvent> {
        self.workflow().await.fetch_history(Default::default()).try_collect().await.unwrap()
    }

    /// Every byte of that history, in a form that can be searched.
    pub(crate) async fn history_text(&self) -> String {
        let history = self.history().await;
        let bytes: Vec<u8> = history.iter().flat_map(prost::Message::encode_to_vec).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// A worker in a task of its own. It runs until it is told to drain, or the test ends.
pub(crate) struct RunningWorker {
    stop: CancellationToken,
    task: JoinHandle<Result<(), FleetError>>,
}

impl RunningWorker {
    pub(crate) fn start(worker: Worker) -> Self {
        let stop = CancellationToken::new();
        let task = tokio::spawn(worker.run_until(stop.clone().cancelled_owned()));
        RunningWorker { stop, task }
    }

    pub(crate) fn begin_to_drain(&self) {
        self.stop.cancel();
    }

    /// Returns when the worker has ended.
    pub(crate) async fn drain(mut self) {
        self.begin_to_drain();
        (&mut self.task).await.unwrap().unwrap();
    }
}

impl Drop for RunningWorker {
    fn drop(&mut self) {
        self.begin_to_drain();
    }
}

pub(crate) async fn wait(ticket: &Ticket) -> Result<Rest, FleetError> {
    timeout(DEADLINE, ticket.wait()).await.expect("the session never came to rest")
}

pub(crate) async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    let poll = async {
        while !holds().await {
            sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(timeout(DEADLINE, poll).await.is_ok(), "timed out waiting for {what}");
}

pub(crate) fn address() -> String {
    std::env::var("MINIDSH_TEST_TEMPORAL").expect("MINIDSH_TEST_TEMPORAL")
}
