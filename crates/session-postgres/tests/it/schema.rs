//! Making and upgrading the tables.

use crate::server::{TestDatabase, id, write_session};
use minidsh_session_api::Store;
use minidsh_session_postgres::PostgresStore;
use tokio::task::JoinSet;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn many_workers_may_start_at_once_on_an_empty_database() {
    // It is a race, so it gets more than one chance to go wrong.
    for _ in 0..3 {
        let db = TestDatabase::new().await;
        let mut workers = JoinSet::new();
        for _ in 0..12 {
            let url = db.url.clone();
            workers.spawn(async move { PostgresStore::connect(&url).await });
        }
        for connected in workers.join_all().await {
            connected.unwrap();
        }
        assert_eq!(db.count("minidsh_migrations").await, 2);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tables_of_a_later_release_are_left_alone() {
    let db = TestDatabase::new().await;
    db.store().await;
    db.run("insert into minidsh_migrations values (99)").await;

    let error = PostgresStore::connect(&db.url).await.unwrap_err().to_string();
    assert!(error.contains("version 99"), "{error}");
    assert!(error.contains("upgrade minidsh"), "{error}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_worker_needs_no_right_to_make_tables_that_exist() {
    let db = TestDatabase::new().await;
    db.store().await;
    // Roles belong to the whole server, so this one borrows the database's unique name.
    let role = &db.name;
    db.run(&format!(
        "create role {role} login password 'p@ss/word';
        revoke create on schema public from public;
        grant select, insert, update, delete on all tables in schema public to {role}"
    ))
    .await;

    let url = format!("postgres://{role}:p%40ss%2Fword@{}/{}", db.address(), db.name);
    let store = PostgresStore::connect(&url).await.unwrap();
    write_session(&store, "s", &["a"]).await;
    store.delete(&id("s")).await.unwrap();
    assert_eq!(db.count("minidsh_records").await, 0);
}
