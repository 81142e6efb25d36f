//! The replay's own log: each append is held against the recording, and followed by whatever came
//! from outside at that point.

use crate::built_in::tool_built_in_since;
use crate::call_check::{CallCheck, OtherRelease};
use crate::compare;
use crate::error::Stop;
use crate::landmark::{self, is_boundary, is_landmark};
use crate::player::{Player, lock};
use crate::recorded::RecordedCall;
use crate::tape::{Tape, comes_from_outside};
use async_trait::async_trait;
use minidsh_context::Context;
use minidsh_message::Release;
use minidsh_session::SessionLog;
use minidsh_session_api::{
    CallState, Clock, Decide, Event, Projection, Record, Session, SessionError, SessionId,
    SessionSpec, Sessions, State, StoreStream,
};
use std::sync::{Arc, Mutex};

/// Opens each session of a replay, with the recorded log that belongs to it.
pub(crate) struct CheckedSessions(pub(crate) Arc<Player>);

impl CheckedSessions {
    fn tape_for(&self, spec: &SessionSpec) -> Result<Tape, SessionError> {
        let logs = &self.0.logs;
        // The top agent is the first, and there is no other without a parent.
        if spec.parent.is_none() && self.0.root.get().is_none() {
            return Tape::new(logs.root.clone(), false);
        }
        if let Some(call) = self.call_that_starts(spec)
            && let Some(child) = &call.child
            && let Some(log) = logs.children.get(child)
        {
            return Tape::new(log.clone(), call.raced_policy);
        }
        Err(SessionError::store("open a session", "it is not in the recording"))
    }

    fn call_that_starts(&self, subagent: &SessionSpec) -> Option<RecordedCall> {
        // A subagent's id is its call's idempotency key, which ends in the call's id.
        let call_id = subagent.id.as_ref()?.as_str().rsplit('-').next()?;
        let parents_tape = self.0.tape(subagent.parent.as_ref()?)?;
        Some(lock(&parents_tape).call(call_id))
    }
}

#[async_trait]
impl Sessions for CheckedSessions {
    async fn open(
        &self,
        ctx: &Context,
        mut spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError> {
        let player = self.0.clone();
        let tape = self.tape_for(&spec)?;
        if let Some(start) = tape.start() {
            ctx.provide::<dyn Clock>(Arc::new(RecordedUid(start.uid.clone())));
            spec.workspace = start.workspace.clone();
        }

        let inner = SessionLog.open(ctx, spec).await?;
        let tape = Arc::new(Mutex::new(tape));
        player.add_tape(inner.id().clone(), tape.clone());
        player.root.get_or_init(|| inner.clone());
        let session = CheckedSession { ctx: ctx.clone(), inner, tape, player };
        session.play_outside().await?;
        Ok(Arc::new(session))
    }
}

/// Gives a session its recorded `uid`, so that idempotency keys are the recorded ones.
struct RecordedUid(String);

impl Clock for RecordedUid {
    fn now(&self) -> u64 {
        0
    }

    fn uid(&self) -> String {
        self.0.clone()
    }
}

struct CheckedSession {
    ctx: Context,
    inner: Arc<dyn Session>,
    tape: Arc<Mutex<Tape>>,
    player: Arc<Player>,
}

impl CheckedSession {
    async fn play_outside(&self) -> Result<(), SessionError> {
        self.inner.append_with(|state| lock(&self.tape).take_outside(state.seq())).await
    }

    /// What to log for the batch that `decide` gives. That is nothing if it stops the replay.
    fn decide_checked(&self, state: &State, decide: Decide<'_>) -> Vec<Event> {
        if self.player.has_stopped() {
            return Vec::new();
        }
        match self.check(state, decide(state)) {
            Ok(batch) => batch,
            Err(stop) => {
                self.player.stop(&self.tape, state, stop);
                Vec::new()
            }
        }
    }

    fn check(&self, state: &State, batch: Vec<Event>) -> Result<Vec<Event>, Stop> {
        let mut tape = lock(&self.tape);
        let opens_step = matches!(batch.first(), Some(Event::StepStart(_)));
        let mut checked = Vec::new();
        for mut event in batch {
            if comes_from_outside(&event) {
                continue;
            }
            if is_landmark(&event) {
                let recorded = &tape.next_landmark().ok_or(Stop::EndOfRecording)?.event;
                if opens_step && tape.release() != Release::CURRENT {
                    take_the_loops_wording(recorded, &mut event);
                }
                compare::what_happens_next(recorded, &landmark::show(&event))?;
                tape.reach(state.seq() + checked.len() as u64 + 1);
            }
            match call_of(state, &event) {
                Some(call) => checked.extend(self.call_check(&tape, call).check(event)?),
                None => checked.push(event),
            }
        }
        Ok(checked)
    }

    fn call_check<'a>(&self, tape: &Tape, today: &'a CallState) -> CallCheck<'a> {
        let called = &today.called;
        let mut other_release = None;
        if tape.release() != Release::CURRENT {
            let denial = (self.id().clone(), called.id.clone());
            other_release = Some(OtherRelease {
                denied_by_built_in_guard: lock(&self.player.built_in_denials).contains(&denial),
            });
        }
        let recorded = tape.call(&called.id);
        let tool_is_built_in = tool_built_in_since(&self.ctx, &called.name).is_some();
        let runs = self.player.runs(&recorded);
        CallCheck { today, recorded, runs, tool_is_built_in, other_release }
    }
}

/// In the batch that opens a step, a message that claims no input is the loop's own.
fn take_the_loops_wording(recorded: &Event, today: &mut Event) {
    if let (Event::UserMessage(recorded), Event::UserMessage(today)) = (recorded, today)
        && today.input.is_none()
        && today.source == recorded.source
    {
        today.content = recorded.content.clone();
    }
}

/// The call of the open step that `event` asks about, starts, suspends or ends.
fn call_of<'a>(state: &'a State, event: &Event) -> Option<&'a CallState> {
    let id = match event {
        Event::ApprovalRequest(request) => &request.id,
        Event::ToolStart(start) => &start.id,
        Event::ToolSuspend(suspend) => &suspend.id,
        Event::ToolResult(result) => &result.id,
        _ => return None,
    };
    Some(state.step()?.call(id)?)
}

#[async_trait]
impl Session for CheckedSession {
    fn id(&self) -> &SessionId {
        self.inner.id()
    }

    fn state(&self) -> Arc<State> {
        self.inner.state()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        let mut passed_boundary = false;
        let checked = |state: &State| {
            let batch = self.decide_checked(state, decide);
            passed_boundary = batch.iter().any(is_boundary);
            batch
        };
        self.inner.append_with(checked).await?;
        // A store that fails is what ends the loop.
        if self.player.has_stopped() {
            return Err(SessionError::store("go on", "the replay has stopped"));
        }
        if passed_boundary {
            self.play_outside().await?;
        }
        Ok(())
    }

    async fn sync(&self) -> Result<(), SessionError> {
        Ok(())
    }

    fn read(&self, seq: u64) -> StoreStream<Record> {
        self.inner.read(seq)
    }

    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
        self.inner.follow(empty).await
    }
}
