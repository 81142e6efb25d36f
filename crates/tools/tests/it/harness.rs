//! A scope with the pipeline, some tools, and a session whose open step has calls.

use minidsh_llm_api::{ModelConfig, StopReason, Usage};
use minidsh_session::SessionLog;
use minidsh_tools::ToolPipeline;
use minidsh_tools::context::{Context, Scope};
use minidsh_tools::message::{ToolCall, ToolSpec};
use minidsh_tools::session_api::{
    ApprovalDecision, AssistantMessage, CallState, Event, RequestHeader, Session, SessionContext,
    SessionSpec, State, StepStart, ToolCalled, ToolResult, TurnStart,
};
use minidsh_tools::tools_api::{
    Call, CancellationToken, FnTool, ToolOutput, ToolsContext, Verdict, tool, tool_with,
};
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Any arguments.
pub(crate) type Args = serde_json::Map<String, Value>;

/// A scope with the pipeline and these tools.
pub(crate) fn scope_with(tools: impl IntoIterator<Item = FnTool>) -> Scope {
    let ctx = Scope::new();
    ctx.mount(ToolPipeline::default()).unwrap();
    for tool in tools {
        ctx.add_tool(tool);
    }
    ctx
}

/// Runs one call outside any session.
pub(crate) async fn use_tool(ctx: &Context, name: &str, args: Value) -> ToolOutput {
    ctx.tools().unwrap().call(ctx, &[ToolCall::new("c", name, args)]).await.remove(0)
}

/// Adds a guard that has a person asked about each call of the tool `name`.
pub(crate) fn ask_before(ctx: &Context, name: &'static str) {
    ctx.add_guard(move |call: &Call| {
        if call.name() == name { Verdict::Ask("it moves money".into()) } else { Verdict::Allow }
    });
}

/// Counts the runs of its tools.
#[derive(Clone, Default)]
pub(crate) struct Runs(Arc<AtomicUsize>);

impl Runs {
    /// A tool that answers with its arguments.
    pub(crate) fn tool(&self, name: &str) -> FnTool {
        tool_with(self.clone(), name, "", async |runs, args: Args, _| {
            runs.add();
            Ok(args)
        })
    }

    pub(crate) fn add(&self) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

/// A tool that answers with its arguments.
pub(crate) fn echo(name: &str) -> FnTool {
    Runs::default().tool(name)
}

/// A tool that never returns.
pub(crate) fn hanging(name: &str) -> FnTool {
    tool(name, "", async |()| Ok(std::future::pending::<String>().await))
}

/// A session in which the model has just asked for some calls, which are known by their index.
///
/// The pipeline keeps nothing between two advances, so to advance the step in another scope is to
/// take it up in another process.
pub(crate) struct OpenStep {
    pub(crate) session: Arc<dyn Session>,
    _scope: Scope,
}

impl OpenStep {
    pub(crate) async fn new(calls: &[(&str, Value)]) -> Self {
        Self::offering(None, calls).await
    }

    /// With `tools`, the step has a header that offers them.
    pub(crate) async fn offering(
        tools: Option<Vec<Arc<ToolSpec>>>,
        calls: &[(&str, Value)],
    ) -> Self {
        let scope = Scope::new();
        scope.mount(SessionLog).unwrap();
        let sessions = scope.sessions().unwrap();
        let session = sessions.open(&scope, SessionSpec::default()).await.unwrap();

        session.append(TurnStart::new()).await.unwrap();
        session.append(StepStart::new()).await.unwrap();
        if let Some(tools) = tools {
            session.append(RequestHeader::new(ModelConfig::default(), "", tools)).await.unwrap();
        }

        let reply_with_calls = |state: &State| {
            let reply = AssistantMessage::new("", StopReason::ToolUse, Usage::default());
            let mut batch: Vec<Event> = vec![reply.into()];
            for (name, args) in calls {
                let seq = state.seq() + batch.len() as u64 + 1;
                batch.push(ToolCalled::new(ToolCalled::id_at(seq), *name, args.clone()).into());
            }
            batch
        };
        session.append_with(reply_with_calls).await.unwrap();
        OpenStep { session, _scope: scope }
    }

    pub(crate) async fn advance(&self, ctx: &Context) {
        self.advance_until(ctx, CancellationToken::new()).await;
    }

    pub(crate) async fn advance_until(&self, ctx: &Context, stop: CancellationToken) {
        ctx.tools().unwrap().advance(ctx, &self.session, stop).await.unwrap();
    }

    pub(crate) async fn append(&self, event: impl Into<Event>) {
        self.session.append(event).await.unwrap();
    }

    pub(crate) async fn decide(&self, index: usize, approved: bool, reason: Option<&str>) {
        let decision = ApprovalDecision::new(self.id(index), approved);
        self.append(decision.reason(reason.map(str::to_owned))).await;
    }

    pub(crate) fn call(&self, index: usize) -> Arc<CallState> {
        self.session.state().step().unwrap().calls[index].clone()
    }

    pub(crate) fn id(&self, index: usize) -> String {
        self.call(index).called.id.clone()
    }

    pub(crate) fn result(&self, index: usize) -> Arc<ToolResult> {
        self.call(index).result.clone().expect("the call has a result")
    }

    /// A word for each call: its outcome, or its status if it has no result.
    pub(crate) fn summary(&self) -> String {
        let word = |call: &Arc<CallState>| match &call.result {
            Some(result) => result.outcome.to_string(),
            None => format!("{:?}", call.status()).to_lowercase(),
        };
        let state = self.session.state();
        let words: Vec<String> = state.step().unwrap().calls.iter().map(word).collect();
        words.join(" ")
    }
}
