//! The handle on an agent. Each method appends to the log, runs the loop, or does both in turn.

mod approvals;
mod inputs;
mod stopping;
mod waits;

pub use waits::deadline_batch;

use crate::import::import_batch;
use crate::{AgentError, AgentLoop, Outcome, SharedSettings, resume_batch};
use minidsh_context::{Context, Scope};
use minidsh_message::Message;
use minidsh_session_api::{Event, Session, SessionConfig, SessionContext, SessionSpec, State};
use std::fmt;
use std::sync::Arc;
use tokio::sync::Mutex;

/// A scope and a session. Clones are handles on the same agent, which ends with the last of them.
///
/// | Method | Appends | Runs the loop |
/// |---|---|---|
/// | [`run`](Self::run) | an input, after a cancel if a turn is open | yes |
/// | [`resume`](Self::resume) | the start of a turn that goes on, if one is owed | if anything is owed |
/// | [`advance`](Self::advance) | nothing | yes |
/// | [`approve_all`](Self::approve_all), [`deny_all`](Self::deny_all) | decisions | if a turn is open |
/// | [`wait_for`](Self::wait_for) | nothing | until one input has its outcome |
/// | [`send`](Self::send), [`steer`](Self::steer), [`follow_up`](Self::follow_up) | an input | no |
/// | [`decide`](Self::decide), [`decide_edited`](Self::decide_edited) | a decision | no |
/// | [`deliver`](Self::deliver) | a delivery | no |
/// | [`cancel`](Self::cancel), [`interrupt`](Self::interrupt), [`cancel_input`](Self::cancel_input) | a cancel | no |
/// | [`configure`](Self::configure) | settings | no |
/// | [`import`](Self::import) | whole turns | no |
///
/// One caller at a time runs the loop, and others wait their turn. The methods that only append may
/// be called at any time, and a loop that is running acts on what they append.
///
/// An agent sets no timer. A tool's deadline that has passed takes effect when the loop next runs.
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
    /// If `scope` sees [`SharedSettings`], they are logged.
    ///
    /// # Errors
    ///
    /// [`Missing`](AgentError::Missing) if `scope` has no loop or nothing that opens sessions.
    /// [`Session`](AgentError::Session) if the log cannot be opened, as when it has another writer.
    pub async fn open(scope: Scope, spec: impl Into<SessionSpec>) -> Result<Agent, AgentError> {
        // Checked first, so that no session is created for an agent that could never run.
        scope.get::<dyn AgentLoop>()?;
        let sessions = scope.sessions()?;
        let spec = spec.into();
        let is_subagent = spec.parent.is_some();
        let session = sessions.open(&scope, spec).await?;
        scope.provide(session.clone());
        let agent = Agent(Arc::new(Inner {
            ctx: scope.context().clone(),
            session,
            scope: Mutex::new(Some(scope)),
            driving: Mutex::new(()),
        }));
        if !is_subagent && let Ok(shared) = agent.context().get::<SharedSettings>() {
            agent.configure(|config| shared.apply(config)).await?;
        }
        Ok(agent)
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

    /// Begins a new session with a conversation that was held elsewhere, tool calls included. It is
    /// logged whole or not at all, as turns that have ended. No tool runs, and no model is asked.
    ///
    /// # Errors
    ///
    /// [`Import`](AgentError::Import) if the session has had a turn or has input queued, or if the
    /// history has a system message, a call without its result, a result without its call, or ends
    /// in a user's message. [`Session`](AgentError::Session) if it cannot be logged.
    pub async fn import(&self, history: &[Message]) -> Result<(), AgentError> {
        self.log_history(None, history).await
    }

    /// Like [`import`](Self::import), and the session belongs to `owner` from the start. Otherwise
    /// it goes to the owner that its first input names.
    ///
    /// # Errors
    ///
    /// Those of [`import`](Self::import).
    pub async fn import_for(&self, owner: &str, history: &[Message]) -> Result<(), AgentError> {
        self.log_history(Some(owner), history).await
    }

    async fn log_history(
        &self,
        owner: Option<&str>,
        history: &[Message],
    ) -> Result<(), AgentError> {
        let mut fault = None;
        self.append(|state| {
            import_batch(state, owner, history).unwrap_or_else(|why| {
                fault = Some(why);
                Vec::new()
            })
        })
        .await?;
        match fault {
            Some(why) => Err(AgentError::Import(why)),
            None => Ok(()),
        }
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
        self.with_loop(|agent_loop| async move { agent_loop.advance(&self.0.ctx).await }).await
    }

    /// Likewise, but the loop may stop at the end of a turn.
    async fn drive_turn(&self) -> Result<Outcome, AgentError> {
        self.with_loop(|agent_loop| async move { agent_loop.advance_turn(&self.0.ctx).await }).await
    }

    async fn with_loop<Run: Future<Output = Result<Outcome, AgentError>>>(
        &self,
        run: impl Fn(Arc<dyn AgentLoop>) -> Run,
    ) -> Result<Outcome, AgentError> {
        let ctx = &self.0.ctx;
        self.0.session.state().check_known()?;
        let advance = async {
            let agent_loop = ctx.get::<dyn AgentLoop>()?;
            loop {
                if self.is_overdue() {
                    self.end_overdue_waits().await?;
                }
                let outcome = run(agent_loop.clone()).await?;
                // A deadline may have passed while other calls ran.
                if !self.is_overdue() {
                    return Ok(outcome);
                }
            }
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
