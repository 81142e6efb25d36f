use minidsh::session::MemoryStore;
use minidsh::session_api::Store;
use minidsh::session_jsonl::JsonlStore;
use minidsh_host::LocalHost;
use minidsh_testkit::suites;
use std::time::Duration;

async fn check_on(store: impl Store) {
    let start = async |scope| LocalHost::start(scope).await.unwrap();
    let stop = async |host: &LocalHost| host.shutdown(Duration::ZERO).await;
    suites::host(store, start, stop).await;
}

#[tokio::test]
async fn it_keeps_the_contract_in_memory() {
    check_on(MemoryStore::new()).await;
}

#[tokio::test]
async fn it_keeps_the_contract_on_files() {
    let folder = tempfile::tempdir().unwrap();
    check_on(JsonlStore::new(folder.path())).await;
}
