//! A call, as tools, hooks and guards get it.

use crate::{BoxError, CancellationToken, Guard, Intent, Verdict};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_session_api::{Custom, Session, SessionError};
use serde::Deserialize;
use serde_json::Value;
use std::{fmt, sync::Arc};

/// Output of a call that is still running. A live event, never logged.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolProgress {
    /// The call.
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
}

impl Call {
    /// A call that belongs to no session.
    pub fn new(ctx: &Context, id: &str, name: &str, args: Value) -> Self {
        let (session, stop) = Default::default();
        Call {
            ctx: ctx.clone(),
            id: id.into(),
            name: name.into(),
            args: args.into(),
            session,
            stop,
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

    /// The context of the agent that made the call.
    pub fn context(&self) -> &Context {
        &self.ctx
    }

    /// The session that logs the call.
    pub fn session(&self) -> Option<&Arc<dyn Session>> {
        self.session.as_ref()
    }

    /// Unique in its session.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A JSON object.
    pub fn args(&self) -> &Value {
        &self.args
    }

    /// The arguments as a `T`. The error names the field that does not fit.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, BoxError> {
        serde_path_to_error::deserialize(&*self.args)
            .map_err(|e| format!("invalid arguments: {e}").into())
    }

    /// The same in every attempt at this call, and different for every other. Pass it to a service
    /// that deduplicates. Outside a session it is only the call's id.
    pub fn idempotency_key(&self) -> String {
        let uid =
            self.session.as_ref().and_then(|session| Some(session.state().start()?.uid.clone()));
        uid.map_or_else(|| self.id.to_string(), |uid| format!("{uid}-{}", self.id))
    }

    /// Logs a fact of the tool's own, synced, so that it can be relied on after a crash.
    pub async fn note(&self, name: &str, data: Value) -> Result<(), SessionError> {
        let Some(session) = &self.session else { return Ok(()) };
        session.append(Custom::new(name, data)).await?;
        session.sync().await
    }

    /// Shows output to observers as it comes.
    pub fn progress(&self, text: impl Into<String>) {
        self.ctx.emit(&ToolProgress { id: self.id.to_string(), text: text.into() });
    }

    /// Waits until the call is cancelled or times out. The tool then has 300 ms to return what it
    /// has, before its future is dropped.
    pub async fn cancelled(&self) {
        self.stop.cancelled().await;
    }

    /// The strictest verdict of the guards on `intent`. A tool that finds files as it goes, such as
    /// a search, asks this about each.
    pub async fn verdict(&self, intent: &Intent) -> Verdict {
        let (guards, mut strictest) = (self.ctx.all::<dyn Guard>(), Verdict::Allow);
        // A scope that has ended has lost its guards.
        if self.ctx.has_ended() {
            return Verdict::Deny("the agent is closed".into());
        }
        for guard in guards {
            match guard.check(self, intent).await {
                deny @ Verdict::Deny(_) => return deny,
                ask @ Verdict::Ask(_) if strictest == Verdict::Allow => strictest = ask,
                _ => {}
            }
        }
        strictest
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Call { id, name, args, .. } = self;
        f.debug_struct("Call").field("id", id).field("name", name).field("args", args).finish()
    }
}
