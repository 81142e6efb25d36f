//! A log in a folder of its own.

use futures_util::TryStreamExt;
use minidsh_context::Scope;
use minidsh_session::SessionLog;
use minidsh_session_api::llm_api::{StopReason, Usage};
use minidsh_session_api::{
    AssistantMessage, EndReason, Record, Session, SessionId, Sessions, StepEnd, StepStart, Store,
    TurnEnd, TurnStart, USER, UserMessage,
};
use minidsh_session_jsonl::JsonlStore;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use tempfile::TempDir;

pub(crate) struct Fixture {
    pub(crate) store: JsonlStore,
    pub(crate) id: SessionId,
    temporary: TempDir,
}

impl Fixture {
    /// A store whose folder does not exist yet.
    pub(crate) fn empty() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let store = JsonlStore::new(temporary.path().join("logs"));
        Fixture { store, id: "s".parse().unwrap(), temporary }
    }

    /// A store in which the session has had two turns.
    pub(crate) async fn two_turns() -> Self {
        let log = Fixture::empty();
        log.add_turn("één").await;
        log.add_turn("two").await;
        log
    }

    pub(crate) async fn open_session(&self) -> Arc<dyn Session> {
        let ctx = Scope::new();
        ctx.mount(self.store.clone()).unwrap();
        SessionLog.open(&ctx, self.id.clone().into()).await.unwrap()
    }

    /// Adds a turn, in two batches, in which the model says `reply_text`.
    pub(crate) async fn add_turn(&self, reply_text: &str) {
        let session = self.open_session().await;
        let question = UserMessage::new("Well?", USER);
        let asked = vec![TurnStart::new().into(), StepStart::new().into(), question.into()];
        session.append_all(asked).await.unwrap();

        let reply = AssistantMessage::new(reply_text, StopReason::EndTurn, Usage::new(9, 5));
        let end = TurnEnd::new(EndReason::Done);
        session.append_all(vec![reply.into(), StepEnd::new().into(), end.into()]).await.unwrap();
    }

    /// The records of the whole batches.
    pub(crate) async fn records(&self) -> Vec<Record> {
        minidsh_session::decode(self.store.read(&self.id, 1), 1).try_collect().await.unwrap()
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.temporary.path().join("logs")
    }

    pub(crate) fn file_names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder()).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        fs::read(self.store.path(&self.id)).unwrap()
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    pub(crate) fn overwrite(&self, content: impl AsRef<[u8]>) {
        fs::write(self.store.path(&self.id), content).unwrap();
    }
}
