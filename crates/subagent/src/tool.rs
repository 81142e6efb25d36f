//! The tool: its settings, and how a call finds or creates its child.

use crate::child;
use crate::kind::Kind;
use crate::limits::{Depth, StartedCalls, changed_config, inherited_config, is_exhausted};
use async_trait::async_trait;
use minidsh_agent_api::Agent;
use minidsh_context::{Context, Scope};
use minidsh_message::{Release, ToolSpec};
use minidsh_session_api::{Effect, Session, SessionConfig, SessionId, SessionSpec, SubagentLink};
use minidsh_tools_api::{
    Alias, BoxError, Call, CallDescription, CallKind, ExecutionMode, Footprint, Intent, Tool,
    ToolOutput, translate_names,
};
use serde_json::{Value, json};
use std::fmt;
use std::sync::Arc;

const DEFAULT_MAX_DEPTH: usize = 2;
const DEFAULT_MAX_PER_TURN: usize = 32;

const ALIASES: [Alias; 2] = [Alias::remark("description"), Alias::new("subagent_type", "agent")];

/// What models call a subagent of no special kind.
const PLAIN_KINDS: [&str; 2] = ["", "general-purpose"];

type Setup = dyn Fn(&Context) + Send + Sync;
type Settings = dyn Fn(&mut SessionConfig) + Send + Sync;

/// The tool that hands a prompt to a subagent, and returns its answer.
///
/// The [default](Self::default) is named `task`. Unless [limits](Self::with_limits) say otherwise,
/// children may have children but those may not, and one turn may start 32.
///
/// Parent and child share a model, so in this script their replies take turns:
///
/// ```
/// use minidsh::prelude::*;
/// use minidsh_subagent::SubagentTool;
/// use minidsh_testkit::{ScriptedModel, call, json, say, transcript};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
/// let model = ScriptedModel::new([
///     call("task", json!({"prompt": "Find the capital of Peru."})), // the parent
///     say("Lima"),                                                  // the child
///     say("Go to Lima."),                                           // the parent
/// ]);
/// let agent = Agent::builder().model(model).tool(SubagentTool::default()).build().await?;
/// agent.run("Plan my trip.").await?;
///
/// assert!(transcript(agent.session()).ends_with("tool: Lima\nassistant: Go to Lima.\n"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct SubagentTool {
    spec: Arc<ToolSpec>,
    setup: Arc<Setup>,
    settings: Arc<Settings>,
    mode: ExecutionMode,
    has_kinds: bool,
    max_depth: usize,
    max_per_turn: usize,
    /// Set if the name and the description are minidsh's, and not the user's.
    built_in_since: Option<Release>,
}

impl SubagentTool {
    /// A tool of this name and description, whose one argument is `prompt`.
    pub fn new(name: &str, description: &str) -> Self {
        let parameters = json!({
            "type": "object",
            "properties": {"prompt": {"type": "string"}},
            "required": ["prompt"],
        });
        SubagentTool {
            spec: Arc::new(ToolSpec::new(name, description, parameters)),
            setup: Arc::new(|_| {}),
            settings: Arc::new(|_| {}),
            mode: ExecutionMode::Exclusive,
            has_kinds: false,
            max_depth: DEFAULT_MAX_DEPTH,
            max_per_turn: DEFAULT_MAX_PER_TURN,
            built_in_since: None,
        }
    }

    /// Has `setup` prepare each child's scope, as by adding a prompt section or hiding a tool.
    ///
    /// It runs each time that a child is opened, so again after an approval or a crash.
    #[must_use]
    pub fn with_setup(self, setup: impl Fn(&Context) + Send + Sync + 'static) -> Self {
        SubagentTool { setup: Arc::new(setup), ..self }
    }

    /// Has `change` give each child settings of its own, such as limits or another model.
    ///
    /// It is given the parent's settings, with the tokens and money that the parent's turn has left
    /// as the limits, and no time limit. It can lower those two, and cannot raise them. A child that
    /// reaches a limit stops, and the parent's model is told so and goes on.
    ///
    /// With another model, set its `context_window` and `prices` too. Guards that read the settings'
    /// `policy` go by the child's. `change` runs each time that a child is opened.
    ///
    /// ```
    /// use minidsh_subagent::SubagentTool;
    ///
    /// let scout = SubagentTool::new("scout", "Takes a quick look").with_settings(|config| {
    ///     config.limits.steps = 10;
    ///     config.limits.tokens = Some(50_000);
    /// });
    /// ```
    #[must_use]
    pub fn with_settings(
        self,
        change: impl Fn(&mut SessionConfig) + Send + Sync + 'static,
    ) -> Self {
        SubagentTool { settings: Arc::new(change), ..self }
    }

    /// Adds the argument `agent`, which names one of the mounted [`Kinds`](crate::Kinds).
    #[must_use]
    pub fn with_kinds(self) -> Self {
        let mut spec = ToolSpec::clone(&self.spec);
        spec.parameters["properties"]["agent"] =
            json!({"type": "string", "description": "Its kind"});
        SubagentTool { spec: Arc::new(spec), has_kinds: true, ..self }
    }

    /// Lets the children of one reply run side by side.
    ///
    /// Nothing then keeps one child's calls from conflicting with another's, and each child may
    /// spend all that the parent has left.
    #[must_use]
    pub fn in_parallel(self) -> Self {
        SubagentTool { mode: ExecutionMode::Parallel, ..self }
    }

    /// Sets how many levels of children there may be, and how many children one turn may start.
    ///
    /// A child on the last level is not offered this tool. A call beyond either limit gets an error
    /// that tells the model to do the task itself. What each child may spend is set by
    /// [`with_settings`](Self::with_settings).
    #[must_use]
    pub fn with_limits(self, max_depth: usize, max_per_turn: usize) -> Self {
        SubagentTool { max_depth, max_per_turn, ..self }
    }

    fn kind_name<'a>(&self, args: &'a Value) -> Option<&'a str> {
        let name = args["agent"].as_str().or(args["subagent_type"].as_str());
        name.filter(|name| self.has_kinds && !PLAIN_KINDS.contains(name))
    }

    fn kind_of(&self, call: &Call) -> Result<Option<Kind>, String> {
        self.kind_name(call.args()).map(|name| Kind::find(call.context(), name)).transpose()
    }

    fn child_config(
        &self,
        call: &Call,
        inherited: &SessionConfig,
    ) -> Result<SessionConfig, String> {
        let kind = self.kind_of(call)?;
        let for_every_child = self.settings.clone();
        Ok(changed_config(inherited, &move |config: &mut SessionConfig| {
            for_every_child(config);
            if let Some(kind) = &kind {
                kind.change(config);
            }
        }))
    }

    /// Creates the child of `call`, if the limits allow one.
    async fn start_child(&self, call: &Call, parent: &Arc<dyn Session>) -> Result<Agent, BoxError> {
        let siblings = parent.project(StartedCalls::count).await?;
        if child_depth(call) > self.max_depth || siblings >= self.max_per_turn {
            return Err("The limit on subagents is reached; do this task yourself.".into());
        }
        let inherited = inherited_config(&parent.state());
        if is_exhausted(&inherited) {
            return Err("Not run: this turn has nothing left to spend.".into());
        }
        let config = self.child_config(call, &inherited)?;

        let child = self.open_child(call, parent).await?;
        child.configure(|settings| *settings = config).await?;

        // Synced first, so that a child that is linked and has no log can only have been lost.
        child.session().sync().await?;
        let link = SubagentLink::new(call.id(), child.session().id().as_str());
        call.note(SubagentLink::NAME, link.data()).await?;
        Ok(child)
    }

    /// Opens the child that an earlier attempt at `call` started. The limits are not checked again.
    async fn reopen_child(
        &self,
        call: &Call,
        parent: &Arc<dyn Session>,
    ) -> Result<Agent, BoxError> {
        let config = self.child_config(call, &inherited_config(&parent.state()))?;
        let child = self.open_child(call, parent).await?;

        // A log that holds only its first record was created just now. Running the child from the
        // start could repeat what it had done.
        if child.session().state().seq() == 1 {
            let why = "Its outcome is unknown: the subagent had started, and its log is missing.";
            return Err(why.into());
        }
        child.configure(|settings| *settings = config).await?;
        Ok(child)
    }

    async fn open_child(&self, call: &Call, parent: &Arc<dyn Session>) -> Result<Agent, BoxError> {
        // The id is made from the call, so that a second attempt finds the first one's log.
        let id: SessionId = call.idempotency_key().parse()?;
        let mut spec = SessionSpec::from(id);
        spec.parent = Some(parent.id().clone());
        spec.workspace = parent.state().start().and_then(|start| start.workspace.clone());
        let scope = self.child_scope(call);
        if let Some(kind) = self.kind_of(call)? {
            kind.set_up(&scope);
        }
        Ok(Agent::open(scope, spec).await?)
    }

    fn child_scope(&self, call: &Call) -> Scope {
        let depth = child_depth(call);
        let scope = call.context().child();
        scope.provide(Arc::new(Depth(depth)));
        if depth >= self.max_depth {
            scope.mask::<dyn Tool>(call.name());
        }
        (self.setup)(&scope);
        scope
    }
}

fn child_depth(call: &Call) -> usize {
    Depth::of(call.context()) + 1
}

impl Default for SubagentTool {
    fn default() -> Self {
        let description = "Hands a self-contained task to a subagent with your tools, and returns its answer. \
            It sees nothing of this conversation.";
        SubagentTool { built_in_since: Some(Release::FIRST), ..Self::new("task", description) }
    }
}

impl fmt::Debug for SubagentTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SubagentTool")
            .field("name", &self.spec.name)
            .field("mode", &self.mode)
            .field("max_depth", &self.max_depth)
            .field("max_per_turn", &self.max_per_turn)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Tool for SubagentTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        // A tool of the user's own making takes what it always took.
        if self.built_in_since.is_none() {
            return Ok(None);
        }
        translate_names(args, &self.spec, &ALIASES)
    }

    fn execution_mode(&self) -> ExecutionMode {
        self.mode
    }

    /// The footprint then keeps apart all but those that only read.
    fn execution_mode_of(&self, args: &Value) -> ExecutionMode {
        if self.kind_name(args).is_some() { ExecutionMode::Parallel } else { self.mode }
    }

    async fn footprint(&self, call: &Call) -> Footprint {
        // The empty path holds every other.
        match self.kind_of(call) {
            _ if self.mode == ExecutionMode::Parallel => Footprint::new(),
            Ok(Some(kind)) if kind.only_reads() => Footprint::new().reads(""),
            _ => Footprint::new().writes(""),
        }
    }

    fn effect(&self) -> Effect {
        // The child's log holds its progress, so calling again goes on and repeats nothing.
        Effect::Resumable
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Delegate)
    }

    fn built_in_since(&self) -> Option<Release> {
        self.built_in_since
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args)
            .with_kind(CallKind::Delegate)
            .with_subject(args["prompt"].as_str())
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let parent = call.session().ok_or("A subagent needs a parent with a session.")?;
        let prompt = call.args()["prompt"].as_str().ok_or("`prompt` must be a string.")?;

        let has_started = parent.project(|calls: &StartedCalls| calls.contains(call.id())).await?;
        let child = if has_started {
            self.reopen_child(&call, parent).await?
        } else {
            self.start_child(&call, parent).await?
        };

        let mut output = child::run(&child, parent, &call, prompt).await;
        // Unless it is told the cost, the parent counts the child's tokens at its own prices.
        let state = child.session().state();
        let prices = state.config().prices;
        if prices.is_some() && prices != parent.state().config().prices {
            output = output.with_meta(SubagentLink::COST_KEY, state.spent().cost);
        }
        // Closed even if it only waits, since the next attempt must be able to open its log.
        child.close().await;
        Ok(output)
    }
}
