//! An append does not return while its commit is on no standby, however its wait is cut short.
//!
//! Naming a standby affects the whole server, so these tests have one to themselves.

use crate::server::{TestDatabase, batch, id, stored};
use minidsh_session_api::Store;
use std::time::Duration;
use tokio::time::sleep;

const WAITING: &str =
    "pg_stat_activity where wait_event = 'SyncRep' and application_name = 'minidsh'";

async fn name_standbys(db: &TestDatabase, names: &str) {
    db.run(&format!("alter system set synchronous_standby_names = '{names}'")).await;
    db.run("select pg_reload_conf()").await;
    // The server's processes take the new setting each in their own time.
    sleep(Duration::from_millis(500)).await;
}

async fn until_a_commit_waits(db: &TestDatabase) {
    while db.count(WAITING).await == 0 {
        sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server of its own"]
async fn an_append_outwaits_a_lost_connection_and_a_cancel() {
    let db = TestDatabase::on_server("MINIDSH_TEST_POSTGRES_ALONE").await;
    let store = db.store().await;
    let mut writer = store.open(&id("s")).await.unwrap();
    name_standbys(&db, "absent").await;
    let append = tokio::spawn(async move { writer.append(1, &batch(&["a"]), true).await });

    // Both leave the commit visible, as a restart of the server does.
    for cut_short in ["pg_terminate_backend", "pg_cancel_backend"] {
        tokio::select! {
            () = until_a_commit_waits(&db) => {}
            () = sleep(Duration::from_secs(10)) => panic!("no commit waits before {cut_short}"),
        }
        db.run(&format!("select {cut_short}(pid) from {WAITING}")).await;
        sleep(Duration::from_secs(1)).await;
        assert!(!append.is_finished(), "the append returned after {cut_short}");
    }

    name_standbys(&db, "").await;
    append.await.unwrap().unwrap();
    assert_eq!(stored(&store, "s").await, batch(&["a"]));
}
