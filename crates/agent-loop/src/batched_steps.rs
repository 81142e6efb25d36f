//! Appending the end of a step, and the start of the next, together with the step's last result.

use crate::next::limit_reached;
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_llm_api::{StopReason, Usage};
use minidsh_session_api::{
    Decide, Event, Projection, Record, Session, SessionError, SessionId, State, StepEnd, StepStart,
    StoreStream, ToolResult, is_replay,
};
use std::sync::{Arc, Mutex};

/// The plugin that has a step take three appends and not five. On a database each is a commit.
///
/// The log has the same records, and nothing happens before they are stored. But an observer of a
/// step's last `tool/result`, or of its `step/end`, finds the state already in the next step.
#[derive(Debug, Clone, Copy)]
pub struct BatchedSteps;

impl Plugin for BatchedSteps {
    fn mount(self, ctx: &Context) {
        ctx.provide(Arc::new(self));
    }
}

/// The session that the tool pipeline of `ctx` is to log in.
pub(crate) fn session_for_tools(ctx: &Context, session: &Arc<dyn Session>) -> Arc<dyn Session> {
    // A replay puts what came between two steps in its place, and needs the gap for that.
    if ctx.get::<BatchedSteps>().is_err() || is_replay(ctx) {
        return session.clone();
    }
    Arc::new(Batching(session.clone()))
}

/// Whether, once `result` is logged, [`next`](crate::next) would only end the step and start another.
///
/// The result is not tried on a copy of the state, since that would take the history's next place
/// from the real one.
fn leads_to_next_step(state: &State, result: &ToolResult) -> bool {
    let (Some(turn), Some(step)) = (state.turn(), state.step()) else { return false };
    let is_last = step.open_calls().map(|call| &call.called.id).eq([&result.id]);
    let asked_for_tools =
        step.reply.as_ref().is_some_and(|reply| reply.stop_reason == StopReason::ToolUse);
    let is_within_limits = result.usage == Usage::default()
        && limit_reached(&state.config().limits, &turn.spent).is_none();
    let is_undisturbed = turn.cancel.is_none() && state.queue().len() == 0;
    is_last && asked_for_tools && is_within_limits && is_undisturbed
}

struct Batching(Arc<dyn Session>);

#[async_trait]
impl Session for Batching {
    fn id(&self) -> &SessionId {
        self.0.id()
    }

    fn state(&self) -> Arc<State> {
        self.0.state()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        let with_next_step = |state: &State| {
            let mut batch = decide(state);
            if let [Event::ToolResult(result)] = &batch[..]
                && leads_to_next_step(state, result)
            {
                batch.extend([StepEnd::new().into(), StepStart::new().into()]);
            }
            batch
        };
        self.0.append_with(with_next_step).await
    }

    async fn sync(&self) -> Result<(), SessionError> {
        self.0.sync().await
    }

    async fn close(&self) {
        self.0.close().await;
    }

    fn read(&self, seq: u64) -> StoreStream<Record> {
        self.0.read(seq)
    }

    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
        self.0.follow(empty).await
    }
}
