//! A file that is wrong somewhere before its end.

use crate::fixture::Fixture;
use futures_util::TryStreamExt;
use minidsh_session::{fork, load};
use minidsh_session_api::{SessionError, Store};

#[tokio::test]
async fn a_flipped_bit_names_its_line_and_changes_nothing() {
    let log = Fixture::two_turns().await;
    let whole = log.bytes();
    // A bad last line is a torn tail, so the flips stop before it.
    let last_line = log.text().trim_end().rfind('\n').unwrap();
    for offset in (0..last_line).step_by(5) {
        let mut damaged = whole.clone();
        damaged[offset] ^= 4;
        log.overwrite(&damaged);

        let lines_before = whole[..offset].iter().filter(|byte| **byte == b'\n').count() as u64;
        match log.store.open(&log.id).await.map(drop) {
            Err(SessionError::Damaged { line, .. }) => {
                assert_eq!(line, lines_before + 1, "byte {offset}");
            }
            // The flip has turned the format's 1 into a 5.
            Err(SessionError::NewerFormat { format: 5, .. }) => {}
            other => panic!("byte {offset}: {other:?}"),
        }
        assert!(log.bytes() == damaged, "byte {offset}: the file was changed");
    }
}

#[tokio::test]
async fn a_fork_rescues_the_batches_before_the_damage() {
    let log = Fixture::two_turns().await;
    log.overwrite(log.text().replace("two", "tw0"));

    let fork_id = fork(&log.store, &log.id, None).await.unwrap();
    let rescued = load(&log.store, &fork_id).await.unwrap().derive_messages();
    let texts: Vec<&str> = rescued.iter().map(|message| message.content.as_str()).collect();
    assert_eq!(texts, ["Well?", "één", "Well?"]);
}

#[tokio::test]
async fn damage_is_reported_to_a_reader_who_begins_after_it() {
    let log = Fixture::two_turns().await;
    log.overwrite(log.text().replace("één", "one"));
    let read = log.store.read(&log.id, 10).try_next().await;
    assert!(matches!(read, Err(SessionError::Damaged { line: 5, .. })), "{read:?}");
}

#[tokio::test]
async fn a_missing_line_is_damage() {
    let log = Fixture::two_turns().await;
    let text = log.text();
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    lines.remove(2);
    log.overwrite(lines.concat());

    let loaded = load(&log.store, &log.id).await;
    assert!(matches!(loaded, Err(SessionError::Damaged { line: 3, .. })), "{loaded:?}");
}

#[tokio::test]
async fn a_newer_format_is_refused_by_name_and_not_taken_for_a_torn_tail() {
    let log = Fixture::two_turns().await;
    log.overwrite("{\"seq\":1,\"format\":2,\"framing\":\"new\"}\n");

    let error = log.store.open(&log.id).await.map(drop).unwrap_err().to_string();
    assert!(error.contains("format 2"), "{error}");
    assert_eq!(log.file_names(), ["s.jsonl"]);
}
