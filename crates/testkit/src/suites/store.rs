use futures_util::{StreamExt, TryStreamExt};
use minidsh::session_api::{SessionError, SessionId, Store};
use serde_json::json;
use std::hash::{BuildHasher, RandomState};

/// Checks a [`Store`]. It uses ids of its own and deletes them, so the store may hold other sessions.
pub async fn store(store: impl Store) {
    let fresh = || {
        format!("suite-{:016x}", RandomState::new().hash_one(0))
            .parse::<SessionId>()
            .expect("a valid id")
    };
    let (id, other) = (fresh(), fresh());
    let read = async |id, seq| store.read(id, seq).try_collect::<Vec<_>>().await;
    let texts = ["plain", "nul \0 quote \" line\n", "你好 🦀 \u{2028}", &"long ".repeat(400_000)];
    let mut records = Vec::from_iter(
        texts.iter().map(|text| json!({"z": text, "a": 1.50}).to_string().into_bytes()),
    );
    records.push(br#"{ "spaced" : 1.0e0, "end":true,"crc":"00000000"}"#.to_vec());
    records.extend((0..2500).map(|count| json!({"count": count}).to_string().into_bytes()));

    assert!(
        matches!(read(&id, 1).await, Err(SessionError::NotFound(_))),
        "reading a missing session is NotFound"
    );
    assert!(
        matches!(store.delete(&id).await, Err(SessionError::NotFound(_))),
        "deleting a missing session is NotFound"
    );

    let mut writer = store.open(&id).await.expect("a new session opens");
    assert_eq!((writer.last_seq(), writer.torn_tail()), (0, None), "a new session is empty");
    writer.append(1, &records[..2], false).await.expect("the first batch is taken");
    assert!(
        read(&id, 1).await.expect("a reader works beside the writer") == records[..2],
        "an unsynced batch can be read"
    );
    for wrong in [2, 4] {
        assert!(
            writer.append(wrong, &records[..1], true).await.is_err(),
            "a batch at the wrong seq is refused"
        );
    }
    drop(writer);

    let mut writer =
        store.open(&id).await.expect("a session opens again once its writer is dropped");
    assert_eq!(writer.last_seq(), 2, "a refused batch leaves nothing behind");
    writer.append(3, &records[2..], true).await.expect("a large batch is taken");
    let mut next = records.len() as u64 + 1;
    writer.append(next, &[], true).await.expect("an empty batch only syncs");
    assert_eq!(writer.last_seq(), next - 1, "last_seq follows the appends");
    for seq in [1, 2, 1500, next, next + 5] {
        let expected = records.get(seq as usize - 1..).unwrap_or_default();
        assert!(
            read(&id, seq).await.expect("the log reads") == expected,
            "reading from {seq} gives the same bytes"
        );
    }

    let mut separate = store.open(&other).await.expect("another session opens beside it");
    separate.append(1, &records[..1], true).await.expect("another session has its own seqs");
    let mut survivor = match store.open(&id).await {
        Err(SessionError::InUse(_)) => writer,
        second => {
            let second = second.expect("a second writer is refused as InUse, or takes over");
            let fenced = writer.append(next, &records[..1], true).await;
            assert!(
                matches!(fenced, Err(SessionError::Fenced(_))),
                "a writer that was taken over is fenced"
            );
            second
        }
    };
    survivor.append(next, &records[..1], true).await.expect("exactly one writer goes on");
    next += 1;
    assert_eq!(
        store.read(&id, 1).count().await as u64,
        next - 1,
        "only that writer's batch is there"
    );
    drop((survivor, separate));

    let times_listed = async |id: &SessionId| {
        let all: Vec<_> = store.list().try_collect().await.expect("the store lists");
        all.iter().filter(|listing| listing.id == *id).count()
    };
    assert_eq!(
        (times_listed(&id).await, times_listed(&other).await),
        (1, 1),
        "each session is listed once"
    );
    store.delete(&id).await.expect("a session can be deleted");
    assert_eq!(
        (times_listed(&id).await, times_listed(&other).await),
        (0, 1),
        "only that session is deleted"
    );
    assert_eq!(
        store.open(&id).await.expect("its id can be used again").last_seq(),
        0,
        "nothing of it is left"
    );
    for id in [id.clone(), other.clone()] {
        store.delete(&id).await.expect("a session can be deleted");
    }
}
