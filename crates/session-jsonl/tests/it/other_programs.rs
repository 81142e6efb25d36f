//! What other programs do to a log is named, and never passes as a fresh session or a success.

use minidsh_session_jsonl::JsonlStore;
use minidsh_session_jsonl::session_api::{SessionId, Store, Writer};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

struct Log {
    store: JsonlStore,
    id: SessionId,
    path: PathBuf,
    _folder: TempDir,
}

fn record() -> [Vec<u8>; 1] {
    [br#"{"a":1}"#.to_vec()]
}

/// A log of two records, and its writer.
async fn open_log() -> (Log, Box<dyn Writer>) {
    let folder = tempfile::tempdir().unwrap();
    let store = JsonlStore::new(folder.path());
    let id: SessionId = "s".parse().unwrap();
    let mut writer = store.open(&id).await.unwrap();
    for seq in [1, 2] {
        writer.append(seq, &record(), true).await.unwrap();
    }
    (Log { path: store.path(&id), store, id, _folder: folder }, writer)
}

#[cfg(unix)]
#[tokio::test]
async fn a_log_that_is_taken_from_under_its_writer_fails_the_next_sync() {
    for how in ["deleted", "replaced", "emptied"] {
        let (log, mut writer) = open_log().await;
        let copy = log.path.with_extension("copy");
        fs::copy(&log.path, &copy).unwrap();
        match how {
            "deleted" => fs::remove_file(&log.path).unwrap(),
            "replaced" => fs::rename(&copy, &log.path).unwrap(),
            _ => fs::write(&log.path, "").unwrap(),
        }
        let error = writer.append(3, &record(), true).await.unwrap_err().to_string();
        assert!(error.contains("deleted, moved or replaced"), "{how}: {error}");
    }
}

#[tokio::test]
async fn a_log_in_another_form_is_named_and_left_as_it_is() {
    let (log, writer) = open_log().await;
    drop(writer);
    let text = fs::read_to_string(&log.path).unwrap();
    let utf_16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (text.replace('\n', "\r").into_bytes(), "CR alone"),
        (utf_16, "UTF-16"),
        (b"oid sha256:00\n".to_vec(), "not a session's log"),
    ] {
        fs::write(&log.path, &bytes).unwrap();
        let error = log.store.open(&log.id).await.err().expect(cause).to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(fs::read(&log.path).unwrap(), bytes, "{cause}");
    }
}
