//! What outlives a crashed agent in a sweep: its disk, the effects of its tools, and its user.

use super::disk::Disk;
use super::fault::{CountedSessions, Counts, Fault, INJECTED};
use super::files::Files;
use crate::lock::lock;
use futures_util::TryStreamExt;
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::llm_api::StopReason;
use minidsh::session::decode;
use minidsh::session_api::{
    CallState, Delivery, Effect, EndReason, Event, InputQueued, Listing, Projection, Record,
    Session, SessionContext, SessionError, Sessions, State, Store, ToolOutcome, TurnCancel, USER,
};
use minidsh::tools_api::{Call, ExecuteTool, ToolOutput};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::sync::{Arc, Mutex};

/// The name of the agent that the user talks to. A subagent has the name of the call that started it.
pub(super) const TOP_AGENT: &str = "";

/// What the user does in the middle of a run. Replies are those of the top agent, counted from 1.
#[derive(Debug, Clone, Default)]
pub(super) struct Interruptions {
    pub(super) steers: Vec<Steer>,
    /// The replies during which the user cancels.
    pub(super) cancel_model: Vec<usize>,
    /// The replies during whose tool calls the user cancels.
    pub(super) cancel_tools: Vec<usize>,
}

/// What the user says while the model writes a reply.
#[derive(Debug, Clone)]
pub(super) struct Steer {
    pub(super) reply: usize,
    pub(super) text: String,
}

/// How far an agent has come, in terms that a crash does not change.
///
/// Ids are made from `seq`s, and a recovery adds records, so ids cannot serve for that.
pub(super) struct Progress {
    pub(super) agent: String,
    /// How many of its requests have had their answer.
    pub(super) replies: usize,
}

/// The surroundings of one run, which all of its processes share.
pub(super) struct World {
    /// Says when the process crashes, and keeps the logs unless they are in files.
    pub(super) disk: Disk,
    store: Arc<dyn Store>,
    /// What strikes in this run, if it is one of a sweep of faults.
    pub(super) fault: Option<Fault>,
    pub(super) counts: Arc<Counts>,
    pub(super) interruptions: Interruptions,
    /// A name for each call that has run, such as `/pay (call 1 of reply 2)`, by its idempotency key.
    call_names: Mutex<HashMap<String, String>>,
    /// The names of the `once` calls that have run.
    effects: Mutex<BTreeSet<String>>,
    /// The ids of the inputs that the agent has said it accepted.
    accepted_inputs: Mutex<BTreeSet<String>>,
    /// The broken promises that were seen while a process ran.
    violations: Mutex<Vec<String>>,
}

impl World {
    pub(super) fn new(
        interruptions: Interruptions,
        on_files: bool,
        fault: Option<Fault>,
    ) -> io::Result<Self> {
        let disk = Disk::default();
        let store: Arc<dyn Store> =
            if on_files { Arc::new(Files::new(disk.clone())?) } else { Arc::new(disk.clone()) };
        Ok(World {
            disk,
            store,
            fault,
            counts: Arc::default(),
            interruptions,
            call_names: Mutex::default(),
            effects: Mutex::default(),
            accepted_inputs: Mutex::default(),
            violations: Mutex::default(),
        })
    }

    /// The records of each session, by its id.
    pub(super) async fn logs(&self) -> Result<BTreeMap<String, Vec<Record>>, String> {
        let mut logs = BTreeMap::new();
        let listings: Vec<Listing> = self.store.list().try_collect().await.map_err(unreadable)?;
        for Listing { id, .. } in listings {
            let records = decode(self.store.read(&id, 1), 1).try_collect().await;
            logs.insert(id.to_string(), records.map_err(unreadable)?);
        }
        Ok(logs)
    }

    /// Makes the disk the store of `ctx`, and watches the tools that run there.
    pub(super) fn surround(self: &Arc<Self>, ctx: &Context) {
        ctx.provide(self.store.clone());
        if let Ok(inner) = ctx.sessions() {
            let counts = self.counts.clone();
            let counted = CountedSessions { inner, counts, fault: self.fault, top: Arc::default() };
            ctx.provide::<dyn Sessions>(Arc::new(counted));
        }
        let world = self.clone();
        ctx.around(ExecuteTool, move |call, next| {
            let world = world.clone();
            async move {
                let number = world.counts.tool_runs.next();
                if world.fault == Some(Fault::ToolFails(number)) {
                    return ToolOutput::error(INJECTED);
                }
                if let Err(crashed) = world.before_tool_runs(&call).await {
                    return ToolOutput::error(crashed.to_string());
                }
                let output = next.run(call).await;
                // The worse kind of timeout: the tool has had its effect, and no one learns of it.
                if world.fault == Some(Fault::ToolTimesOut(number)) {
                    return ToolOutput::new(ToolOutcome::Unknown, "Outcome unknown: it timed out.");
                }
                output
            }
        });
    }

    /// The name of the agent that keeps the session `id`.
    pub(super) fn agent_name(&self, id: &str) -> String {
        // A subagent's session id is the idempotency key of the call that started it.
        match lock(&self.call_names).get(id) {
            Some(name) => name.clone(),
            None => TOP_AGENT.to_owned(),
        }
    }

    /// How far the agent that keeps `session` has come.
    pub(super) async fn progress(
        &self,
        session: &Arc<dyn Session>,
    ) -> Result<Progress, SessionError> {
        let agent = self.agent_name(session.id().as_str());
        let replies = session.project(|count: &ReplyCount| count.0).await?;
        Ok(Progress { agent, replies })
    }

    /// Whether the `once` call with this idempotency key has really run.
    pub(super) fn has_had_effect(&self, key: &str) -> bool {
        let call_names = lock(&self.call_names);
        call_names.get(key).is_some_and(|name| lock(&self.effects).contains(name))
    }

    /// Notes that the agent has accepted the input `id`, which no crash may lose from here on.
    pub(super) fn note_accepted(&self, id: String) {
        lock(&self.accepted_inputs).insert(id);
    }

    /// Notes a broken promise where no error can be returned.
    pub(super) fn note_violation(&self, violation: String) {
        lock(&self.violations).push(violation);
    }

    /// Fails with the latest broken promise that was noted.
    pub(super) fn check_violations(&self) -> Result<(), String> {
        match lock(&self.violations).pop() {
            Some(violation) => Err(violation),
            None => Ok(()),
        }
    }

    /// Fails if an input that was accepted is in no log.
    pub(super) async fn check_accepted_inputs(&self) -> Result<(), String> {
        let logs = self.logs().await?;
        let mut logged = BTreeSet::new();
        for record in logs.values().flatten() {
            if let Event::InputQueued(input) = &record.event {
                logged.insert(&input.id);
            }
        }
        for id in lock(&self.accepted_inputs).iter() {
            if !logged.contains(id) {
                return Err(format!("the accepted input {id} was lost"));
            }
        }
        Ok(())
    }

    /// Does what the user does while the model writes this reply of the top agent.
    ///
    /// Each input and cancel has an id, so it counts once however often a crash repeats the request.
    pub(super) async fn interrupt_reply(
        &self,
        session: &Arc<dyn Session>,
        reply: usize,
    ) -> Result<(), SessionError> {
        for (index, steer) in self.interruptions.steers.iter().enumerate() {
            if steer.reply == reply {
                let id = format!("steer-{index}");
                session.append(InputQueued::new(&id, &steer.text, Delivery::NextStep)).await?;
                self.note_accepted(id);
            }
        }
        if self.interruptions.cancel_model.contains(&reply) {
            session.append(user_cancel(format!("model-{reply}"))).await?;
        }
        Ok(())
    }

    /// Notes that `call` is about to have its effect, and cancels if the user does so here.
    async fn before_tool_runs(&self, call: &Call) -> Result<(), SessionError> {
        let Some(session) = call.session() else {
            return Ok(());
        };
        let Progress { agent, replies: reply } = self.progress(session).await?;

        let state = session.state();
        let calls = calls_of_open_step(&state);
        let index = calls.iter().position(|logged| logged.called.id == call.id()).unwrap_or(0);
        let name = format!("{agent}/{} (call {} of reply {reply})", call.name(), index + 1);
        lock(&self.call_names).insert(call.idempotency_key(), name.clone());

        if started_as_once(&calls[index]) {
            let is_first_run = lock(&self.effects).insert(name.clone());
            if !is_first_run {
                self.note_violation(format!("the effect of {name} was repeated"));
            }
        }

        if agent == TOP_AGENT && self.interruptions.cancel_tools.contains(&reply) {
            session.append(user_cancel(format!("tools-{reply}"))).await?;
        }
        Ok(())
    }
}

/// The calls of the open step, or none if no step is open.
pub(super) fn calls_of_open_step(state: &State) -> &[Arc<CallState>] {
    match state.step() {
        Some(step) => &step.calls,
        None => &[],
    }
}

/// Whether `call` has started, as a call that must never run again.
pub(super) fn started_as_once(call: &CallState) -> bool {
    call.started.as_ref().is_some_and(|start| start.effect == Effect::Once)
}

fn unreadable(error: SessionError) -> String {
    format!("a log cannot be read: {error}")
}

fn user_cancel(id: String) -> TurnCancel {
    TurnCancel::new(USER, EndReason::Interrupted).id(id)
}

/// How many requests have had their answer. One that was cancelled, or that a fault struck, is asked
/// again, so it has not.
#[derive(Default)]
struct ReplyCount(usize);

impl Projection for ReplyCount {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::AssistantMessage(reply) if reply.stop_reason == StopReason::Cancelled => {}
            Event::AssistantMessage(reply) if reply.provider == INJECTED => {}
            Event::RequestError(failed) if failed.error.message == INJECTED => {}
            Event::AssistantMessage(_) | Event::RequestError(_) => self.0 += 1,
            _ => {}
        }
    }
}
