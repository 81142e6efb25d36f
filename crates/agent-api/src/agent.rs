//! The handle on an agent. Each method appends to the log, runs the loop, or does both in turn.

use crate::{AgentError, AgentLoop, Input, Outcome, resume_batch};
use minidsh_context::{Context, Scope};
use minidsh_session_api::{
    ApprovalDecision, ApprovalRequest, Delivery, EndReason, Event, Session, SessionConfig,
    SessionContext, SessionError, SessionSpec, State, TurnCancel, USER,
};
use std::fmt;
use std::sync::Arc;
use tokio::sync::Mutex;

/// A scope and a session. Clones are handles on the same agent, which ends with the last of them.
///
/// | Method | Appends | Runs the loop |
/// |---|---|---|
/// | [`run`](Self::run) | an input, after a cancel if a turn is open | yes |
/// | [`resume`](Self::resume) | what [`resume_batch`] says | if anything is owed |
/// | [`advance`](Self::advance) | nothing | yes |
/// | [`approve_all`](Self::approve_all), [`deny_all`](Self::deny_all) | decisions | if a turn is open |
/// | [`steer`](Self::steer), [`follow_up`](Self::follow_up) | an input | no |
/// | [`decide`](Self::decide) | a decision | no |
/// | [`cancel`](Self::cancel) | a cancel | no |
/// | [`configure`](Self::configure) | settings | no |
///
/// One caller at a time runs the loop, and others wait their turn. The methods that only append may
/// be called at any time, and a loop that is running acts on what they append.
#[derive(Clone)]
pub struct Agent(Arc<Inner>);

struct Inner {
    ctx: Context,
    session: Arc<dyn Session>,
    /// None once the agent is closed.
    scope: Mutex<Option<Scope>>,
    /// Held while the loop runs, so that callers take turns.
    driving: Mutex<()>,
}

impl Agent {
    /// Opens or creates a session, and makes it that of `scope`. Nothing runs yet.
    ///
    /// # Errors
    ///
    /// [`Missing`](AgentError::Missing) if `scope` has no loop or nothing that opens sessions.
    /// [`Session`](AgentError::Session) if the log cannot be opened, as when it has another writer.
    pub async fn open(scope: Scope, spec: impl Into<SessionSpec>) -> Result<Agent, AgentError> {
        // Checked first, so that no session is created for an agent that could never run.
        scope.get::<dyn AgentLoop>()?;
        let sessions = scope.sessions()?;
        let session = sessions.open(&scope, spec.into()).await?;
        scope.provide(session.clone());
        Ok(Agent(Arc::new(Inner {
            ctx: scope.context().clone(),
            session,
            scope: Mutex::new(Some(scope)),
            driving: Mutex::new(()),
        })))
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
    ///
    /// # Errors
    ///
    /// [`Session`](AgentError::Session) if the settings make no sense, such as a cost limit without
    /// prices, or cannot be logged. [`Closed`](AgentError::Closed) if the agent is.
    pub async fn configure(
        &self,
        change: impl FnOnce(&mut SessionConfig) + Send,
    ) -> Result<(), AgentError> {
        self.append(|state| {
            let mut config = state.config().clone();
            change(&mut config);
            if config == *state.config() { Vec::new() } else { vec![config.into()] }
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
    ///
    /// # Errors
    ///
    /// Those of [`follow_up`](Self::follow_up) and of [`advance`](Self::advance).
    pub async fn run(&self, input: impl Into<Input>) -> Result<Outcome, AgentError> {
        let input = input.into();
        input.check_not_blank()?;
        let _driving = self.0.driving.lock().await;
        self.append(|state| match state.turn() {
            Some(_) => input.into_interrupting_batch(state),
            None => input.into_batch(state, Delivery::NextTurn),
        })
        .await?;
        self.drive().await
    }

    /// Does what is still owed: an open turn, one that ended unfinished, or queued input.
    ///
    /// If there is none of these, the outcome is [`Outcome::Idle`].
    ///
    /// # Errors
    ///
    /// Those of [`advance`](Self::advance).
    pub async fn resume(&self) -> Result<Outcome, AgentError> {
        let _driving = self.0.driving.lock().await;
        let mut is_owed = false;
        self.append(|state| {
            let batch = resume_batch(state);
            is_owed = state.turn().is_some() || !batch.is_empty();
            batch
        })
        .await?;
        if is_owed { self.drive().await } else { Ok(Outcome::Idle) }
    }

    /// Goes on with an open turn and queued input, but leaves a turn that has ended as it is.
    ///
    /// The outcome is that of the last turn, even if it had ended before this call.
    ///
    /// # Errors
    ///
    /// - [`Model`](AgentError::Model) if the last turn ended because a model call failed.
    /// - [`Session`](AgentError::Session) if the log cannot be appended to, or holds an event of a
    ///   later release.
    /// - [`Missing`](AgentError::Missing) if a service that a step needs is not provided.
    /// - [`Closed`](AgentError::Closed) if the agent is closed, before or meanwhile.
    /// - Whatever a handler of the loop's hooks fails with.
    pub async fn advance(&self) -> Result<Outcome, AgentError> {
        let _driving = self.0.driving.lock().await;
        self.drive().await
    }

    /// Queues input for the next step, even in the middle of a turn. On return it is durable.
    ///
    /// # Errors
    ///
    /// Those of [`follow_up`](Self::follow_up).
    pub async fn steer(&self, input: impl Into<Input>) -> Result<(), AgentError> {
        self.queue(input.into(), Delivery::NextStep).await
    }

    /// Queues input for a turn of its own. On return it is durable.
    ///
    /// # Errors
    ///
    /// [`EmptyInput`](AgentError::EmptyInput) if it is blank. [`Session`](AgentError::Session) if
    /// it cannot be logged, as when 10,000 inputs wait already. [`Closed`](AgentError::Closed) if
    /// the agent is.
    pub async fn follow_up(&self, input: impl Into<Input>) -> Result<(), AgentError> {
        self.queue(input.into(), Delivery::NextTurn).await
    }

    /// Asks the open turn to stop, if there is one. Whoever is running it returns within a second.
    ///
    /// Input that is queued stays so until the next input or [`resume`](Self::resume).
    ///
    /// # Errors
    ///
    /// [`Session`](AgentError::Session) if the cancel cannot be logged.
    /// [`Closed`](AgentError::Closed) if the agent is.
    pub async fn cancel(&self) -> Result<(), AgentError> {
        self.append(|state| {
            if state.turn().is_none() || state.cancel().is_some() {
                return Vec::new();
            }
            vec![TurnCancel::new(USER, EndReason::Interrupted).into()]
        })
        .await
    }

    /// The approvals that no one has answered.
    pub fn waiting(&self) -> Vec<ApprovalRequest> {
        self.0.session.state().waiting()
    }

    /// Logs an answer to one approval. [`advance`](Self::advance) then acts on it.
    ///
    /// # Errors
    ///
    /// [`NotWaiting`](AgentError::NotWaiting) if the approval is unknown or has its answer.
    /// [`Session`](AgentError::Session) if the answer cannot be logged.
    pub async fn decide(&self, decision: ApprovalDecision) -> Result<(), AgentError> {
        let id = decision.id.clone();
        match self.0.session.append(decision).await {
            Ok(()) => Ok(()),
            // The log takes a decision only for an approval that is waiting.
            Err(SessionError::Rejected { .. }) => Err(AgentError::NotWaiting(id)),
            Err(other) => Err(other.into()),
        }
    }

    /// Approves all that waits, and goes on. With no open turn, the outcome is [`Outcome::Idle`].
    ///
    /// # Errors
    ///
    /// Those of [`advance`](Self::advance).
    pub async fn approve_all(&self) -> Result<Outcome, AgentError> {
        self.decide_all(|id| ApprovalDecision::new(id, true)).await
    }

    /// Like [`approve_all`](Self::approve_all), but denies, with a reason that the model sees.
    ///
    /// # Errors
    ///
    /// Those of [`advance`](Self::advance).
    pub async fn deny_all(&self, reason: impl Into<String>) -> Result<Outcome, AgentError> {
        let reason: String = reason.into();
        self.decide_all(|id| ApprovalDecision::new(id, false).reason(reason.clone())).await
    }

    /// Ends the scope, waits for its work to stop, and lets go of the log. An open turn stays open.
    pub async fn close(&self) {
        // The lock is held throughout the disposal, so that a second caller waits for it too.
        if let Some(scope) = self.0.scope.lock().await.take() {
            scope.dispose().await;
        }
        // A loop that was running has let go of this by the time that it has stopped.
        let _driving = self.0.driving.lock().await;
        self.0.session.close().await;
    }

    async fn decide_all(
        &self,
        decision_for: impl Fn(String) -> ApprovalDecision + Send + Sync,
    ) -> Result<Outcome, AgentError> {
        let mut turn_is_open = false;
        self.append(|state| {
            turn_is_open = state.turn().is_some();
            state.waiting().into_iter().map(|request| decision_for(request.id).into()).collect()
        })
        .await?;
        if turn_is_open { self.advance().await } else { Ok(Outcome::Idle) }
    }

    async fn queue(&self, input: Input, delivery: Delivery) -> Result<(), AgentError> {
        input.check_not_blank()?;
        self.append(|state| input.into_batch(state, delivery)).await
    }

    /// Appends the batch that `choose` makes of the state. No other append comes in between.
    async fn append(
        &self,
        choose: impl FnOnce(&State) -> Vec<Event> + Send,
    ) -> Result<(), AgentError> {
        if self.0.ctx.has_ended() {
            return Err(AgentError::Closed);
        }
        self.0.session.append_with(choose).await?;
        Ok(())
    }

    /// Runs the loop until it stops or the agent is closed. The caller holds `driving`.
    async fn drive(&self) -> Result<Outcome, AgentError> {
        let ctx = &self.0.ctx;
        self.0.session.state().check_known()?;
        let advance = async {
            let agent_loop = ctx.get::<dyn AgentLoop>()?;
            agent_loop.advance(ctx).await
        };
        tokio::select! {
            // The end comes first: a scope that has ended has lost its services and its guards.
            biased;
            () = ctx.ended() => Err(AgentError::Closed),
            outcome = advance => outcome,
        }
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Agent").field(self.0.session.id()).finish()
    }
}
