use crate::server::{Scratch, batch, id, stored};
use futures_util::{StreamExt, TryStreamExt, future::join_all};
use minidsh_session_api::{SessionError, Store};
use minidsh_session_postgres::PostgresStore;

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn it_keeps_the_contract_of_a_store() {
    minidsh_testkit::suites::store(Scratch::new().await.store().await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_writer_is_fenced_before_its_successor_has_written_anything() {
    let db = Scratch::new().await;
    let (here, there) = (db.store().await, db.store().await);
    let mut old = here.open(&id("s")).await.unwrap();
    old.append(1, &batch(&["a"]), true).await.unwrap();

    let mut new = there.open(&id("s")).await.unwrap();
    assert!(matches!(old.append(2, &batch(&["old"]), true).await, Err(SessionError::Fenced(_))));
    assert!(matches!(old.append(2, &[], true).await, Err(SessionError::Fenced(_))));

    // Two workers write the same `tool/start`, and only one may believe that it did.
    new.append(2, &batch(&["same"]), true).await.unwrap();
    assert!(matches!(old.append(2, &batch(&["same"]), true).await, Err(SessionError::Fenced(_))));
    assert_eq!(stored(&here, "s").await, batch(&["a", "same"]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_writer_of_a_deleted_session_cannot_touch_its_namesake() {
    let store = Scratch::new().await.store().await;
    let mut old = store.open(&id("s")).await.unwrap();
    store.delete(&id("s")).await.unwrap();
    let _new = store.open(&id("s")).await.unwrap();

    assert!(matches!(old.append(1, &batch(&["a"]), true).await, Err(SessionError::Fenced(_))));
    assert_eq!(stored(&store, "s").await, batch(&[]));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn racing_writers_leave_exactly_what_they_were_told_was_stored() {
    let store = Scratch::new().await.store().await;
    let race = async |who: u32| {
        let mut told = Vec::new();
        for round in 0..30 {
            let mut writer = store.open(&id("s")).await.unwrap();
            for n in 0..3 {
                let (seq, record) = (writer.last_seq() + 1, format!("{who} {round} {n}"));
                match writer.append(seq, &batch(&[&record]), false).await {
                    Ok(()) => told.push((seq, record.into_bytes())),
                    Err(error) => assert!(matches!(error, SessionError::Fenced(_)), "{error}"),
                }
            }
        }
        told
    };
    let mut told = join_all((0..4).map(race)).await.concat();
    told.sort();

    assert!((3..4 * 30 * 3).contains(&told.len()), "{} appends won", told.len());
    assert_eq!(told, (1..).zip(stored(&store, "s").await).collect::<Vec<_>>());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_byte_survives_across_pages() {
    let store = Scratch::new().await.store().await;
    let size = |n: usize| if n % 700 == 5 { 3 << 20 } else { n % 300 };
    let records: Vec<Vec<u8>> =
        (0..3000).map(|n| (0..size(n)).map(|at| (at * n) as u8).collect()).collect();
    let mut writer = store.open(&id("s")).await.unwrap();
    writer.append(1, &records, true).await.unwrap();

    assert!(stored(&store, "s").await == records);
    for from in [0, 17, 3000, 3001, u64::MAX] {
        let rest: Vec<_> = store.read(&id("s"), from).try_collect().await.unwrap();
        assert!(rest == records[from.clamp(1, 3001) as usize - 1..], "from {from}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_past_the_limit_is_refused_and_the_writer_goes_on() {
    let store = Scratch::new().await.store().await;
    let mut writer = store.open(&id("s")).await.unwrap();
    let error = writer.append(1, &[vec![0; 512 << 20], vec![0]], true).await.unwrap_err();

    assert!(error.to_string().contains("larger than 512 MiB"), "{error}");
    writer.append(1, &batch(&["a"]), true).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn listing_goes_past_a_page_and_holds_no_connection_meanwhile() {
    let db = Scratch::new().await;
    let store = PostgresStore::connect(&format!("{}&pool_size=1", db.url)).await.unwrap();
    db.run("insert into minidsh_sessions (id) select 's' || generate_series(1, 1234)").await;

    let mut listed = store.list();
    let mut ids = vec![listed.next().await.unwrap().unwrap().id];
    store.open(&ids[0]).await.unwrap();
    ids.extend(listed.map(|listing| listing.unwrap().id).collect::<Vec<_>>().await);

    let mut all: Vec<_> = (1..=1234).map(|n| id(&format!("s{n}"))).collect();
    all.sort();
    assert_eq!(ids, all);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_missing_row_is_damage_even_at_the_end() {
    let db = Scratch::new().await;
    let store = db.store().await;
    let mut writer = store.open(&id("s")).await.unwrap();
    writer.append(1, &batch(&["a", "b", "c", "d"]), true).await.unwrap();

    for seq in [4, 2] {
        db.run(&format!("delete from minidsh_records where seq = {seq}")).await;
        let read: Vec<_> = store.read(&id("s"), 1).collect().await;
        assert_eq!(read.len() as u64, seq);
        assert!(
            matches!(read.last(), Some(Err(SessionError::Damaged { line, .. })) if *line == seq)
        );
    }
}
