//! The contract of a store, and reading in pages.

use crate::server::{TestDatabase, batch, id, stored, write_session};
use futures_util::{StreamExt, TryStreamExt};
use minidsh_session_api::{SessionError, Store};
use minidsh_session_postgres::PostgresStore;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn it_keeps_the_contract_of_a_store() {
    let store = TestDatabase::new().await.store().await;
    minidsh_testkit::suites::store(store).await;
}

/// Records of many sizes and all byte values. Some are empty, and a few are larger than a page.
fn varied_record(number: usize) -> Vec<u8> {
    let size = if number % 700 == 5 { 3 << 20 } else { number % 300 };
    (0..size).map(|at| (at * number) as u8).collect()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_byte_survives_across_pages() {
    let store = TestDatabase::new().await.store().await;
    let records: Vec<Vec<u8>> = (0..3000).map(varied_record).collect();
    let mut writer = store.open(&id("s")).await.unwrap();
    writer.append(1, &records, true).await.unwrap();

    // Not `assert_eq!`, which would print megabytes.
    assert!(stored(&store, "s").await == records, "the whole log differs");
    for (from, skipped) in [(0, 0), (17, 16), (3000, 2999), (3001, 3000), (u64::MAX, 3000)] {
        let read: Vec<_> = store.read(&id("s"), from).try_collect().await.unwrap();
        assert!(read == records[skipped..], "the log from {from} differs");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_past_the_limit_is_refused_and_the_writer_goes_on() {
    let store = TestDatabase::new().await.store().await;
    let mut writer = store.open(&id("s")).await.unwrap();
    let error = writer.append(1, &[vec![0; 512 << 20], vec![0]], true).await.unwrap_err();

    assert!(error.to_string().contains("larger than 512 MiB"), "{error}");
    writer.append(1, &batch(&["a"]), true).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn listing_goes_past_a_page_and_holds_no_connection_meanwhile() {
    let db = TestDatabase::new().await;
    let store = PostgresStore::connect(&format!("{}&pool_size=1", db.url)).await.unwrap();
    db.run("insert into minidsh_sessions (id) select 's' || generate_series(1, 1234)").await;

    let mut listings = store.list();
    let first = listings.try_next().await.unwrap().unwrap();
    // This needs the pool's only connection.
    store.open(&first.id).await.unwrap();
    let mut listed = vec![first.id];
    while let Some(listing) = listings.try_next().await.unwrap() {
        listed.push(listing.id);
    }

    let mut expected: Vec<_> = (1..=1234).map(|n| id(&format!("s{n}"))).collect();
    expected.sort();
    assert_eq!(listed, expected);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_missing_row_is_damage_even_at_the_end() {
    let db = TestDatabase::new().await;
    let store = db.store().await;
    write_session(&store, "s", &["a", "b", "c", "d"]).await;

    for seq in [4, 2] {
        db.run(&format!("delete from minidsh_records where seq = {seq}")).await;
        let read: Vec<_> = store.read(&id("s"), 1).collect().await;

        assert_eq!(read.len() as u64, seq, "the records before the gap, and then one error");
        let Some(Err(SessionError::Damaged { line, .. })) = read.last() else {
            panic!("without row {seq} it gave {read:?}");
        };
        assert_eq!(*line, seq);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_session_that_is_replaced_while_it_is_read_is_gone_and_not_damaged() {
    let store = TestDatabase::new().await.store().await;
    write_session(&store, "s", &["old"; 100]).await;
    let mut records = store.read(&id("s"), 1);
    records.try_next().await.unwrap();

    store.delete(&id("s")).await.unwrap();
    write_session(&store, "s", &["new"; 100]).await;

    let remainder: Result<Vec<_>, _> = records.try_collect().await;
    assert!(matches!(remainder, Err(SessionError::NotFound(_))), "{remainder:?}");
}
