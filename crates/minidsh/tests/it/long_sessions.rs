//! A long, compacted session is opened from a cache, which gives what the log alone gives.

use minidsh::agent_api::Input;
use minidsh::llm::EchoModel;
use minidsh::prelude::*;
use minidsh::session;
use minidsh::session_api::{Cacheable, Edit, Projection, SessionRewind, SurfaceReplace};
use minidsh::session_jsonl::JsonlStore;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::PathBuf;

/// Enough for a cache to be made, and for some turns to follow it.
const TURNS: u64 = 50;

#[derive(Default, Serialize, Deserialize)]
struct Turns {
    count: u64,
    #[serde(skip)]
    records_read: u64,
}

impl Projection for Turns {
    fn apply(&mut self, record: &Record) {
        self.count += u64::from(matches!(record.event, Event::TurnEnd(_)));
        self.records_read += 1;
    }

    fn as_cacheable(&mut self) -> Option<&mut dyn Cacheable> {
        Some(self)
    }
}

struct Folder(tempfile::TempDir);

impl Folder {
    async fn with_long_session() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        let agent = folder.open().await.unwrap();
        agent.session().project(|_: &Turns| ()).await.unwrap();
        for number in 0..TURNS {
            agent.run(Input::new("hello").with_id(format!("order-{number}"))).await.unwrap();
            let places = agent.session().state().surface().places().clone();
            let all =
                Edit::collapse(places[0].seq, places.last().unwrap().seq, Some("summary".into()));
            agent.session().append(SurfaceReplace::new(vec![all])).await.unwrap();
        }
        agent.close().await;
        folder
    }

    async fn open(&self) -> Result<Agent, AgentError> {
        Agent::builder().model(EchoModel::new()).jsonl(self.0.path()).session("s").build().await
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.0.path().join(format!("s.jsonl{ending}"))
    }

    /// Opens the session, checks it against its log, and says whether the cache was used.
    async fn opens_rightly_from_cache(&self) -> bool {
        let agent = self.open().await.unwrap();
        let state = agent.session().state();
        let store = JsonlStore::new(self.0.path());
        assert_eq!(*state, session::verify(&store, agent.session().id()).await.unwrap());

        let read = |turns: &Turns| (turns.count, turns.records_read);
        let (count, records_read) = agent.session().project(read).await.unwrap();
        assert_eq!(count, state.last_turn().unwrap().number);

        agent.send(Input::new("hello").with_id("order-0")).await.unwrap();
        assert_eq!(agent.session().state().seq(), state.seq(), "a repeat is still known");

        agent.run("hello").await.unwrap();
        agent.close().await;
        records_read < state.seq()
    }

    /// Changes a file as a fault of the disk would, with no trace in its time.
    fn damage(&self, ending: &str, change: impl Fn(String) -> String) {
        let file = self.file(ending);
        let time = fs::metadata(&file).unwrap().modified().unwrap();
        fs::write(&file, change(fs::read_to_string(&file).unwrap())).unwrap();
        fs::File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
    }
}

#[tokio::test]
async fn the_cache_gives_what_the_log_gives_also_after_a_rewind_past_it() {
    let folder = Folder::with_long_session().await;
    assert!(folder.opens_rightly_from_cache().await);

    let agent = folder.open().await.unwrap();
    agent.session().append(SessionRewind::new(1_u64)).await.unwrap();
    agent.close().await;
    assert!(folder.opens_rightly_from_cache().await);
}

#[tokio::test]
async fn a_damaged_cache_is_made_again() {
    let damages: [fn(String) -> String; 4] = [
        |cache| cache.replace("summary", "sunmary"),
        |cache| cache.replacen(r#""seq":"#, r#""seq":1"#, 1),
        |cache| cache[..cache.len() / 2].to_owned(),
        |_| String::new(),
    ];
    let folder = Folder::with_long_session().await;
    for damage in damages {
        folder.damage("~cache", damage);
        assert!(!folder.opens_rightly_from_cache().await);
        assert!(folder.opens_rightly_from_cache().await);
    }
}

#[tokio::test]
async fn a_log_that_something_else_has_changed_is_checked_whole() {
    let folder = Folder::with_long_session().await;
    let log = fs::read_to_string(folder.file("")).unwrap();

    folder.damage("", |log| log.replace('\n', "\r\n"));
    assert!(!folder.opens_rightly_from_cache().await);

    fs::write(folder.file(""), log.replacen("hello", "hallo", 1)).unwrap();
    let error = folder.open().await.unwrap_err().to_string();
    assert!(error.contains("checksum"), "{error}");
}

#[tokio::test]
async fn deleting_the_session_deletes_its_cache() {
    use minidsh::session_api::Store;
    let folder = Folder::with_long_session().await;
    assert!(folder.file("~cache").exists());
    JsonlStore::new(folder.0.path()).delete(&"s".parse().unwrap()).await.unwrap();
    assert!(!folder.file("~cache").exists());
}

#[tokio::test]
async fn damage_that_is_done_while_the_session_is_open_is_found_by_the_next_writer() {
    let folder = Folder::with_long_session().await;
    let agent = folder.open().await.unwrap();
    let log = fs::read_to_string(folder.file("")).unwrap();
    fs::write(folder.file(""), log.replacen("hello", "hallo", 1)).unwrap();
    // A file's time may be too coarse to tell this write from the one before.
    let file = fs::File::options().write(true).open(folder.file("")).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
    agent.run("hello").await.unwrap();
    agent.close().await;

    assert!(folder.open().await.unwrap_err().to_string().contains("checksum"));
}
