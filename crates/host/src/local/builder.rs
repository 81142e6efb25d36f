//! Setting up a local host.

use super::LocalHost;
use super::work::{Driver, Limits, OpenAgent};
use crate::HostError;
use futures_util::FutureExt;
use minidsh_agent_api::{Agent, AgentError};
use minidsh_context::{Context, Scope};
use minidsh_session_api::SessionId;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// Sets up a [`LocalHost`]. A command past one of its limits gets [`HostError::Busy`].
#[must_use = "a builder does nothing until it is started"]
pub struct LocalHostBuilder {
    scope: Scope,
    open: Box<OpenAgent>,
    limits: Limits,
    needs_sender: bool,
}

impl LocalHostBuilder {
    pub(super) fn new(scope: Scope) -> Self {
        let limits = Limits {
            open_agents: 256,
            waiting_commands: 4096,
            queued_inputs: 100,
            patience: Duration::from_secs(10),
        };
        let open = Box::new(|shared: Context, id| Agent::open(shared.child(), id).boxed());
        LocalHostBuilder { scope, open, limits, needs_sender: false }
    }

    /// Has `open` make a session's agent, each time that the session has work. It gets the host's
    /// scope, and must keep the log in that scope's store.
    ///
    /// Use it to give tenants their own prompts, models or tools.
    pub fn open_with<A, F>(
        self,
        open: impl Fn(Context, SessionId) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: Into<Agent>,
        F: Future<Output = Result<A, AgentError>> + Send + 'static,
    {
        let open = move |shared, id| open(shared, id).map(|agent| agent.map(A::into)).boxed();
        LocalHostBuilder { open: Box::new(open), ..self }
    }

    /// At its start, takes up only sessions whose last command named its
    /// [sender](crate::Command::with_sender). Use it where other programs, which name none, leave
    /// sessions in the same store. A command still reaches any session.
    pub fn taking_up_only_sent_work(self) -> Self {
        LocalHostBuilder { needs_sender: true, ..self }
    }

    /// Sets how many agents may be at work at once: 256 by default, and at least 1.
    ///
    /// This bounds descriptors too. An agent holds one for its log if that is a file, and one for
    /// its request to the model. Readers share 16 more.
    pub fn with_max_open_agents(mut self, agents: usize) -> Self {
        self.limits.open_agents = agents.max(1);
        self
    }

    /// Sets how many commands may be on their way into logs: 4,096 by default, and at least 1.
    pub fn with_max_waiting_commands(mut self, commands: usize) -> Self {
        self.limits.waiting_commands = commands.max(1);
        self
    }

    /// Sets how many inputs may be queued in one session: 100 by default, and at least 1.
    pub fn with_max_queued_inputs(mut self, inputs: usize) -> Self {
        self.limits.queued_inputs = inputs.max(1);
        self
    }

    /// Sets how long a command waits for an agent to come free: 10 seconds by default.
    pub fn with_patience(mut self, patience: Duration) -> Self {
        self.limits.patience = patience;
        self
    }

    /// Starts the host, and takes up the work and the deadlines that its store has.
    ///
    /// # Errors
    ///
    /// [`HostError::Agent`] if the scope has no store, or the store cannot be listed.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub async fn start(self) -> Result<LocalHost, HostError> {
        let driver = Driver::start(self.scope, self.open, self.limits, self.needs_sender).await?;
        let stop_on_drop = Arc::new(driver.stopped.clone().drop_guard());
        Ok(LocalHost { driver, _stop_on_drop: stop_on_drop })
    }
}

impl fmt::Debug for LocalHostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalHostBuilder").field("limits", &self.limits).finish_non_exhaustive()
    }
}
