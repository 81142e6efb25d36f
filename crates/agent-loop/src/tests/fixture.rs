//! An agent whose loop fails the test, rather than hang it, if it spins or stalls.

use crate::LogLoop;
use async_trait::async_trait;
use minidsh_agent_api::{Agent, AgentError, Input, Outcome};
use minidsh_context::{Context, Scope};
use minidsh_llm::{LlmRouter, Scripted, ScriptedModel};
use minidsh_llm_api::{AsAdapter, ErrorKind, LlmContext, ModelError};
use minidsh_message::{Message, ToolCall, ToolSpec};
use minidsh_session::SessionLog;
use minidsh_session_api::{
    Decide, EndReason, Event, Projection, Record, Session, SessionError, SessionId, State,
    StoreStream,
};
use minidsh_tools::ToolPipeline;
use minidsh_tools_api::{BoxError, Call, Tool, ToolOutput, ToolsContext};
use serde_json::json;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{sleep, timeout};
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::subscriber::{DefaultGuard, Subscriber};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

/// The paused clock gets this far only if the loop waits for something that never comes.
const STALLED: Duration = Duration::from_secs(3600);

/// No story looks at the state nearly this often.
const SPINNING: usize = 2000;

pub(super) struct Fixture {
    pub(super) agent: Agent,
    pub(super) model: ScriptedModel,
    pub(super) session: Arc<WatchedSession>,
    pub(super) spans: SpanLog,
    /// Every test has a subscriber, since `tracing` remembers across threads that a span had none.
    _subscriber: DefaultGuard,
}

impl Fixture {
    /// An agent with a model, and with no tools and no prompt.
    pub(super) async fn new(script: impl IntoIterator<Item = Scripted>) -> Fixture {
        let spans = SpanLog::default();
        let subscriber = tracing_subscriber::registry().with(spans.clone());
        let guard = tracing::subscriber::set_default(subscriber);

        let model = ScriptedModel::new(script);
        let scope = Scope::new();
        scope.mount(SessionLog).unwrap();
        scope.mount(LlmRouter).unwrap();
        scope.mount(LogLoop).unwrap();
        scope.add_adapter("acme", AsAdapter::new(model.clone()));
        let agent = Agent::open(scope, "s".parse::<SessionId>().unwrap()).await.unwrap();

        let session = Arc::new(WatchedSession {
            real: agent.session().clone(),
            state_reads: AtomicUsize::new(0),
            syncs: AtomicUsize::new(0),
            intruder: Mutex::new(None),
        });
        agent.context().provide::<dyn Session>(session.clone());
        Fixture { agent, model, session, spans, _subscriber: guard }
    }

    /// Adds the pipeline and the tool [`Work`].
    pub(super) fn with_tools(self) -> Fixture {
        self.ctx().mount(ToolPipeline::default()).unwrap();
        self.ctx().add_tool(Work);
        self
    }

    pub(super) fn ctx(&self) -> &Context {
        self.agent.context()
    }

    pub(super) async fn run(&self, input: impl Into<Input>) -> Result<Outcome, AgentError> {
        timeout(STALLED, self.agent.run(input)).await.expect("the loop stalled")
    }

    pub(super) async fn resume(&self) -> Result<Outcome, AgentError> {
        timeout(STALLED, self.agent.resume()).await.expect("the loop stalled")
    }

    /// Runs a turn, and cancels it after `delay`.
    pub(super) async fn run_and_cancel(&self, delay: Duration) -> Outcome {
        let cancel = async {
            sleep(delay).await;
            self.agent.cancel().await
        };
        let (outcome, ()) = tokio::try_join!(self.run("go"), cancel).unwrap();
        outcome
    }

    pub(super) async fn events(&self) -> Vec<Event> {
        let records = self.agent.session().records().await.unwrap();
        records.into_iter().map(|record| record.event).collect()
    }

    /// The types of the records that follow the first `user/message`.
    pub(super) async fn kinds_after_prompt(&self) -> String {
        let events = self.events().await;
        let kinds = events.iter().map(Event::kind).skip_while(|kind| *kind != "user/message");
        kinds.skip(1).collect::<Vec<_>>().join(" ")
    }

    pub(super) async fn events_of_kind(&self, kind: &str) -> Vec<Event> {
        let mut events = self.events().await;
        events.retain(|event| event.kind() == kind);
        events
    }

    /// The text of each message that the model would see.
    pub(super) fn conversation(&self) -> Vec<String> {
        let messages = self.agent.session().derive_messages();
        messages.iter().map(|message| message.content.clone()).collect()
    }
}

pub(super) fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub(super) fn say(text: &str) -> Scripted {
    Message::assistant(text).into()
}

pub(super) fn overflow() -> ModelError {
    ModelError::new(ErrorKind::ContextOverflow, "too long")
}

/// A reply that calls [`Work`] once for each of `durations`, in seconds.
pub(super) fn work(durations: &[u64]) -> Message {
    let mut reply = Message::assistant("");
    for duration in durations {
        reply = reply.with_call(ToolCall::new("c", "work", json!({"seconds": duration})));
    }
    reply
}

#[track_caller]
pub(super) fn stop_reason(outcome: Outcome) -> EndReason {
    match outcome {
        Outcome::Stopped { reason, .. } => reason,
        other => panic!("the turn did not stop: {other:?}"),
    }
}

/// A tool that takes its time, and hands in what it has if it is told to stop.
pub(super) struct Work;

#[async_trait]
impl Tool for Work {
    fn spec(&self) -> Arc<ToolSpec> {
        Arc::new(ToolSpec::new("work", "Works", json!({"type": "object"})))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let duration = seconds(call.args()["seconds"].as_u64().unwrap());
        tokio::select! {
            () = sleep(duration) => Ok(ToolOutput::ok("all of it")),
            () = call.cancelled() => Ok(ToolOutput::ok("half of it")),
        }
    }
}

/// The session as the loop sees it. The agent's handle has the real one.
pub(super) struct WatchedSession {
    real: Arc<dyn Session>,
    state_reads: AtomicUsize,
    syncs: AtomicUsize,
    intruder: Mutex<Option<Intruder>>,
}

struct Intruder {
    after_seq: u64,
    event: Event,
}

impl WatchedSession {
    pub(super) fn syncs(&self) -> usize {
        self.syncs.load(Ordering::SeqCst)
    }

    /// Slips `event` in just as the loop is about to append after the record `after_seq`.
    pub(super) fn intrude(&self, after_seq: u64, event: impl Into<Event>) {
        *self.intruder.lock().unwrap() = Some(Intruder { after_seq, event: event.into() });
    }
}

#[async_trait]
impl Session for WatchedSession {
    fn id(&self) -> &SessionId {
        self.real.id()
    }

    fn state(&self) -> Arc<State> {
        // No timeout can end a loop that never yields, but each of its rounds comes through here.
        assert!(self.state_reads.fetch_add(1, Ordering::SeqCst) < SPINNING, "the loop spins");
        self.real.state()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        let seq = self.real.state().seq();
        let intruder = self.intruder.lock().unwrap().take_if(|intruder| intruder.after_seq == seq);
        if let Some(intruder) = intruder {
            self.real.append(intruder.event).await?;
        }
        self.real.commit(decide).await
    }

    async fn sync(&self) -> Result<(), SessionError> {
        self.syncs.fetch_add(1, Ordering::SeqCst);
        self.real.sync().await
    }

    fn read(&self, seq: u64) -> StoreStream<Record> {
        self.real.read(seq)
    }

    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
        self.real.follow(empty).await
    }
}

/// A line for each span that opens or closes, with the names of the spans above it.
#[derive(Clone, Default)]
pub(super) struct SpanLog(Arc<Mutex<Vec<String>>>);

impl SpanLog {
    pub(super) fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for SpanLog {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, spans: layer::Context<'_, S>) {
        let path: Vec<&str> = spans.span_scope(id).unwrap().from_root().map(|s| s.name()).collect();
        let mut line = format!("open {}", path.join("/"));
        // The fields of other crates' spans are for their own tests.
        if attributes.metadata().target() == "minidsh_agent_loop::driver" {
            attributes.record(&mut |field: &Field, value: &dyn fmt::Debug| {
                line.push_str(&format!(" {field}={value:?}"));
            });
        }
        self.0.lock().unwrap().push(line);
    }

    fn on_close(&self, id: Id, spans: layer::Context<'_, S>) {
        self.0.lock().unwrap().push(format!("close {}", spans.span(&id).unwrap().name()));
    }
}
