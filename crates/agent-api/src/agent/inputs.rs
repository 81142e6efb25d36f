//! Sending an input, and learning what came of that very input.

use super::Agent;
use crate::{AgentError, Input, InputStatus, Outcome, Outcomes};
use minidsh_context::{Context, Mounted};
use minidsh_eventbus::EventBus;
use minidsh_session_api::{Delivery, Event, Record, State};
use std::sync::Arc;
use tokio::sync::Notify;

impl Agent {
    /// Runs one turn, and any follow-ups. The outcome is that of this input's own turn.
    ///
    /// A turn that was left open is first closed as interrupted, so its calls that wait for an
    /// approval, or have one and have not started, never run. To keep them, use
    /// [`send`](Self::send) and [`wait_for`](Self::wait_for).
    ///
    /// Repeating an input that has an [id](Input::with_id) goes on with what is owed, and gives that
    /// input's outcome again.
    ///
    /// # Errors
    ///
    /// Those of [`follow_up`](Self::follow_up) and of [`advance`](Self::advance). A
    /// [`Model`](AgentError::Model) error is this input's own.
    pub async fn run(&self, input: impl Into<Input>) -> Result<Outcome, AgentError> {
        let input = input.into();
        input.check_not_blank()?;
        let _driving = self.0.driving.lock().await;
        let id = self
            .append_input(|state| match state.turn() {
                Some(_) => input.into_interrupting_batch(state),
                None => input.into_batch(state, Delivery::NextTurn),
            })
            .await?;

        let last_outcome = self.drive().await;
        if last_outcome.as_ref().is_err_and(|error| !matches!(error, AgentError::Model(_))) {
            return last_outcome;
        }
        let state = self.0.session.state();
        match self.find_status(&id).await? {
            // A loop of the user's own need not claim its inputs in the log.
            Some(InputStatus::Queued) if !state.queue_held() => last_outcome,
            Some(status) => status.into_outcome(&state),
            None => last_outcome,
        }
    }

    /// Queues input for a turn of its own, and returns its id. On return it is durable.
    ///
    /// ```
    /// # use minidsh_agent_api::{Agent, AgentError};
    /// # async fn example(agent: Agent) -> Result<(), AgentError> {
    /// let id = agent.send("Where is my order?").await?;
    /// println!("{}", agent.wait_for(&id).await?);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`follow_up`](Self::follow_up).
    pub async fn send(&self, input: impl Into<Input>) -> Result<String, AgentError> {
        self.queue(input.into(), Delivery::NextTurn).await
    }

    /// Queues input for the next step, even in the middle of a turn. On return it is durable.
    ///
    /// # Errors
    ///
    /// Those of [`follow_up`](Self::follow_up).
    pub async fn steer(&self, input: impl Into<Input>) -> Result<(), AgentError> {
        self.queue(input.into(), Delivery::NextStep).await?;
        Ok(())
    }

    /// Queues input for a turn of its own. On return it is durable.
    ///
    /// # Errors
    ///
    /// [`EmptyInput`](AgentError::EmptyInput) if it is blank. [`Session`](AgentError::Session) if
    /// it cannot be logged, as when 10,000 inputs wait already. [`Closed`](AgentError::Closed) if
    /// the agent is.
    pub async fn follow_up(&self, input: impl Into<Input>) -> Result<(), AgentError> {
        self.send(input).await?;
        Ok(())
    }

    /// Runs the loop, or waits for whoever does, until the input `id` has ended or nothing more can
    /// be done for it. It does not wait for input that is queued behind it.
    ///
    /// The status is still [`Queued`](InputStatus::Queued) if an earlier turn is suspended, or an
    /// interrupt holds the queue.
    ///
    /// # Errors
    ///
    /// Those of [`status`](Self::status) and of [`advance`](Self::advance), but a model's failure is
    /// the status [`Failed`](InputStatus::Failed).
    pub async fn wait_for(&self, id: &str) -> Result<InputStatus, AgentError> {
        let endings = Endings::watch(&self.0.ctx);
        loop {
            let status = self.status(id).await?;
            if status.has_ended() {
                return Ok(status);
            }
            tokio::select! {
                biased;
                () = endings.next() => {}
                _driving = self.0.driving.lock() => return self.drive_for(id).await,
            }
        }
    }

    /// Where the input `id` stands. This runs nothing, and works for any input of the session.
    ///
    /// # Errors
    ///
    /// [`UnknownInput`](AgentError::UnknownInput) if the session has had no such input.
    /// [`Session`](AgentError::Session) if the log cannot be read.
    pub async fn status(&self, id: &str) -> Result<InputStatus, AgentError> {
        self.find_status(id).await?.ok_or_else(|| AgentError::UnknownInput(id.to_owned()))
    }

    async fn find_status(&self, id: &str) -> Result<Option<InputStatus>, AgentError> {
        let session = &self.0.session;
        // The usual case, which reads no log.
        if let Some(status) = InputStatus::of(&session.state(), id) {
            return Ok(Some(status));
        }
        Ok(session.project(|outcomes: &Outcomes| outcomes.status(&session.state(), id)).await?)
    }

    /// Runs turn after turn until `id` has ended, or the log stands still. The caller holds `driving`.
    async fn drive_for(&self, id: &str) -> Result<InputStatus, AgentError> {
        loop {
            let status = self.status(id).await?;
            if status.has_ended() {
                return Ok(status);
            }
            let seq_before = self.0.session.state().seq();
            match self.drive_turn().await {
                // The failure is in the log, as the status of the inputs that it belongs to.
                Ok(_) | Err(AgentError::Model(_)) => {}
                Err(other) => return Err(other),
            }
            if self.0.session.state().seq() == seq_before {
                return self.status(id).await;
            }
        }
    }

    async fn queue(&self, input: Input, delivery: Delivery) -> Result<String, AgentError> {
        input.check_not_blank()?;
        self.append_input(|state| input.into_batch(state, delivery)).await
    }

    /// Appends a batch that ends in an input, and returns that input's id.
    async fn append_input(
        &self,
        choose: impl FnOnce(&State) -> Vec<Event> + Send,
    ) -> Result<String, AgentError> {
        let mut id = String::new();
        self.append(|state| {
            let batch = choose(state);
            if let Some(Event::InputQueued(input)) = batch.last() {
                id.clone_from(&input.id);
            }
            batch
        })
        .await?;
        Ok(id)
    }
}

/// Wakes a waiter whenever some input may have ended.
struct Endings {
    seen: Arc<Notify>,
    observer: Mounted,
}

impl Endings {
    fn watch(ctx: &Context) -> Self {
        let seen = Arc::new(Notify::new());
        let observer = ctx.group();
        let notify = seen.clone();
        observer.context().on(move |record: &Record, _| {
            if matches!(record.event, Event::TurnEnd(_) | Event::InputCancel(_)) {
                // This is remembered if no one waits yet, so no end is missed.
                notify.notify_one();
            }
        });
        Endings { seen, observer }
    }

    async fn next(&self) {
        self.seen.notified().await;
    }
}

impl Drop for Endings {
    fn drop(&mut self) {
        self.observer.unmount();
    }
}
