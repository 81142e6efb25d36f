//! The host on Temporal and PostgreSQL passes the same suite as the local one.

use crate::rig::{Rig, RunningWorker, address};
use minidsh_agent_api::Agent;
use minidsh_context::Scope;
use minidsh_session_api::SessionError;
use minidsh_session_postgres::PostgresStore;
use minidsh_temporal::{Client, TemporalHost, Worker};
use minidsh_testkit::suites;
use std::sync::Mutex;
use std::time::Duration;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal and PostgreSQL"]
async fn it_keeps_the_contract_of_a_host() {
    let url = std::env::var("MINIDSH_TEST_POSTGRES").expect("MINIDSH_TEST_POSTGRES");
    let store = PostgresStore::connect(&url).await.unwrap();
    let task_queue = format!("host-{:x}", getrandom::u64().unwrap());
    let running = Mutex::new(None);

    let start = async |scope: Scope| {
        let client = Client::connect(&address()).await.unwrap().with_task_queue(&task_queue);
        let client = client.with_takeover(Duration::from_secs(3));
        let shared = scope.context().clone();
        let worker = Worker::new(&client, move |id| Agent::open(shared.child(), id));
        *running.lock().unwrap() = Some(RunningWorker::start(worker.with_grace(Duration::ZERO)));
        TemporalHost::new(&client, scope).unwrap()
    };
    let stop = async |_: &TemporalHost| {
        let worker = running.lock().unwrap().take();
        worker.unwrap().drain().await;
    };
    suites::host(store, start, stop).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn a_timer_that_outlived_its_session_does_not_bring_it_back() {
    let rig = Rig::new().await;
    let _worker = rig.start_worker();
    rig.send_and_wait(minidsh_temporal::minidsh_host::Command::expire(1).into()).await.unwrap();

    let loaded = minidsh_session::load(&rig.shop.store, &rig.shop.id).await;
    assert!(matches!(loaded, Err(SessionError::NotFound(_))), "{loaded:?}");
}
