//! Ending a tool's wait: with a value, with an answer, or at its deadline.

use super::Agent;
use crate::AgentError;
use minidsh_session_api::{
    Awaited, Event, Expected, SessionError, State, WaitDelivery, current_time,
};
use minidsh_tools_api::ToolsContext;
use serde_json::Value;
use std::collections::BTreeSet;

impl Agent {
    /// All that the open turn waits for: approvals, deliveries, answers and timers.
    pub fn awaited(&self) -> Vec<Awaited> {
        self.0.session.state().awaited()
    }

    /// Logs `value` for the tool that waits for `key`, or for the question whose id is `key`.
    /// [`advance`](Self::advance) then acts on it.
    ///
    /// If no tool waits for the key, the value is kept for the next that does. It never restarts a
    /// turn that was cancelled or has ended.
    ///
    /// # Errors
    ///
    /// - [`DoesNotFit`](AgentError::DoesNotFit) if it is an answer that breaks its question's schema.
    /// - [`NotAwaited`](AgentError::NotAwaited) if it is for a question that is not open.
    /// - [`Session`](AgentError::Session) if it cannot be logged, as when it is over 256 KiB.
    pub async fn deliver(&self, key: &str, value: impl Into<Value>) -> Result<(), AgentError> {
        self.deliver_with(WaitDelivery::new(key).value(value)).await
    }

    /// Like [`deliver`](Self::deliver), for a delivery that says who made it, or has an id. With an
    /// id, a webhook that comes twice counts once.
    ///
    /// # Errors
    ///
    /// Those of [`deliver`](Self::deliver).
    pub async fn deliver_with(&self, delivery: WaitDelivery) -> Result<(), AgentError> {
        let key = delivery.key.clone();
        let needs_a_wait = delivery.timed_out || Expected::is_call_key(&key);
        let mut is_awaited = false;
        let mut checked = Ok(());
        // Checked within the append, since the question may be logged at this very moment.
        let if_it_fits = |state: &State| {
            is_awaited = expected(state, &key).is_some();
            checked = self.check_delivery(state, &delivery);
            if checked.is_ok() { vec![delivery.into()] } else { Vec::new() }
        };
        match self.append(if_it_fits).await {
            Err(AgentError::Session(SessionError::Rejected { .. }))
                if needs_a_wait && !is_awaited =>
            {
                Err(AgentError::NotAwaited(key))
            }
            appended => appended.and(checked),
        }
    }

    /// Checks an answer against the schema that its question has in `state`, and logs nothing.
    ///
    /// # Errors
    ///
    /// [`DoesNotFit`](AgentError::DoesNotFit), with what is wrong.
    pub fn check_delivery(&self, state: &State, delivery: &WaitDelivery) -> Result<(), AgentError> {
        match expected(state, &delivery.key).and_then(|expected| expected.question) {
            Some(question) if !delivery.timed_out => {
                let checked = self.0.ctx.tools()?.check_answer(&question.schema, &delivery.value);
                checked.map_err(AgentError::DoesNotFit)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn is_overdue(&self) -> bool {
        let state = self.0.session.state();
        // What came in time for a subagent may still be in its parent's log, so the parent decides.
        if state.is_subagent() {
            return false;
        }
        state.deadline().is_some_and(|deadline| deadline <= current_time(&self.0.ctx))
    }

    pub(super) async fn end_overdue_waits(&self) -> Result<(), AgentError> {
        self.append(|state| deadline_batch(state, current_time(&self.0.ctx))).await
    }
}

/// The batch that ends each wait whose deadline is `now` or earlier, in milliseconds since 1970.
///
/// An [`Agent`] appends it whenever it runs the loop. A host does when its timer fires.
pub fn deadline_batch(state: &State, now: u64) -> Vec<Event> {
    let mut batch = Vec::new();
    // A turn that is cancelled waits for nothing.
    if state.cancel().is_some() {
        return batch;
    }
    let Some(step) = state.step() else { return batch };
    for call in step.open_calls() {
        // A subagent may wait for one key twice. One record wakes it, and it then says what is left.
        let mut due_keys = BTreeSet::new();
        for awaited in call.awaited() {
            if awaited.deadline().is_some_and(|deadline| deadline <= now) {
                due_keys.insert(awaited.id().to_owned());
            }
        }
        for key in due_keys {
            batch.push(WaitDelivery::new(key).timed_out(true).into());
        }
    }
    batch
}

fn expected(state: &State, key: &str) -> Option<Expected> {
    state.awaited().into_iter().find_map(|awaited| match awaited {
        Awaited::Delivery(expected) if expected.key == key => Some(expected),
        _ => None,
    })
}
