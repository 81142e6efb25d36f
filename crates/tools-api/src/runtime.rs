//! How consumers run tools, and the hooks on the way.

use crate::{Call, CallDescription, CancellationToken, Guard, Tool, ToolOutput};
use async_trait::async_trait;
use minidsh_context::{Context, MissingService};
use minidsh_eventbus::Hook;
use minidsh_message::{ToolCall, ToolSpec};
use minidsh_session_api::{Session, SessionError};
use serde_json::Value;
use std::sync::Arc;

/// The service that runs calls through the pipeline.
#[async_trait]
pub trait Tools: Send + Sync + 'static {
    /// The tools that `ctx` sees, in a fixed order.
    fn specs(&self, ctx: &Context) -> Vec<Arc<ToolSpec>>;

    /// Runs calls that no session logs, and returns one output for each, in order. One that needs
    /// an approval is denied unless there is an [`Approver`](crate::Approver).
    async fn call(&self, ctx: &Context, calls: &[ToolCall]) -> Vec<ToolOutput>;

    /// Takes each call of the session's open step as far as it can go, and logs what happens.
    ///
    /// On return no call is [ready](minidsh_session_api::CallStatus::Ready), unless `stop` was
    /// cancelled or a decision has just come in.
    async fn advance(
        &self,
        ctx: &Context,
        session: &Arc<dyn Session>,
        stop: CancellationToken,
    ) -> Result<(), SessionError>;
}

/// The hook before the checks. A handler may rewrite the arguments, or refuse with an `Err`
/// that gives the reason.
///
/// An approved call skips it, and it may run again after a crash.
#[derive(Debug, Clone, Copy)]
pub struct BeforeTool;

impl Hook for BeforeTool {
    type Input = Call;
    type Output = Result<Call, String>;
}

/// The hook around the tool. The call is sealed by now: passing on a changed one is an error, and
/// so is running a `once` call twice.
#[derive(Debug, Clone, Copy)]
pub struct ExecuteTool;

impl Hook for ExecuteTool {
    type Input = Call;
    type Output = ToolOutput;
}

/// The hook on each result, also that of a call that was refused, whose outcome it cannot change.
#[derive(Debug, Clone, Copy)]
pub struct AfterTool;

impl Hook for AfterTool {
    type Input = (Call, ToolOutput);
    type Output = ToolOutput;
}

/// Tools, as methods of [`Context`].
pub trait ToolsContext: AsRef<Context> {
    /// The [`Tools`] in reach.
    fn tools(&self) -> Result<Arc<dyn Tools>, MissingService> {
        self.as_ref().get()
    }

    /// Offers a tool, in place of any other of its name.
    fn add_tool(&self, tool: impl Tool) {
        self.as_ref().add_named::<dyn Tool>(&tool.spec().name, Arc::new(tool));
    }

    /// How the tool called `name` [describes](Tool::describe) a call with these arguments, or the
    /// [guess](CallDescription::guess) if there is no such tool here.
    fn describe_call(&self, name: &str, args: &Value) -> CallDescription {
        match self.as_ref().named::<dyn Tool>(name) {
            Some(tool) => tool.describe(args),
            None => CallDescription::guess(args),
        }
    }

    /// Adds a guard, which no scope below this one can shed.
    fn add_guard(&self, guard: impl Guard) {
        self.as_ref().add::<dyn Guard>(Arc::new(guard));
    }
}

impl ToolsContext for Context {}
