//! The replay's own log: each append is held against the recording, and followed by whatever came
//! from outside at that point.

use crate::compare::{self, Difference, show_landmark};
use crate::player::{Player, Stop, lock};
use crate::tape::{Tape, is_boundary, is_landmark};
use async_trait::async_trait;
use minidsh_session_api::*;
use std::sync::{Arc, Mutex};

pub(crate) struct Checked {
    pub(crate) inner: Arc<dyn Session>,
    pub(crate) tape: Arc<Mutex<Tape>>,
    pub(crate) player: Arc<Player>,
}

impl Checked {
    pub(crate) async fn play_outside(&self) -> Result<(), SessionError> {
        self.inner.append_with(|state| lock(&self.tape).outside(state.seq())).await
    }

    fn check(&self, state: &State, mut batch: Vec<Event>) -> Result<Vec<Event>, Stop> {
        // These come from the recording, even where a plugin or a parent agent sent them.
        batch.retain(|event| !matches!(event, Event::InputQueued(_) | Event::SessionConfig(_)));
        let mut tape = lock(&self.tape);
        for (seq, event) in (state.seq() + 1..).zip(&mut batch) {
            if is_landmark(event) {
                let recorded = tape.next_landmark().ok_or(Stop::End)?;
                compare::texts(
                    "what happens next",
                    &show_landmark(&recorded.event),
                    &show_landmark(event),
                )?;
                tape.reach(seq);
            }
            self.check_call(&tape, state, event)?;
        }
        Ok(batch)
    }

    fn check_call(&self, tape: &Tape, state: &State, event: &mut Event) -> Result<(), Stop> {
        let (Event::ApprovalRequest(ApprovalRequest { id, .. })
        | Event::ToolStart(ToolStart { id, .. })
        | Event::ToolResult(ToolResult { id, .. })) = &*event
        else {
            return Ok(());
        };
        let Some(today) = state.step().and_then(|step| step.call(id)) else { return Ok(()) };
        let (recorded, name) = (tape.call(id), &today.called.name);
        let unknown =
            recorded.result.as_ref().is_some_and(|result| result.outcome == ToolOutcome::Unknown);
        let differs = |then: &str, now: &str| -> Result<(), Difference> {
            compare::texts(&format!("the call of {name}"), then, now)
        };
        let asks = |asked| if asked { "needs an approval" } else { "needs no approval" };
        let runs = |start: &ToolStart| {
            format!("runs with {:#}", start.args.as_ref().unwrap_or(&today.called.args))
        };
        match (&mut *event, recorded.result.clone()) {
            (Event::ApprovalRequest(_), None) if recorded.start.is_none() => {}
            (Event::ApprovalRequest(_), _) if !unknown => {
                differs(asks(recorded.asked), asks(true))?
            }
            (Event::ToolStart(start), result) if !unknown => {
                if recorded.asked || result.is_some() {
                    differs(asks(recorded.asked), asks(today.asked.is_some()))?;
                }
                let refused = result.map(|result| format!("does not run: {}", result.result));
                differs(
                    &recorded.start.as_ref().map(runs).or(refused).ok_or(Stop::End)?,
                    &runs(start),
                )?;
            }
            (Event::ToolResult(_), None) => return Err(Stop::End),
            // The recorded result has been through the hooks once already.
            (Event::ToolResult(result), Some(then))
                if unknown || today.started.is_some() && !self.player.runs(&recorded) =>
            {
                let id = std::mem::take(&mut result.id);
                *result = then;
                result.id = id;
            }
            (Event::ToolResult(result), Some(then)) => compare::results(name, &then, result)?,
            _ => {}
        }
        Ok(())
    }
}

#[async_trait]
impl Session for Checked {
    fn id(&self) -> &SessionId {
        self.inner.id()
    }

    fn state(&self) -> Arc<State> {
        self.inner.state()
    }

    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError> {
        let mut at_boundary = false;
        let checked = |state: &State| {
            let batch = if self.player.has_stopped() {
                Ok(Vec::new())
            } else {
                self.check(state, decide(state))
            };
            let batch =
                batch.map_err(|stop| self.player.stop(&self.tape, state, stop)).unwrap_or_default();
            at_boundary = batch.iter().any(is_boundary);
            batch
        };
        self.inner.append_with(checked).await?;
        if self.player.has_stopped() {
            return Err(SessionError::store("go on", "the replay has stopped"));
        }
        if at_boundary { self.play_outside().await } else { Ok(()) }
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
