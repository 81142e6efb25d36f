//! The `task` tool: it hands a prompt to a child agent, in a child scope with a session of its own.
//!
//! The child has at most its parent's tools, and all of its guards. What it spends counts against
//! the parent's limits. An approval that it needs suspends the parent, and after a crash it goes on
//! from its log.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_subagent::SubagentTool;
//! use minidsh_tools_api::{Tool, ToolsContext};
//!
//! let ctx = Scope::new();
//! ctx.add_tool(SubagentTool::default());
//!
//! // An agent as a tool: the child's scope can be given its own prompt, tools and limits.
//! let reviewer = SubagentTool::new("review", "Reviews a change without touching it");
//! ctx.add_tool(reviewer.with_setup(|child| child.mask::<dyn Tool>("write_file")));
//! ```

use async_trait::async_trait;
use minidsh_agent_api::{Agent, AgentError, Input, Outcome};
use minidsh_context::Context;
use minidsh_message::ToolSpec;
use minidsh_session_api::*;
use minidsh_tools_api::{BoxError, Call, ExecutionMode, Intent, Tool, ToolOutput};
use serde_json::json;
use std::collections::HashSet;
use std::{pin::pin, sync::Arc};

/// The `custom` record that names a call's child: `{"call": …, "session": …}`.
const STARTED: &str = "subagent/start";

type Setup = dyn Fn(&Context) + Send + Sync;

/// How many agents are above this one.
struct Depth(usize);

/// The tool. By default it is `task`, children may have children, and a turn may start 32.
#[derive(Clone)]
pub struct SubagentTool {
    spec: Arc<ToolSpec>,
    setup: Arc<Setup>,
    mode: ExecutionMode,
    max_depth: usize,
    max_per_turn: usize,
}

impl SubagentTool {
    /// A tool of this name, whose one argument is `prompt`.
    pub fn new(name: &str, description: &str) -> Self {
        let parameters = json!({"type": "object", "properties": {"prompt": {"type": "string"}}, "required": ["prompt"]});
        let spec = Arc::new(ToolSpec::new(name, description, parameters));
        SubagentTool {
            spec,
            setup: Arc::new(|_| {}),
            mode: ExecutionMode::Exclusive,
            max_depth: 2,
            max_per_turn: 32,
        }
    }

    /// Prepares each child's scope, each time that the child is opened.
    #[must_use]
    pub fn with_setup(self, setup: impl Fn(&Context) + Send + Sync + 'static) -> Self {
        SubagentTool { setup: Arc::new(setup), ..self }
    }

    /// Lets children run side by side. Nothing then keeps their calls from conflicting, and each
    /// may spend all that the parent has left.
    #[must_use]
    pub fn in_parallel(self) -> Self {
        SubagentTool { mode: ExecutionMode::Parallel, ..self }
    }

    /// Sets how many levels of children there may be, and how many children one turn may start.
    #[must_use]
    pub fn with_limits(self, max_depth: usize, max_per_turn: usize) -> Self {
        SubagentTool { max_depth, max_per_turn, ..self }
    }

    async fn open(&self, call: &Call, parent: &Arc<dyn Session>) -> Result<Agent, BoxError> {
        let depth = call.context().get::<Depth>().map_or(0, |depth| depth.0) + 1;
        // Made from the call, so that a second attempt finds the first one's log.
        let id: SessionId = call.idempotency_key().parse()?;
        let (known, count) = parent
            .project(|started: &Started| (started.0.contains(call.id()), started.0.len()))
            .await?;
        let state = parent.state();
        let settings = inherited(&state);
        if !known && (depth > self.max_depth || count >= self.max_per_turn) {
            return Err("The limit on subagents is reached; do this task yourself.".into());
        }
        if !known && (settings.limits.tokens == Some(0) || settings.limits.cost == Some(0.0)) {
            return Err("Not run: this turn has nothing left to spend.".into());
        }
        let scope = call.context().child();
        scope.provide(Arc::new(Depth(depth)));
        if depth >= self.max_depth {
            scope.mask::<dyn Tool>(call.name());
        }
        (self.setup)(&scope);
        let mut spec = SessionSpec::from(id);
        (spec.parent, spec.workspace) =
            (Some(parent.id().clone()), state.start().and_then(|s| s.workspace.clone()));
        let child = Agent::open(scope, spec).await?;
        if known && child.session().state().seq() == 1 {
            return Err(
                "Its outcome is unknown: the subagent had started, and its log is missing.".into(),
            );
        }
        child.configure(|config| *config = settings).await?;
        if !known {
            // Synced first, so that a child that is noted and has no log can only have been lost.
            child.session().sync().await?;
            call.note(
                STARTED,
                json!({"call": call.id(), "session": child.session().id().as_str()}),
            )
            .await?;
        }
        Ok(child)
    }
}

impl Default for SubagentTool {
    fn default() -> Self {
        let description = "Hands a self-contained task to a subagent with your tools, and returns its answer. \
            It sees nothing of this conversation.";
        Self::new("task", description)
    }
}

#[async_trait]
impl Tool for SubagentTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn execution_mode(&self) -> ExecutionMode {
        self.mode
    }

    fn effect(&self) -> Effect {
        Effect::Resumable
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let parent = call.session().ok_or("A subagent needs a parent with a session.")?;
        let prompt = call.args()["prompt"].as_str().ok_or("`prompt` must be a string.")?;
        let child = self.open(&call, parent).await?;
        let outcome = drive(&child, &call, prompt).await;
        let mut output = match outcome {
            Ok(Outcome::Done(answer)) => ToolOutput::ok(answer),
            Ok(Outcome::Suspended(asks)) if asks.is_empty() => {
                ToolOutput::suspended(Wait::External("a subagent's tool".into()))
            }
            Ok(Outcome::Suspended(mut asks)) => {
                asks.iter_mut().for_each(|ask| ask.id = format!("{}/{}", call.id(), ask.id));
                ToolOutput::suspended(Wait::Approvals(asks))
            }
            Ok(unfinished) => ToolOutput::error(format!(
                "The subagent {unfinished}. It last said: {}",
                unfinished.text()
            )),
            Err(error) => ToolOutput::error(format!("The subagent failed: {error}")),
        };
        output.usage = child.session().state().spent().usage;
        let output = output.with_meta("session", child.session().id().as_str());
        child.close().await;
        Ok(output)
    }
}

/// Gives the child its prompt and the decisions that the parent's log holds for it, and runs it.
async fn drive(child: &Agent, call: &Call, prompt: &str) -> Result<Outcome, AgentError> {
    child.follow_up(Input::new(prompt).with_id("task")).await?;
    let parent = call.session().map(|parent| parent.state()).unwrap_or_default();
    for decision in
        parent.step().and_then(|step| step.call(call.id())).iter().flat_map(|own| &own.decisions)
    {
        let inner = decision.id.split_once('/').map(|(_, inner)| inner);
        if let Some(ask) = child.waiting().into_iter().find(|ask| Some(ask.id.as_str()) == inner) {
            child
                .decide(
                    ApprovalDecision::new(ask.id, decision.approved)
                        .reason(decision.reason.clone()),
                )
                .await?;
        }
    }
    let open = child.session().state().turn().is_some();
    let mut running =
        pin!(async { if open { child.resume().await } else { child.advance().await } });
    let cancel = async {
        call.cancelled().await;
        child.cancel().await?;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        outcome = &mut running => outcome,
        failed = cancel => failed,
    }
}

/// The parent's settings, with what is left of its limits. Its time limit reaches the child as a cancel.
fn inherited(parent: &State) -> SessionConfig {
    let (mut config, spent) =
        (parent.config().clone(), parent.turn().map(|turn| turn.spent).unwrap_or_default());
    config.limits.tokens =
        config.limits.tokens.map(|most| most.saturating_sub(spent.usage.total()));
    config.limits.cost = config.limits.cost.map(|most| (most - spent.cost).max(0.0));
    config.limits.time_ms = None;
    config
}

/// The calls of the current turn that have started a child.
#[derive(Default)]
struct Started(HashSet<String>);

impl Projection for Started {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::TurnStart(_) => self.0.clear(),
            Event::Custom(fact) if fact.name == STARTED => {
                self.0.extend(fact.data["call"].as_str().map(String::from))
            }
            _ => {}
        }
    }
}
