//! A sweep must pass a sound agent, do what its scenario says, and fail each broken promise.

use crate::lock::lock;
use crate::{Map, Scripted, ScriptedModel, Sweep, call, fail, json, say};
use async_trait::async_trait;
use minidsh::llm_api::{ErrorKind, Header, Request};
use minidsh::message::ToolCall;
use minidsh::prelude::*;
use minidsh::session::SessionLog;
use minidsh::session_api::{
    Listing, Session, SessionError, SessionId, SessionSpec, Sessions, Store, StoreStream, Writer,
};
use minidsh::subagent::SubagentTool;
use minidsh::tools_api::FnTool;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

fn scripted(script: impl IntoIterator<Item = Scripted>) -> Builder {
    Agent::builder().model(ScriptedModel::new(script))
}

fn ship_and_answer() -> [Scripted; 2] {
    [call("ship", json!({})), say("done")]
}

/// An agent with one `once` tool, `ship`.
fn shop(script: impl IntoIterator<Item = Scripted>) -> Builder {
    scripted(script).tool(tool("ship", "Ships", async |_: Map| Ok("shipped")))
}

/// A tool that answers with the number of times that it has run.
fn counter(name: &str, runs: &Arc<AtomicUsize>) -> FnTool {
    tool_with(runs.clone(), name, "Counts", async |runs, _: Map, _| {
        Ok(runs.fetch_add(1, Ordering::SeqCst) + 1)
    })
}

/// The events that the processes of a sweep append.
#[derive(Clone, Default)]
struct Appended(Arc<Mutex<Vec<Event>>>);

impl Appended {
    fn watch(&self, builder: Builder) -> Builder {
        let events = self.0.clone();
        builder.context().on(move |record: &Record, _| lock(&events).push(record.event.clone()));
        builder
    }

    /// Runs `sweep`, and returns the conversation and the turn ends of its undisturbed run.
    async fn undisturbed_run(&self, sweep: Sweep<'_>) -> String {
        let runs = Mutex::new(Vec::new());
        let keep_run = || lock(&runs).push(std::mem::take(&mut *lock(&self.0)));
        sweep.after_each(keep_run).run().await;
        let lines: Vec<_> = lock(&runs)[0].iter().filter_map(describe).collect();
        lines.join("\n")
    }
}

fn describe(event: &Event) -> Option<String> {
    match event {
        Event::UserMessage(message) => Some(format!("user: {}", message.content)),
        Event::AssistantMessage(reply) if !reply.content.is_empty() => {
            Some(format!("model: {}", reply.content))
        }
        Event::ToolCalled(called) => Some(format!("call: {}", called.name)),
        Event::ApprovalDecision(decision) => Some(format!("approved: {}", decision.approved)),
        Event::TurnEnd(end) => Some(format!("end: {}", end.reason)),
        _ => None,
    }
}

#[tokio::test(start_paused = true)]
async fn steering_arrives_during_its_reply_and_prompts_take_turns() {
    let appended = Appended::default();
    let agent = || appended.watch(shop([call("ship", json!({})), say("done"), say("again")]));
    let sweep = Sweep::new(agent).prompt("go").prompt("more").steer_during(1, "quickly");

    insta::assert_snapshot!(appended.undisturbed_run(sweep).await, @r"
    user: go
    call: ship
    user: quickly
    model: done
    end: done
    user: more
    model: again
    end: done
    ");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_during_a_reply_cuts_it_off_and_is_resumed() {
    let appended = Appended::default();
    let agent = || appended.watch(shop(ship_and_answer()));
    let sweep = Sweep::new(agent).prompt("go").cancel_during(2);

    insta::assert_snapshot!(appended.undisturbed_run(sweep).await, @r"
    user: go
    call: ship
    model: I was about to
    end: interrupted
    user: Your last reply was cut off. Go on from where it stopped.
    model: done
    end: done
    ");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_during_the_tools_is_resumed() {
    let appended = Appended::default();
    let agent = || appended.watch(shop(ship_and_answer()));
    let sweep = Sweep::new(agent).prompt("go").cancel_after(1);

    insta::assert_snapshot!(appended.undisturbed_run(sweep).await, @r"
    user: go
    call: ship
    end: interrupted
    model: done
    end: done
    ");
}

#[tokio::test(start_paused = true)]
async fn only_the_named_tool_is_denied() {
    let appended = Appended::default();
    let agent = || {
        let script = [call("pay", json!({})), call("ship", json!({})), say("done")];
        let pay = tool("pay", "Pays", async |_: Map| Ok("paid"));
        appended.watch(shop(script).tool(pay).ask_before("pay").ask_before("ship"))
    };
    let sweep = Sweep::new(agent).prompt("go").deny("pay");

    insta::assert_snapshot!(appended.undisturbed_run(sweep).await, @r"
    user: go
    call: pay
    approved: false
    call: ship
    approved: true
    model: done
    end: done
    ");
}

#[tokio::test(start_paused = true)]
async fn the_model_is_asked_only_in_the_undisturbed_run() {
    let model = ScriptedModel::new([say("done")]);

    let points = Sweep::new(|| Agent::builder().model(model.clone())).prompt("go").run().await;

    assert!(points > 50, "only {points} crash points");
    assert_eq!(model.calls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_subagent_gets_its_own_replies_again() {
    let script = || [call("task", json!({"prompt": "Do it."})), say("did it"), say("done")];
    let agent = || scripted(script()).tool(SubagentTool::default());
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
async fn a_summary_is_not_taken_for_the_reply_of_a_step() {
    let appended = Appended::default();
    let agent = || {
        let script = [say("On and on. ".repeat(3000)), say("A summary."), say("done")];
        appended.watch(scripted(script).configure(|config| config.context_window = Some(8000)))
    };
    let sweep = Sweep::new(agent).prompt("talk").prompt("stop");

    let run = appended.undisturbed_run(sweep).await;

    assert!(run.ends_with("user: stop\nmodel: done\nend: done"), "{run}");
}

#[tokio::test(start_paused = true)]
async fn a_request_that_fails_for_good_is_part_of_the_story() {
    let agent = || scripted([fail(ErrorKind::BadRequest, "no"), say("done")]);
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
async fn each_run_ends_with_the_users_own_check() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counts = Mutex::new(BTreeSet::new());
    let agent = || scripted(ship_and_answer()).tool(counter("ship", &runs));
    let note_and_reset = || {
        lock(&counts).insert(runs.swap(0, Ordering::SeqCst));
    };

    Sweep::new(agent).prompt("go").after_each(note_and_reset).run().await;

    // It never runs if the crash comes just after its start is logged.
    assert_eq!(*lock(&counts), BTreeSet::from([0, 1]));
}

/// An agent whose tool says that it is read-only, but changes what it will answer next.
fn falsely_read_only() -> Builder {
    let script = [call("bump", json!({})), call("bump", json!({"again": 1})), say("done")];
    scripted(script).tool(counter("bump", &Arc::default()).read_only())
}

#[tokio::test(start_paused = true)]
#[should_panic = "the run ends differently"]
async fn a_tool_that_calls_itself_read_only_and_is_not_fails_the_sweep() {
    Sweep::new(falsely_read_only).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
async fn results_that_vary_pass_when_they_are_not_compared() {
    Sweep::new(falsely_read_only).prompt("go").without_comparing_results().run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "the effect of /ship (call 1 of reply 1) was repeated"]
async fn a_start_that_is_not_synced_fails_the_sweep() {
    let agent = || shop(ship_and_answer()).plugin(NeverSyncs("tool/start"));
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "the accepted input prompt-0 was lost"]
async fn an_input_that_is_not_synced_fails_the_sweep() {
    let agent = || shop(ship_and_answer()).plugin(NeverSyncs("input/queued"));
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "ship is logged as ok, but never ran"]
async fn a_success_with_no_effect_fails_the_sweep() {
    let agent = || shop(ship_and_answer()).around(ExecuteTool, async |_, _| ToolOutput::ok("sure"));
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "a request is invalid: the call a has no result"]
async fn a_request_that_a_provider_would_refuse_fails_the_sweep() {
    let ask_badly = async |(), _: Map, call: Call| {
        let unanswered = Message::assistant("").with_call(ToolCall::new("a", "look", json!({})));
        let request = Request::new(Header::default(), [unanswered].into_iter().collect());
        let reply = call.context().llm()?.call(call.context(), request).await?;
        Ok(reply.message.content)
    };
    let agent = || scripted(ship_and_answer()).tool(tool_with((), "ship", "", ask_badly));
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "with no crash, the agent failed"]
async fn an_agent_that_cannot_be_built_fails_the_sweep() {
    Sweep::new(|| shop([]).ask_before("shp")).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "a sweep needs a prompt"]
async fn no_prompt_fails_the_sweep() {
    Sweep::new(|| shop([])).run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "expected steps"]
async fn a_script_that_runs_out_fails_the_sweep() {
    Sweep::new(|| shop([call("ship", json!({}))])).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "could not start"]
async fn a_misspelt_call_fails_the_sweep() {
    Sweep::new(|| shop([call("shp", json!({})), say("done")])).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
async fn a_misspelt_call_passes_when_bad_calls_are_allowed() {
    let agent = || shop([call("shp", json!({})), say("done")]);
    Sweep::new(agent).prompt("go").allowing_bad_calls().run().await;
}

#[tokio::test(start_paused = true)]
#[should_panic = "no such tool"]
async fn a_misspelt_denial_fails_the_sweep() {
    Sweep::new(|| shop(ship_and_answer())).prompt("go").deny("shp").run().await;
}

#[tokio::test(start_paused = true)]
async fn a_sweep_can_run_in_a_task_of_its_own() {
    let sweep = Sweep::new(|| scripted([say("done")])).prompt("go");
    tokio::spawn(sweep.run()).await.unwrap();
}

/// A faulty session service, which does not sync the batches that hold an event of this type.
struct NeverSyncs(&'static str);

impl Plugin for NeverSyncs {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Sessions>(Arc::new(self));
    }
}

#[async_trait]
impl Sessions for NeverSyncs {
    async fn open(
        &self,
        ctx: &Context,
        spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError> {
        let store = Unsynced { inner: ctx.get::<dyn Store>()?, kind: self.0 };
        ctx.provide::<dyn Store>(Arc::new(store));
        SessionLog.open(ctx, spec).await
    }
}

/// The store and the writer of [`NeverSyncs`].
struct Unsynced<T> {
    inner: T,
    kind: &'static str,
}

#[async_trait]
impl Store for Unsynced<Arc<dyn Store>> {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        let writer = self.inner.open(id).await?;
        Ok(Box::new(Unsynced { inner: writer, kind: self.kind }))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        self.inner.read(id, seq)
    }

    fn list(&self) -> StoreStream<Listing> {
        self.inner.list()
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        self.inner.delete(id).await
    }
}

#[async_trait]
impl Writer for Unsynced<Box<dyn Writer>> {
    fn last_seq(&self) -> u64 {
        self.inner.last_seq()
    }

    fn torn_tail(&self) -> Option<String> {
        self.inner.torn_tail()
    }

    async fn append(
        &mut self,
        seq: u64,
        batch: &[Vec<u8>],
        sync: bool,
    ) -> Result<(), SessionError> {
        let skips_sync = String::from_utf8_lossy(&batch.concat()).contains(self.kind);
        self.inner.append(seq, batch, sync && !skips_sync).await
    }
}

#[tokio::test(start_paused = true)]
#[should_panic = "one step has 2 messages from retrieval"]
async fn a_plugins_message_that_a_crash_doubles_fails_the_sweep() {
    let agent = || {
        scripted([say("done")]).around(
            minidsh::agent_api::BeforeRequest,
            |header, next| async move {
                let found = minidsh::session_api::UserMessage::new("a document", "retrieval");
                next.context().session()?.append(found).await?;
                next.run(header).await
            },
        )
    };
    Sweep::new(agent).prompt("go").run().await;
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_waits_for_ever_ends_the_run() {
    let never = minidsh::session_api::Wait::External("a webhook".into());
    let wait = tool("ship", "", move |_: Map| {
        std::future::ready(Ok(ToolOutput::suspended(never.clone())))
    });
    let agent = || scripted(ship_and_answer()).tool(wait.clone().with_effect(Effect::Resumable));
    assert!(Sweep::new(agent).prompt("go").run().await > 100);
}

#[tokio::test(start_paused = true)]
async fn a_failure_in_the_users_check_names_a_point_that_fails_alone() {
    use futures_util::FutureExt;

    let failure_of = async |only: Option<usize>| {
        let runs = Arc::new(AtomicUsize::new(0));
        let agent = || scripted(ship_and_answer()).tool(counter("ship", &runs));
        let exactly_once = || assert_eq!(runs.swap(0, Ordering::SeqCst), 1, "it was not shipped");
        let mut sweep = Sweep::new(agent).prompt("go").after_each(exactly_once);
        if let Some(point) = only {
            sweep = sweep.only_at(point);
        }
        let panic = std::panic::AssertUnwindSafe(sweep.run()).catch_unwind().await.err()?;
        Some(*panic.downcast::<String>().unwrap())
    };

    let failure = failure_of(None).await.unwrap();
    assert!(failure.contains("it was not shipped"), "{failure}");
    let point: usize = failure.rsplit('=').next().unwrap().trim_end_matches('.').parse().unwrap();
    assert_eq!(failure_of(Some(point)).await, Some(failure));
    assert_eq!(failure_of(Some(point - 1)).await, None);
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_fault_strikes_and_the_agent_still_answers() {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let answers = Arc::new(AtomicUsize::new(0));
    let agent = || {
        let builder = shop(ship_and_answer());
        let seen = seen.clone();
        let answers = answers.clone();
        builder.context().on(move |record: &Record, _| match &record.event {
            Event::ToolResult(result) => _ = lock(&seen).insert(result.outcome.to_string()),
            Event::TurnEnd(end) if end.reason == EndReason::Done => {
                answers.fetch_add(1, Ordering::SeqCst);
            }
            Event::TurnEnd(end) => _ = lock(&seen).insert(format!("{:?}", end.reason)),
            _ => {}
        });
        builder
    };

    let faults = Sweep::new(agent).prompt("go").run_faults().await;
    let expected = ["Error", "Interrupted", "OutputLimit", "error", "not_run", "ok", "unknown"];
    assert_eq!(Vec::from_iter(lock(&seen).clone()), expected);
    assert_eq!(answers.load(Ordering::SeqCst), faults + 1);
}

#[tokio::test]
async fn the_real_store_survives_files_that_lose_their_last_bytes() {
    assert!(Sweep::new(|| shop(ship_and_answer())).prompt("go").on_files().run().await > 100);
}

#[tokio::test]
#[should_panic = "the effect of /ship (call 1 of reply 1) was repeated"]
async fn on_files_too_a_start_that_is_not_synced_fails_the_sweep() {
    let agent = || shop(ship_and_answer()).plugin(NeverSyncs("tool/start"));
    Sweep::new(agent).prompt("go").on_files().run().await;
}
