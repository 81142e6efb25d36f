//! A small second implementation behind each seam, with every other crate unchanged.

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use minidsh::agent_api::AgentLoop;
use minidsh::agent_loop::{Action, next};
use minidsh::fs::MemoryFs;
use minidsh::fs_api::{Entry, FileSystem};
use minidsh::llm_api::{Llm, ModelError, ModelResponse, Request};
use minidsh::message::{ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh::prompt_api::Prompt;
use minidsh::session_api::*;
use minidsh::tools_api::{CancellationToken, Job, JobEnd, Scheduler, Tools};
use minidsh_testkit::{ScriptedModel, call, json, say, transcript};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

/// Stands behind every seam, and notes that it was used.
#[derive(Default)]
struct Second(AtomicBool);

impl Second {
    fn used(&self) {
        self.0.store(true, SeqCst);
    }
}

/// Runs an agent that reads a file, with `Second` behind the seam `T`.
async fn check<T: ?Sized + Send + Sync + 'static>(as_service: fn(Arc<Second>) -> Arc<T>) {
    let seam = std::any::type_name::<T>();
    let second = Arc::new(Second::default());
    let script = [call("read_file", json!({"path": "a"})), say("It says alpha.")];
    let builder = Agent::builder()
        .model(ScriptedModel::new(script))
        .plugin(MemoryFs::new().with_file("a", "alpha"))
        .plugin(minidsh::tools_fs::FileTools);
    builder.context().provide(as_service(second.clone()));
    let agent = builder.build().await.unwrap();

    assert_eq!(agent.run("Read a.").await.unwrap().text(), "It says alpha.", "{seam}");
    assert!(transcript(agent.session()).contains("tool: 1\talpha\n"), "{seam}: nothing was read");
    assert!(second.0.load(SeqCst), "{seam}: the second implementation was not used");
}

#[async_trait]
impl Llm for Second {
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError> {
        self.used();
        ctx.named::<dyn minidsh::llm_api::LlmAdapter>("custom").unwrap().reply(request).await
    }
}

impl Prompt for Second {
    fn render(&self, _: &Context) -> String {
        self.used();
        "Fixed.".into()
    }
}

#[async_trait]
impl Scheduler for Second {
    async fn run(&self, jobs: &[&dyn Job]) {
        self.used();
        for job in jobs {
            if job.run().await != JobEnd::Done {
                return;
            }
        }
    }
}

#[async_trait]
impl Tools for Second {
    fn specs(&self, ctx: &Context) -> Vec<Arc<ToolSpec>> {
        ctx.all_named::<dyn Tool>().iter().map(|(_, tool)| tool.spec()).collect()
    }

    async fn call(&self, ctx: &Context, calls: &[ToolCall]) -> Vec<ToolOutput> {
        let mut outputs = Vec::new();
        for asked in calls {
            let call = Call::new(ctx, &asked.id, &asked.name, asked.arguments.clone());
            let tool = ctx.named::<dyn Tool>(&asked.name).unwrap();
            outputs.push(tool.call(call).await.unwrap());
        }
        outputs
    }

    async fn advance(
        &self,
        ctx: &Context,
        session: &Arc<dyn Session>,
        _: CancellationToken,
    ) -> Result<(), SessionError> {
        self.used();
        for asked in session.state().step().unwrap().calls.iter().map(|call| &call.called) {
            session.append(ToolStart::new(&asked.id, Effect::Once)).await?;
            let call = ToolCall::new(&asked.id, &asked.name, asked.args.clone());
            let output = Tools::call(self, ctx, &[call]).await.remove(0);
            session.append(ToolResult::new(&asked.id, output.outcome, output.text)).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl AgentLoop for Second {
    async fn advance(&self, ctx: &Context) -> Result<Outcome, AgentError> {
        self.used();
        let session = ctx.session()?;
        loop {
            let state = session.state();
            match next(&state) {
                Action::Record(batch) => session.append_all(batch).await?,
                Action::RunTools => {
                    ctx.tools()?.advance(ctx, &session, CancellationToken::new()).await?
                }
                Action::CallModel => {
                    let reply = ctx.llm()?.call(ctx, state.request()).await?;
                    session.append_all(reply_batch(&state, reply)).await?;
                }
                _ => return Outcome::of(&state),
            }
        }
    }
}

fn reply_batch(state: &State, reply: ModelResponse) -> Vec<Event> {
    let message = AssistantMessage::new(reply.message.content, reply.stop_reason, reply.usage);
    let mut batch = vec![message.into()];
    for call in reply.message.tool_calls {
        let id = ToolCalled::id_at(state.seq() + batch.len() as u64 + 1);
        batch.push(ToolCalled::new(id, call.name, call.arguments).into());
    }
    batch
}

/// A log in a vector, folded afresh whenever it is asked.
struct Plain {
    id: SessionId,
    records: Mutex<Vec<Record>>,
}

#[async_trait]
impl Sessions for Second {
    async fn open(&self, _: &Context, _: SessionSpec) -> Result<Arc<dyn Session>, SessionError> {
        self.used();
        let start = Record::new(1, 0, SessionStart::new(FORMAT, "plain", "uid"));
        Ok(Arc::new(Plain { id: "plain".parse()?, records: Mutex::new(vec![start]) }))
    }
}

#[async_trait]
impl Session for Plain {
    fn id(&self) -> &SessionId {
        &self.id
    }

    fn state(&self) -> Arc<State> {
        State::fold(&self.records.lock().unwrap(), |_, _| {}).unwrap().into()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        let batch = decide(&self.state());
        let mut records = self.records.lock().unwrap();
        for event in batch {
            let seq = records.len() as u64 + 1;
            records.push(Record::new(seq, 0, event));
        }
        Ok(())
    }

    async fn sync(&self) -> Result<(), SessionError> {
        Ok(())
    }

    fn read(&self, seq: u64) -> StoreStream<Record> {
        let records = self.records.lock().unwrap()[seq as usize - 1..].to_vec();
        stream::iter(records).map(Ok).boxed()
    }

    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
        for record in self.records.lock().unwrap().iter() {
            empty.lock().unwrap().apply(record);
        }
        Ok(empty)
    }
}

/// Every file says the same, and none can be changed.
#[async_trait]
impl FileSystem for Second {
    fn workspace(&self) -> &Path {
        Path::new("/")
    }

    async fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(Path::new("/").join(path))
    }

    async fn read(&self, _: &Path) -> io::Result<Vec<u8>> {
        self.used();
        Ok(b"alpha".into())
    }

    async fn write(&self, path: &Path, _: &[u8]) -> io::Result<()> {
        self.remove(path).await
    }

    async fn remove(&self, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    async fn list(&self, _: &Path) -> io::Result<Vec<Entry>> {
        Ok(Vec::new())
    }
}

#[tokio::test]
async fn each_seam_takes_a_second_implementation() {
    check::<dyn Sessions>(|second| second).await;
    check::<dyn Llm>(|second| second).await;
    check::<dyn Tools>(|second| second).await;
    check::<dyn AgentLoop>(|second| second).await;
    check::<dyn Scheduler>(|second| second).await;
    check::<dyn Prompt>(|second| second).await;
    check::<dyn FileSystem>(|second| second).await;
}
