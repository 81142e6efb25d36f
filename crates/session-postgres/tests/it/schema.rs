use crate::server::{Scratch, batch, id};
use futures_util::future::join_all;
use minidsh_session_api::Store;
use minidsh_session_postgres::PostgresStore;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn many_workers_may_start_at_once_on_an_empty_database() {
    for _ in 0..3 {
        let db = Scratch::new().await;
        let start = |url: String| tokio::spawn(async move { PostgresStore::connect(&url).await });
        for started in join_all(vec![db.url.clone(); 12].into_iter().map(start)).await {
            started.unwrap().unwrap();
        }
        assert_eq!(db.count("minidsh_migrations").await, 1);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tables_of_a_later_release_are_left_alone() {
    let db = Scratch::new().await;
    db.store().await;
    db.run("insert into minidsh_migrations values (99)").await;

    let error = PostgresStore::connect(&db.url).await.unwrap_err().to_string();
    assert!(error.contains("version 99") && error.contains("upgrade minidsh"), "{error}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_worker_needs_no_right_to_make_tables_that_exist() {
    let db = Scratch::new().await;
    db.store().await;
    let role = &db.name;
    db.run(&format!(
        "create role {role} login password 'p@ss/word';
        revoke create on schema public from public;
        grant select, insert, update, delete on all tables in schema public to {role}"
    ))
    .await;

    let url = format!("postgres://{role}:p%40ss%2Fword@{}/{role}", db.address());
    let store = PostgresStore::connect(&url).await.unwrap();
    store.open(&id("s")).await.unwrap().append(1, &batch(&["a"]), true).await.unwrap();
    store.delete(&id("s")).await.unwrap();
    assert_eq!(db.count("minidsh_records").await, 0);
}
