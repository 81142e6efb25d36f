//! Commits are synchronous. To see that, each test adds a column whose default records a setting of
//! the connection that inserts the row.

use crate::server::{TestDatabase, write_session};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn commits_are_durable_whatever_the_servers_default() {
    for (default, used) in [("off", "on"), ("local", "on"), ("remote_apply", "remote_apply")] {
        let db = TestDatabase::new().await;
        db.run(&format!("alter database {} set synchronous_commit = {default}", db.name)).await;
        let store = db.store().await;
        let mode = "current_setting('synchronous_commit')";
        db.run(&format!("alter table minidsh_records add mode text default {mode}")).await;

        write_session(&store, "s", &["a"]).await;
        assert_eq!(
            db.count(&format!("minidsh_records where mode = '{used}'")).await,
            1,
            "{default}"
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn durability_is_the_connections_own_setting_which_no_reload_changes() {
    let db = TestDatabase::new().await;
    let store = db.store().await;
    db.run(
        "create function origin() returns text language sql
            as $$ select source from pg_settings where name = 'synchronous_commit' $$;
        alter table minidsh_records add origin text default origin()",
    )
    .await;

    write_session(&store, "s", &["a"]).await;
    assert_eq!(db.count("minidsh_records where origin = 'session'").await, 1);
}
