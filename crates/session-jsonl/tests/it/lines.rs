//! What is in a file, and what may be done to it without harm.

use crate::fixture::Fixture;
use futures_util::TryStreamExt;
use minidsh_session::{MemoryStore, copy, load, verify};
use minidsh_session_api::{SessionError, Store};
use minidsh_session_jsonl::JsonlStore;

#[tokio::test]
async fn a_line_is_its_record_with_a_mark_for_the_batchs_end_and_a_checksum() {
    let log = Fixture::empty();
    let mut writer = log.store.open(&log.id).await.unwrap();
    writer.append(1, &[br#"{"a":1}"#.to_vec(), br#"{"b":2}"#.to_vec()], false).await.unwrap();

    let expected = concat!(
        r#"{"a":1,"end":false,"crc":"9976bbb5"}"#,
        "\n",
        r#"{"b":2,"end":true,"crc":"9dc759bd"}"#,
        "\n",
    );
    assert_eq!(log.text(), expected);
}

#[tokio::test]
async fn a_batch_with_a_record_that_is_not_one_line_is_refused_whole() {
    let log = Fixture::empty();
    let good = br#"{"a":1}"#.to_vec();
    let mut writer = log.store.open(&log.id).await.unwrap();
    for bad in ["{\"a\":\n1}", "[1]", ""] {
        let error = writer.append(1, &[good.clone(), bad.into()], false).await.unwrap_err();
        assert!(error.to_string().ends_with("not a JSON object on one line"), "{bad:?}: {error}");
        assert_eq!(log.text(), "", "{bad:?}");
    }
    writer.append(1, &[good], true).await.unwrap();
}

#[tokio::test]
async fn a_log_that_an_editor_or_git_has_saved_reads_the_same_and_goes_on() {
    let log = Fixture::two_turns().await;
    let text = log.text();
    let original = load(&log.store, &log.id).await.unwrap();
    for (change, saved) in [
        ("a BOM", format!("\u{feff}{text}")),
        ("CRLF", text.replace('\n', "\r\n")),
        ("blank lines", text.replace('\n', "\n\n")),
        ("no last line end", text.trim_end().into()),
    ] {
        log.overwrite(saved);
        assert_eq!(verify(&log.store, &log.id).await.unwrap(), original, "{change}");

        log.add_turn("three").await;
        let state = verify(&log.store, &log.id).await.unwrap();
        assert_eq!(state.derive_messages().len(), 6, "{change}");
    }
}

#[tokio::test]
async fn a_file_read_by_its_path_and_a_copy_in_another_store_have_the_same_bytes() {
    let log = Fixture::two_turns().await;
    let memory = MemoryStore::new();
    assert_eq!(copy(&log.store, &memory, &log.id).await.unwrap(), 13);

    let copied: Vec<Vec<u8>> = memory.read(&log.id, 1).try_collect().await.unwrap();
    let by_path = JsonlStore::read_file(log.store.path(&log.id));
    assert_eq!(by_path.try_collect::<Vec<_>>().await.unwrap(), copied);
}

#[tokio::test]
async fn a_missing_file_is_named_by_its_path() {
    let log = Fixture::empty();
    let path = log.store.path(&log.id);
    match JsonlStore::read_file(&path).try_next().await {
        Err(SessionError::NotFound(name)) => assert_eq!(name, path.display().to_string()),
        other => panic!("{other:?}"),
    }
}
