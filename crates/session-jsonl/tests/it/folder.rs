//! The folder of logs: listing, locking and deleting.

use crate::fixture::Fixture;
use futures_util::{StreamExt, TryStreamExt};
use minidsh_session_api::{Listing, SessionError, Store};
use minidsh_session_jsonl::JsonlStore;
use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

#[tokio::test]
async fn it_passes_the_suite_for_stores() {
    let folder = tempfile::tempdir().unwrap();
    minidsh_testkit::suites::store(JsonlStore::new(folder.path())).await;
}

#[tokio::test]
async fn only_logs_are_listed_each_with_the_time_of_its_file() {
    assert_eq!(Fixture::empty().store.list().count().await, 0, "a missing folder is empty");

    let log = Fixture::two_turns().await;
    for name in ["notes.txt", "s.jsonl~torn-2-00000000", "not an id.jsonl"] {
        fs::write(log.folder().join(name), "").unwrap();
    }
    let file = File::options().write(true).open(log.store.path(&log.id)).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();

    let listed: Vec<Listing> = log.store.list().try_collect().await.unwrap();
    assert_eq!(listed, [Listing::new(log.id, 1_000_000_000_000)]);
}

#[tokio::test]
async fn a_second_writer_gets_a_lock_that_is_let_go_while_it_waits() {
    let log = Fixture::two_turns().await;
    let first = log.store.open(&log.id).await.unwrap();
    let let_go = async {
        tokio::task::yield_now().await;
        drop(first);
    };
    let (second, ()) = tokio::join!(log.store.open(&log.id), let_go);
    assert_eq!(second.unwrap().last_seq(), 13);
}

#[tokio::test]
async fn a_session_with_a_writer_is_not_deleted() {
    let log = Fixture::two_turns().await;
    let _writer = log.store.open(&log.id).await.unwrap();
    let deleted = log.store.delete(&log.id).await;
    assert!(matches!(deleted, Err(SessionError::InUse(_))), "{deleted:?}");
    assert_eq!(log.file_names(), ["s.jsonl"]);
}

#[tokio::test]
async fn deleting_leaves_the_files_of_sessions_with_similar_names() {
    let log = Fixture::two_turns().await;
    let others = ["s.jsonl.jsonl", "s2.jsonl~torn-2-00000000"];
    for name in others {
        fs::write(log.folder().join(name), "").unwrap();
    }
    log.store.delete(&log.id).await.unwrap();
    assert_eq!(log.file_names(), others);
}

#[tokio::test]
async fn an_error_of_the_disk_names_the_path() {
    let log = Fixture::empty();
    fs::write(log.folder(), "a file where the folder should be").unwrap();

    let error = log.store.open(&log.id).await.map(drop).unwrap_err().to_string();
    let path = log.store.path(&log.id);
    let expected = format!("the session store failed to open {}: ", path.display());
    assert!(error.starts_with(&expected), "{error}");
}

#[cfg(unix)]
#[tokio::test]
async fn logs_their_tails_and_their_folder_are_private() {
    use std::os::unix::fs::PermissionsExt;
    use std::path::PathBuf;

    let log = Fixture::two_turns().await;
    log.overwrite(log.text() + "torn");
    drop(log.open_session().await);

    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(log.folder()), 0o700);
    let modes: Vec<u32> =
        log.file_names().iter().map(|name| mode(log.folder().join(name))).collect();
    assert_eq!(modes, [0o600, 0o600]);
}
