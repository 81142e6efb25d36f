//! Putting an agent together.

use crate::Agent;
use crate::agent_api::{AgentError, AgentLoop};
use crate::context::{Context, Plugin, Scope};
use crate::eventbus::{EventBus, Hook, Next};
use crate::llm_api::{AsAdapter, Llm, LlmAdapter, LlmContext, Model};
use crate::prompt_api::{Prompt, PromptContext, Section};
use crate::session_api::{SessionConfig, SessionSpec, Sessions};
use crate::tools_api::{Call, Guard, Scheduler, Tool, Tools, ToolsContext, Verdict};
use std::pin::Pin;
use std::sync::Arc;

type Change = Box<dyn FnOnce(&mut SessionConfig) + Send + Sync>;
type OpenStep = Box<dyn FnOnce(Agent) -> OpenWork + Send + Sync>;
type OpenWork = Pin<Box<dyn Future<Output = Result<(), AgentError>> + Send>>;

/// Marks a scope in which the default plugins are mounted, or are not wanted.
struct Defaults;

/// Puts an agent together. Each method registers in the agent's scope; an error waits for the end.
///
/// Where nothing else is given, an agent keeps its log in memory, retries failed requests, compacts
/// its conversation and notices repeated calls. Any tool may run unless a guard says otherwise.
#[must_use = "a builder does nothing until it is built"]
pub struct Builder {
    scope: Scope,
    spec: SessionSpec,
    changes: Vec<Change>,
    open_steps: Vec<OpenStep>,
    error: Option<AgentError>,
}

impl Builder {
    pub(crate) fn new(scope: Scope) -> Self {
        Builder {
            scope,
            spec: SessionSpec::default(),
            changes: Vec::new(),
            open_steps: Vec::new(),
            error: None,
        }
    }

    /// The agent's context, for anything that has no method here.
    pub fn context(&self) -> &Context {
        &self.scope
    }

    /// Uses a [`Model`], such as a scripted one or your own.
    pub fn model(self, model: impl Model) -> Self {
        self.adapter("custom", "model", AsAdapter::new(model))
    }

    /// Asks `adapter`, under the name `provider`, for the model `model`.
    pub fn adapter(self, provider: &str, model: &str, adapter: impl LlmAdapter) -> Self {
        self.scope.add_adapter(provider, adapter);
        self.choose(provider, model)
    }

    /// Uses a service by name, at its usual address and with the key from its usual variable:
    /// `anthropic`, `openai`, `openai-responses`, a preset such as `ollama`, or an adapter that the
    /// context has already.
    pub fn provider(self, provider: &str, model: &str) -> Self {
        let known = || self.scope.named::<dyn LlmAdapter>(provider).is_some();
        #[cfg(any(feature = "llm-anthropic", feature = "llm-openai"))]
        if !known()
            && let Some(adapter) = crate::providers::usual_adapter(provider)
        {
            self.scope.add_named(provider, adapter);
        }
        if known() {
            return self.choose(provider, model);
        }
        let why = format!(
            "there is no provider {provider:?}; check its name and minidsh's features, or use `adapter`"
        );
        self.fail(AgentError::Plugin(why.into()))
    }

    /// Sets the main section of the system prompt.
    pub fn system(self, text: impl Into<String>) -> Self {
        self.scope.add_section("system", Section::new(text));
        self
    }

    /// Offers a tool, in place of any earlier one of its name.
    pub fn tool(self, tool: impl Tool) -> Self {
        let spec = tool.spec();
        if spec.parameters.get("type").is_some_and(|kind| kind != "object") {
            let why = format!(
                "the arguments of the tool {:?} must be an object: use a struct with named fields",
                spec.name
            );
            return self.fail(AgentError::Plugin(why.into()));
        }
        self.scope.add_tool(tool);
        self
    }

    /// Adds a guard, which may deny a call or ask for its approval.
    pub fn guard(self, guard: impl Guard) -> Self {
        self.scope.add_guard(guard);
        self
    }

    /// Makes every call of the tool `name` wait for an approval.
    pub fn ask_before(self, name: &str) -> Self {
        let name = name.to_owned();
        // Checked at the end, since a misspelt name would let the real tool run unasked.
        self.scope.add(Arc::new(Guarded(name.clone())));
        self.guard(move |call: &Call| match call.name() == name {
            true => Verdict::Ask(format!("{name} needs an approval")),
            false => Verdict::Allow,
        })
    }

    /// Wraps a hook, such as [`ExecuteTool`](crate::tools_api::ExecuteTool).
    pub fn around<H: Hook, F>(
        self,
        hook: H,
        handler: impl Fn(H::Input, Next<H>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = H::Output> + Send + 'static,
    {
        self.scope.around(hook, handler);
        self
    }

    /// Mounts a plugin. Stores, file systems and schedulers are plugins too.
    pub fn plugin(self, plugin: impl Plugin) -> Self {
        match self.scope.mount(plugin) {
            Ok(_) => self,
            Err(missing) => self.fail(missing.into()),
        }
    }

    /// Keeps logs as files in `folder`, so that they outlive the process.
    #[cfg(feature = "session-jsonl")]
    pub fn jsonl(self, folder: impl Into<std::path::PathBuf>) -> Self {
        self.plugin(crate::session_jsonl::JsonlStore::new(folder))
    }

    /// Goes on with the session `id`, or creates it. Otherwise there is a new one with a random id.
    pub fn session(mut self, id: &str) -> Self {
        match id.parse() {
            Ok(id) => self.spec.id = Some(id),
            Err(invalid) => return self.fail(AgentError::Session(invalid)),
        }
        self
    }

    /// Records in a new session the folder that it works in.
    pub fn workspace(mut self, folder: impl Into<String>) -> Self {
        self.spec.workspace = Some(folder.into());
        self
    }

    /// Changes the session's settings: the model's, the window, limits and prices.
    pub fn configure(
        mut self,
        change: impl FnOnce(&mut SessionConfig) + Send + Sync + 'static,
    ) -> Self {
        self.changes.push(Box::new(change));
        self
    }

    /// Leaves `step` for [`build`](Self::build) to run once the session is open, for parts that
    /// depend on what the session has logged.
    ///
    /// Steps run in the order given, and before the changes of [`configure`](Self::configure). The
    /// first that fails ends the build with its error. A builder that has a step cannot become a
    /// scope without a session, since the step's parts would be missing from it.
    pub fn on_open<F>(mut self, step: impl FnOnce(Agent) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), AgentError>> + Send + 'static,
    {
        self.open_steps.push(Box::new(|agent| Box::pin(step(agent))));
        self
    }

    /// Leaves out retries, compaction and the watch for repeats, so that you can mount your own.
    pub fn without_defaults(self) -> Self {
        self.scope.provide(Arc::new(Defaults));
        self
    }

    /// Opens the session. Nothing runs yet.
    pub async fn build(mut self) -> Result<Agent, AgentError> {
        let (spec, changes) = (std::mem::take(&mut self.spec), std::mem::take(&mut self.changes));
        let open_steps = std::mem::take(&mut self.open_steps);
        let agent = Agent::from(crate::agent_api::Agent::open(self.into_scope()?, spec).await?);
        for step in open_steps {
            step(agent.clone()).await?;
        }
        agent.configure(|config| changes.into_iter().for_each(|change| change(config))).await?;
        Ok(agent)
    }

    /// Replays the log at `path` against this agent's prompt, tools and plugins. No model is called
    /// and no tool runs. The error shows the first difference.
    #[cfg(feature = "replay")]
    pub async fn replay(
        self,
        path: impl AsRef<std::path::Path>,
    ) -> Result<crate::replay::Replayed, crate::replay::ReplayError> {
        let scope = self.into_scope()?;
        crate::replay::Recording::from_file(path).await?.replay(&scope).await
    }

    /// The scope with all its parts but no session, for many agents to share through
    /// [`Agent::builder_in`]. Settings belong to a session, so each of them names its own model.
    pub fn into_scope(self) -> Result<Scope, AgentError> {
        let Builder { scope, error, open_steps, .. } = self;
        error.map_or(Ok(()), Err)?;
        if !open_steps.is_empty() {
            let why = "this builder has an `on_open` step, which needs a session; use `build`";
            return Err(AgentError::Plugin(why.into()));
        }
        if let Some(guarded) =
            scope.all::<Guarded>().iter().find(|name| scope.named::<dyn Tool>(&name.0).is_none())
        {
            return Err(AgentError::Plugin(
                format!("`ask_before` names {:?}, and there is no such tool", guarded.0).into(),
            ));
        }
        unless_provided::<dyn Sessions>(&scope, crate::session::SessionLog);
        unless_provided::<dyn Llm>(&scope, crate::llm::LlmRouter);
        unless_provided::<dyn Prompt>(&scope, crate::prompt::SectionPrompt);
        unless_provided::<dyn Tools>(&scope, crate::tools::ToolPipeline::default());
        unless_provided::<dyn Scheduler>(&scope, crate::scheduler::ParallelScheduler::default());
        unless_provided::<dyn AgentLoop>(&scope, crate::agent_loop::LogLoop);
        unless_provided::<Defaults>(&scope, |ctx: &Context| {
            ctx.provide(Arc::new(Defaults));
            crate::llm::Retry::default().mount(ctx);
            #[cfg(feature = "compaction")]
            crate::compaction::Compaction::default().mount(ctx);
            #[cfg(feature = "repeats")]
            crate::repeats::RepeatWatch::default().mount(ctx);
        });
        Ok(scope)
    }

    /// Like [`into_scope`](Self::into_scope), and also the settings that a new session would have.
    pub fn into_parts(mut self) -> Result<(Scope, SessionConfig), AgentError> {
        let mut config = SessionConfig::new();
        self.changes.drain(..).for_each(|change| change(&mut config));
        Ok((self.into_scope()?, config))
    }

    fn choose(self, provider: &str, model: &str) -> Self {
        let names = (provider.to_owned(), model.to_owned());
        self.configure(|config| (config.model.provider, config.model.name) = names)
    }

    fn fail(mut self, error: AgentError) -> Self {
        self.error.get_or_insert(error);
        self
    }
}

/// A tool that `ask_before` names.
struct Guarded(String);

fn unless_provided<T: ?Sized + 'static>(ctx: &Context, plugin: impl Plugin) {
    if ctx.get::<T>().is_err() {
        plugin.mount(ctx);
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("session", &self.spec.id).finish_non_exhaustive()
    }
}
