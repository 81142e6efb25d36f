//! A file that has changed since the model saw it.

use crate::{bytes_of, tools_over};
use minidsh_fs::MemoryFs;
use minidsh_session::{MemoryStore, SessionLog};
use minidsh_tools_fs::context::Scope;
use minidsh_tools_fs::fs_api::FsContext;
use minidsh_tools_fs::tools_api::llm_api::{StopReason, Usage};
use minidsh_tools_fs::tools_api::session_api::{
    AssistantMessage, EndReason, Session, SessionContext, SessionId, SessionRewind, State, StepEnd,
    StepStart, ToolCalled, ToolResult, TurnEnd, TurnStart,
};
use minidsh_tools_fs::tools_api::{CancellationToken, ToolsContext, meta};
use serde_json::{Value, json};
use std::{path::Path, sync::Arc};

const STALE: &str = "Cannot change f: it has changed since you read it. Read it again first.";

/// One process's hold on a session whose workspace has the file `f`.
struct Process {
    ctx: Scope,
    session: Arc<dyn Session>,
}

impl Process {
    async fn open(store: &MemoryStore, files: &MemoryFs) -> Self {
        let ctx = tools_over(files.clone());
        ctx.mount(store.clone()).unwrap();
        ctx.mount(SessionLog).unwrap();
        let id: SessionId = "s".parse().unwrap();
        let session = ctx.sessions().unwrap().open(&ctx, id.into()).await.unwrap();
        Process { ctx, session }
    }

    async fn new() -> Self {
        Process::open(&MemoryStore::new(), &MemoryFs::new().with_file("f", "one")).await
    }

    /// Logs a whole turn in which the model makes one call.
    async fn turn(&self, name: &str, args: Value) -> Arc<ToolResult> {
        let session = &self.session;
        session.append(TurnStart::new()).await.unwrap();
        session.append(StepStart::new()).await.unwrap();
        let reply_with_call = |state: &State| {
            let reply = AssistantMessage::new("", StopReason::ToolUse, Usage::default());
            let call = ToolCalled::new(ToolCalled::id_at(state.seq() + 2), name, args);
            vec![reply.into(), call.into()]
        };
        session.append_with(reply_with_call).await.unwrap();

        let tools = self.ctx.tools().unwrap();
        tools.advance(&self.ctx, session, CancellationToken::new()).await.unwrap();
        let result = session.state().step().unwrap().calls[0].result.clone().unwrap();

        session.append(StepEnd::new()).await.unwrap();
        session.append(TurnEnd::new(EndReason::Done)).await.unwrap();
        result
    }

    async fn read(&self) {
        self.turn("read_file", json!({"path": "f"})).await;
    }

    async fn write(&self, content: &str) -> Arc<ToolResult> {
        self.turn("write_file", json!({"path": "./f", "content": content})).await
    }

    async fn change_behind_its_back(&self, content: &str) {
        self.ctx.fs().unwrap().write(Path::new("f"), content.as_bytes()).await.unwrap();
    }
}

#[tokio::test]
async fn it_is_kept_until_it_is_read_again_also_after_a_restart() {
    let store = MemoryStore::new();
    let files = MemoryFs::new().with_file("f", "one");
    let first = Process::open(&store, &files).await;
    first.read().await;
    first.session.close().await;

    let second = Process::open(&store, &files).await;
    second.change_behind_its_back("two").await;
    assert_eq!(second.write("three").await.result, STALE);
    assert_eq!(bytes_of(&second.ctx, "f").await, b"two");

    second.read().await;
    let written = second.write("three").await;
    assert_eq!(written.result, "Replaced f.");
    let diff = written.meta[meta::DIFF].as_str().unwrap();
    assert!(diff.contains("-two"), "{diff}");
}

#[tokio::test]
async fn what_the_model_wrote_counts_as_seen() {
    let process = Process::new().await;
    assert_eq!(process.write("two").await.result, "Replaced f.", "it was never read");
    assert_eq!(process.write("three").await.result, "Replaced f.", "the model wrote it");
    process.change_behind_its_back("four").await;
    assert_eq!(process.write("five").await.result, STALE);
}

#[tokio::test]
async fn after_a_rewind_the_model_knows_only_what_it_knew_then() {
    let process = Process::new().await;
    process.read().await;
    let after_reading = process.session.state().seq();
    process.write("two").await;
    process.session.append(SessionRewind::new(after_reading)).await.unwrap();
    assert_eq!(process.write("three").await.result, STALE);

    process.change_behind_its_back("one").await;
    assert_eq!(process.write("three").await.result, "Replaced f.");
}
