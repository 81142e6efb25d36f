//! How consumers offer tools and run them.

use crate::{Call, CallDescription, CancellationToken, Guard, Tool, ToolOutput};
use async_trait::async_trait;
use minidsh_context::{Context, MissingService};
use minidsh_message::{ToolCall, ToolSpec};
use minidsh_session_api::{Session, SessionError};
use serde_json::Value;
use std::sync::Arc;

/// The service that runs calls through the pipeline. The agent loop knows tools only through it.
///
/// An implementation gives every call exactly one result, whatever goes wrong with it. In a
/// session it logs a call's start before the tool runs, and never starts a `Once` call twice.
/// That is much to get right, so an implementation usually wraps the one in `minidsh-tools`:
///
/// ```
/// use minidsh_tools_api::context::{Context, Scope};
/// use minidsh_tools_api::message::{ToolCall, ToolSpec};
/// use minidsh_tools_api::session_api::{Session, SessionError};
/// use minidsh_tools_api::{CancellationToken, ToolOutput, Tools, ToolsContext, async_trait};
/// use std::sync::Arc;
///
/// /// Offers the tools in order of name.
/// struct Sorted<T>(T);
///
/// #[async_trait]
/// impl<T: Tools> Tools for Sorted<T> {
///     fn specs(&self, ctx: &Context) -> Vec<Arc<ToolSpec>> {
///         let mut specs = self.0.specs(ctx);
///         specs.sort_by(|a, b| a.name.cmp(&b.name));
///         specs
///     }
///
///     async fn call(&self, ctx: &Context, calls: &[ToolCall]) -> Vec<ToolOutput> {
///         self.0.call(ctx, calls).await
///     }
///
///     async fn advance(
///         &self,
///         ctx: &Context,
///         session: &Arc<dyn Session>,
///         stop: CancellationToken,
///     ) -> Result<(), SessionError> {
///         self.0.advance(ctx, session, stop).await
///     }
/// }
///
/// let ctx = Scope::new();
/// ctx.provide::<dyn Tools>(Arc::new(Sorted(minidsh_tools::ToolPipeline::default())));
/// assert!(ctx.tools().is_ok());
/// ```
#[async_trait]
pub trait Tools: Send + Sync + 'static {
    /// The tools that `ctx` sees, in a fixed order, so that a provider's prompt cache hits.
    fn specs(&self, ctx: &Context) -> Vec<Arc<ToolSpec>>;

    /// Runs calls that no session logs, and returns one output for each, in order. One that needs
    /// an approval is denied unless there is an [`Approver`](crate::Approver).
    async fn call(&self, ctx: &Context, calls: &[ToolCall]) -> Vec<ToolOutput>;

    /// Takes each call of the session's open step as far as it can go, and logs what happens.
    ///
    /// On return no call is [ready](minidsh_session_api::CallStatus::Ready), unless `stop` was
    /// cancelled or a decision has just come in.
    ///
    /// # Errors
    /// If the log cannot be written. A call that fails is no error: it gets a result that says so.
    async fn advance(
        &self,
        ctx: &Context,
        session: &Arc<dyn Session>,
        stop: CancellationToken,
    ) -> Result<(), SessionError>;

    /// Checks a person's answer against the `schema` of its question, before it is logged. An
    /// implementation that wraps another should pass this on: the default accepts anything.
    ///
    /// # Errors
    /// What is wrong with the answer, in words for that person.
    fn check_answer(&self, schema: &Value, answer: &Value) -> Result<(), String> {
        let _ = (schema, answer);
        Ok(())
    }

    /// Checks a call whose arguments a person has edited, before the edit is logged, so that they
    /// can correct it. The default accepts anything. [`advance`](Self::advance) checks again.
    ///
    /// # Errors
    /// What the schema, a hook or a guard has against it, in words for that person.
    async fn check_edit(&self, call: Call) -> Result<(), String> {
        let _ = call;
        Ok(())
    }
}

/// Tools, as methods of [`Context`].
pub trait ToolsContext: AsRef<Context> {
    /// The [`Tools`] in reach.
    ///
    /// # Errors
    /// If none is provided in this scope or above it.
    fn tools(&self) -> Result<Arc<dyn Tools>, MissingService> {
        self.as_ref().get()
    }

    /// Offers a tool, in place of any other of its name.
    fn add_tool(&self, tool: impl Tool) {
        let spec = tool.spec();
        self.as_ref().add_named::<dyn Tool>(&spec.name, Arc::new(tool));
    }

    /// How the tool called `name` [describes](Tool::describe) a call with these arguments. If
    /// there is no such tool here, this gives that method's default.
    fn describe_call(&self, name: &str, args: &Value) -> CallDescription {
        match self.as_ref().named::<dyn Tool>(name) {
            // The log has the arguments as the model wrote them.
            Some(tool) => match tool.translate_args(args) {
                Ok(Some(translated)) => tool.describe(&translated),
                _ => tool.describe(args),
            },
            None => CallDescription::by_usual_name(name, args),
        }
    }

    /// Adds a guard, which no scope below this one can shed.
    fn add_guard(&self, guard: impl Guard) {
        self.as_ref().add::<dyn Guard>(Arc::new(guard));
    }
}

impl ToolsContext for Context {}
