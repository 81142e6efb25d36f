//! The handle on an agent.

use crate::{AgentError, AgentLoop, Input, Outcome, resume_batch};
use minidsh_context::{Context, Scope};
use minidsh_session_api::*;
use std::{fmt, sync::Arc};
use tokio::sync::Mutex;

struct Inner {
    ctx: Context,
    session: Arc<dyn Session>,
    scope: Mutex<Option<Scope>>,
    /// Held while the loop runs, so that callers take turns.
    driving: Mutex<()>,
}

/// A scope and a session. Clones are handles on the same agent, which ends with the last of them.
#[derive(Clone)]
pub struct Agent(Arc<Inner>);

impl Agent {
    /// Opens or creates a session, and makes it that of `scope`. Nothing runs yet.
    pub async fn open(scope: Scope, spec: impl Into<SessionSpec>) -> Result<Agent, AgentError> {
        scope.get::<dyn AgentLoop>()?;
        let session = scope.sessions()?.open(&scope, spec.into()).await?;
        scope.provide(session.clone());
        let (ctx, driving) = (scope.context().clone(), Mutex::new(()));
        Ok(Agent(Arc::new(Inner { ctx, session, scope: Mutex::new(Some(scope)), driving })))
    }

    /// Its context, in which tools, guards and handlers can be added at any time.
    pub fn context(&self) -> &Context {
        &self.0.ctx
    }

    /// Its log.
    pub fn session(&self) -> &Arc<dyn Session> {
        &self.0.session
    }

    /// Changes the model, the limits or other settings. They are logged if they differ.
    pub async fn configure(
        &self,
        change: impl FnOnce(&mut SessionConfig) + Send,
    ) -> Result<(), AgentError> {
        self.append(|state| {
            let mut config = state.config().clone();
            change(&mut config);
            (config != *state.config()).then_some(config)
        })
        .await
    }

    /// Runs one turn, and any follow-ups.
    ///
    /// A turn that was left open is first closed as interrupted, so its calls that wait for an
    /// approval, or have one and have not started, never run. To keep them, use
    /// [`follow_up`](Self::follow_up) and [`advance`](Self::advance).
    ///
    /// Repeating an input that has an [id](Input::with_id) only goes on with what is owed.
    pub async fn run(&self, input: impl Into<Input>) -> Result<Outcome, AgentError> {
        let input =
            Some(input.into()).filter(|input| !input.is_blank()).ok_or(AgentError::EmptyInput)?;
        let _driving = self.0.driving.lock().await;
        self.append(|state| {
            let open = state.turn().is_some();
            let queued = input.queued(state.seq() + 1 + u64::from(open), Delivery::NextTurn);
            // Under the input's id, so that a repeated input does not interrupt its own turn.
            let id = (queued.id != InputQueued::id_at(state.seq() + 2)).then(|| queued.id.clone());
            let cancel = open.then(|| TurnCancel::new(USER, EndReason::Interrupted).id(id).into());
            cancel.into_iter().chain([Event::from(queued)])
        })
        .await?;
        self.drive().await
    }

    /// Does what is still owed: an open turn, one that ended unfinished, or queued input.
    pub async fn resume(&self) -> Result<Outcome, AgentError> {
        let _driving = self.0.driving.lock().await;
        let mut owed = true;
        self.append(|state| {
            let batch = resume_batch(state);
            owed = state.turn().is_some() || !batch.is_empty();
            batch
        })
        .await?;
        if owed { self.drive().await } else { Ok(Outcome::Idle) }
    }

    /// Goes on with an open turn and queued input, but leaves a turn that has ended as it is.
    pub async fn advance(&self) -> Result<Outcome, AgentError> {
        let _driving = self.0.driving.lock().await;
        self.drive().await
    }

    /// Queues input for the next step, even in the middle of a turn. On return it is durable.
    pub async fn steer(&self, input: impl Into<Input>) -> Result<(), AgentError> {
        self.queue(input.into(), Delivery::NextStep).await
    }

    /// Queues input for a turn of its own. On return it is durable.
    pub async fn follow_up(&self, input: impl Into<Input>) -> Result<(), AgentError> {
        self.queue(input.into(), Delivery::NextTurn).await
    }

    /// Asks the open turn to stop, if there is one. Whoever is running it returns within a second.
    pub async fn cancel(&self) -> Result<(), AgentError> {
        let cancel = TurnCancel::new(USER, EndReason::Interrupted);
        self.append(|state| (state.turn().is_some() && state.cancel().is_none()).then_some(cancel))
            .await
    }

    /// The approvals that no one has answered.
    pub fn waiting(&self) -> Vec<ApprovalRequest> {
        self.0.session.state().waiting()
    }

    /// Logs an answer to one approval. [`advance`](Self::advance) then acts on it.
    pub async fn decide(&self, decision: ApprovalDecision) -> Result<(), AgentError> {
        let id = decision.id.clone();
        match self.0.session.append(decision).await {
            Err(SessionError::Rejected { .. }) => Err(AgentError::NotWaiting(id)),
            logged => Ok(logged?),
        }
    }

    /// Approves all that waits, and goes on. With no open turn, the outcome is [`Outcome::Idle`].
    pub async fn approve_all(&self) -> Result<Outcome, AgentError> {
        self.decide_all(true, None).await
    }

    /// Like [`approve_all`](Self::approve_all), but denies, with a reason that the model sees.
    pub async fn deny_all(&self, reason: impl Into<String>) -> Result<Outcome, AgentError> {
        self.decide_all(false, Some(reason.into())).await
    }

    /// Ends the scope, waits for its work to stop, and lets go of the log. An open turn stays open.
    pub async fn close(&self) {
        if let Some(scope) = self.0.scope.lock().await.take() {
            scope.dispose().await;
        }
        let _driving = self.0.driving.lock().await;
        self.0.session.close().await;
    }

    async fn decide_all(
        &self,
        approved: bool,
        reason: Option<String>,
    ) -> Result<Outcome, AgentError> {
        let answer =
            |ask: ApprovalRequest| ApprovalDecision::new(ask.id, approved).reason(reason.clone());
        let mut open = false;
        self.append(|state| {
            open = state.turn().is_some();
            state.waiting().into_iter().map(answer)
        })
        .await?;
        if open { self.advance().await } else { Ok(Outcome::Idle) }
    }

    async fn queue(&self, input: Input, delivery: Delivery) -> Result<(), AgentError> {
        if input.is_blank() {
            return Err(AgentError::EmptyInput);
        }
        self.append(|state| [input.queued(state.seq() + 1, delivery)]).await
    }

    async fn append<B>(&self, batch: impl FnOnce(&State) -> B + Send) -> Result<(), AgentError>
    where
        B: IntoIterator<Item: Into<Event>>,
    {
        if self.0.ctx.has_ended() {
            return Err(AgentError::Closed);
        }
        Ok(self
            .0
            .session
            .append_with(|state| batch(state).into_iter().map(Into::into).collect())
            .await?)
    }

    async fn drive(&self) -> Result<Outcome, AgentError> {
        self.0.session.state().check_known()?;
        let work = async { self.0.ctx.get::<dyn AgentLoop>()?.advance(&self.0.ctx).await };
        tokio::select! {
            biased;
            () = self.0.ctx.ended() => Err(AgentError::Closed),
            outcome = work => outcome,
        }
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Agent").field(self.0.session.id()).finish()
    }
}
