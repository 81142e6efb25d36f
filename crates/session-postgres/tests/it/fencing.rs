//! Only the writer that opened a session last can append to it.

use crate::server::{TestDatabase, batch, id, stored};
use futures_util::future::join_all;
use minidsh_session_api::{SessionError, Store};
use minidsh_session_postgres::PostgresStore;

#[track_caller]
fn assert_fenced(appended: Result<(), SessionError>) {
    assert!(matches!(appended, Err(SessionError::Fenced(_))), "{appended:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_writer_is_fenced_before_its_successor_has_written_anything() {
    let db = TestDatabase::new().await;
    let here = db.store().await;
    let there = db.store().await;
    let mut old = here.open(&id("s")).await.unwrap();
    old.append(1, &batch(&["a"]), true).await.unwrap();

    let mut new = there.open(&id("s")).await.unwrap();
    assert_fenced(old.append(2, &batch(&["old"]), true).await);
    assert_fenced(old.append(2, &[], true).await);

    // Two workers write the same `tool/start`, and only one may believe that it did.
    new.append(2, &batch(&["same"]), true).await.unwrap();
    assert_fenced(old.append(2, &batch(&["same"]), true).await);
    assert_eq!(stored(&here, "s").await, batch(&["a", "same"]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_writer_of_a_deleted_session_cannot_touch_its_namesake() {
    let store = TestDatabase::new().await.store().await;
    let mut old = store.open(&id("s")).await.unwrap();
    store.delete(&id("s")).await.unwrap();
    let _new = store.open(&id("s")).await.unwrap();

    assert_fenced(old.append(1, &batch(&["a"]), true).await);
    assert_eq!(stored(&store, "s").await, batch(&[]));
}

const RACERS: usize = 4;
const ROUNDS: usize = 30;
const APPENDS_PER_ROUND: usize = 3;

/// Takes the session again and again. Gives each record that it was told is stored, with its `seq`.
async fn race(store: &PostgresStore, racer: usize) -> Vec<(u64, Vec<u8>)> {
    let mut acknowledged = Vec::new();
    for round in 0..ROUNDS {
        let mut writer = store.open(&id("s")).await.unwrap();
        for append in 0..APPENDS_PER_ROUND {
            let seq = writer.last_seq() + 1;
            let record = format!("{racer} {round} {append}");
            match writer.append(seq, &batch(&[&record]), false).await {
                Ok(()) => acknowledged.push((seq, record.into_bytes())),
                failed => assert_fenced(failed),
            }
        }
    }
    acknowledged
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn racing_writers_leave_exactly_what_they_were_told_was_stored() {
    let store = TestDatabase::new().await.store().await;
    let racers = (0..RACERS).map(|racer| race(&store, racer));
    let mut acknowledged = join_all(racers).await.concat();
    acknowledged.sort();

    let wins = acknowledged.len();
    assert!(wins >= APPENDS_PER_ROUND, "even the last writer lost: {wins} appends won");
    assert!(wins < RACERS * ROUNDS * APPENDS_PER_ROUND, "no writer was ever fenced");

    let in_log: Vec<_> = (1..).zip(stored(&store, "s").await).collect();
    assert_eq!(acknowledged, in_log);
}
