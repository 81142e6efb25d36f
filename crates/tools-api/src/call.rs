//! A call, as tools, hooks and guards get it.

use crate::wait::WaitedKeys;
use crate::{BoxError, CancellationToken};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_session_api::{Custom, Session, SessionContext, SessionError};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{fmt, sync::Arc};

/// Output of a call that is still running. A live event, never logged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolProgress {
    /// The call's [id](Call::id).
    pub id: String,
    /// The new output.
    pub text: String,
}

/// One call of a tool. It is cheap to clone.
#[derive(Clone)]
pub struct Call {
    ctx: Context,
    id: Arc<str>,
    name: Arc<str>,
    args: Arc<Value>,
    session: Option<Arc<dyn Session>>,
    stop: CancellationToken,
    waited_keys: Arc<WaitedKeys>,
}

impl Call {
    /// A call that belongs to no session.
    pub fn new(ctx: &Context, id: &str, name: &str, args: Value) -> Self {
        Call {
            ctx: ctx.clone(),
            id: id.into(),
            name: name.into(),
            args: args.into(),
            session: None,
            stop: CancellationToken::new(),
            waited_keys: Arc::default(),
        }
    }

    /// The same call with other arguments, for a [`BeforeTool`](crate::BeforeTool) handler.
    #[must_use]
    pub fn with_args(self, args: Value) -> Self {
        Call { args: args.into(), ..self }
    }

    /// The same call as one in the open step of `session`.
    #[must_use]
    pub fn with_session(self, session: Arc<dyn Session>) -> Self {
        Call { session: Some(session), ..self }
    }

    /// The same call, [`cancelled`](Self::cancelled) by `stop`.
    #[must_use]
    pub fn with_stop(self, stop: CancellationToken) -> Self {
        Call { stop, ..self }
    }

    /// The same call for another run of its tool, whose [waits](Self::wait_for) count from the start.
    #[must_use]
    pub fn for_new_run(self) -> Self {
        Call { waited_keys: Arc::default(), ..self }
    }

    pub(crate) fn waited_keys(&self) -> &WaitedKeys {
        &self.waited_keys
    }

    /// The context of the agent that made the call.
    pub fn context(&self) -> &Context {
        &self.ctx
    }

    /// The session that logs the call. None for a call made through [`Tools::call`](crate::Tools::call).
    pub fn session(&self) -> Option<&Arc<dyn Session>> {
        self.session.as_ref()
    }

    /// Who sent the input that this call's turn works on. In a subagent it is the sender of the
    /// parent's turn. It comes from the log, so it is the same after a restart.
    ///
    /// None if the input named no sender, and for a call outside any turn.
    pub fn sender(&self) -> Option<Value> {
        // A call that a tool or a hook makes has no session, but is made for the same turn.
        let session = self.session.clone().or_else(|| self.ctx.session().ok())?;
        session.state().turn()?.sender.as_deref().cloned()
    }

    /// The call's id, which is unique in its session.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments, which are a JSON object.
    pub fn args(&self) -> &Value {
        &self.args
    }

    /// The arguments as a `T`.
    ///
    /// # Errors
    /// If they do not fit `T`. The message names the field, and is fit to show to the model.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, BoxError> {
        serde_path_to_error::deserialize(&*self.args)
            .map_err(|error| format!("invalid arguments: {error}").into())
    }

    /// A key that is the same in every attempt at this call, and different for every other call.
    /// Pass it to a service that deduplicates. Outside a session it is only the call's id.
    pub fn idempotency_key(&self) -> String {
        let Some(session) = &self.session else {
            return self.id.to_string();
        };
        // The session's uid, since its name may be used again in another store.
        match session.state().start() {
            Some(start) => format!("{}-{}", start.uid, self.id),
            None => self.id.to_string(),
        }
    }

    /// Logs a fact of the tool's own as a `custom` record, and syncs it, so that it can be relied on
    /// after a crash. Outside a session this does nothing.
    ///
    /// # Errors
    /// If the session refuses the record, or cannot write or sync it.
    pub async fn note(&self, name: &str, data: Value) -> Result<(), SessionError> {
        let Some(session) = &self.session else {
            return Ok(());
        };
        session.append(Custom::new(name, data)).await?;
        session.sync().await
    }

    /// Shows output to observers as it comes, by emitting a [`ToolProgress`].
    pub fn progress(&self, text: impl Into<String>) {
        self.ctx.emit(&ToolProgress { id: self.id.to_string(), text: text.into() });
    }

    /// Waits until the call is cancelled or times out. The tool then has 300 ms to return what it
    /// has, before its future is dropped.
    pub async fn cancelled(&self) {
        self.stop.cancelled().await;
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("id", &self.id)
            .field("name", &self.name)
            .field("args", &self.args)
            .finish()
    }
}
