//! Putting an agent together.

use crate::agent_api::{self, AgentError, ReplyCheck, SharedSettings};
use crate::context::{Context, Plugin, Scope};
use crate::eventbus::{EventBus, Hook, Next};
use crate::llm_api::{AsAdapter, LlmAdapter, LlmContext, Model};
use crate::prompt_api::{PromptContext, Section};
use crate::session_api::{SessionConfig, SessionSpec};
use crate::tools_api::{Call, Guard, Tool, ToolsContext, Verdict};
use crate::{Agent, BoxError, defaults};
use std::pin::Pin;
use std::sync::Arc;
use std::{fmt, mem};

type Change = Box<dyn FnOnce(&mut SessionConfig) + Send + Sync>;
type OpenStep = Box<dyn FnOnce(Agent) -> OpenWork + Send + Sync>;
type OpenWork = Pin<Box<dyn Future<Output = Result<(), AgentError>> + Send>>;

/// What the log calls a model that was given to [`Builder::model`].
const CUSTOM_PROVIDER: &str = "custom";
const CUSTOM_MODEL: &str = "model";

/// A tool's name that was given to [`Builder::ask_before`].
struct AskedBefore(String);

/// Puts an agent together. Begin with [`Agent::builder`], and end with [`build`](Self::build).
///
/// Most methods register a part in the agent's scope. None of them fails on the spot: the first
/// mistake, such as an unknown provider, is kept and returned by `build`.
///
/// Unless you give it other parts, an agent keeps its log in memory, runs calls in parallel where
/// their tools allow it, and retries failed requests. With the features `compaction` and `repeats`,
/// it also compacts its conversation and notices repeated calls. Any tool may run unless a guard
/// says otherwise.
///
/// ```
/// use minidsh::llm::EchoModel;
/// use minidsh::prelude::*;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), BoxError> {
/// let agent = Agent::builder()
///     .model(EchoModel::new())
///     .system("Be brief.")
///     .configure(|config| config.limits.steps = 10)
///     .build()
///     .await?;
/// assert_eq!(agent.run("Hello").await?.text(), "echo: Hello");
/// # Ok(()) }
/// ```
#[must_use = "a builder does nothing until it is built"]
pub struct Builder {
    scope: Scope,
    spec: SessionSpec,
    changes: Vec<Change>,
    open_steps: Vec<OpenStep>,
    /// Whether the provider is to be told which requests are of this session.
    wants_cache_key: bool,
    /// The first mistake that a method found.
    error: Option<AgentError>,
}

impl Builder {
    pub(crate) fn new(scope: Scope) -> Self {
        Builder {
            scope,
            spec: SessionSpec::default(),
            changes: Vec::new(),
            open_steps: Vec::new(),
            wants_cache_key: false,
            error: None,
        }
    }

    /// The agent's context, for anything that has no method here.
    pub fn context(&self) -> &Context {
        &self.scope
    }

    /// Uses a [`Model`], such as a scripted one or your own.
    pub fn model(self, model: impl Model) -> Self {
        self.adapter(CUSTOM_PROVIDER, CUSTOM_MODEL, AsAdapter::new(model))
    }

    /// Uses the model named `model` through `adapter`, which is registered and logged under the
    /// name `provider`.
    pub fn adapter(self, provider: &str, model: &str, adapter: impl LlmAdapter) -> Self {
        self.scope.add_adapter(provider, adapter);
        self.choose_model(provider, model)
    }

    /// Uses the model named `model` of a service that is known by name.
    ///
    /// `provider` is the name of an adapter that the context has already, or else of a built-in
    /// service, which is reached as its official SDK would reach it, by the usual variables:
    ///
    /// - `anthropic` needs the feature `llm-anthropic`.
    /// - `google` needs the feature `llm-google`.
    /// - `openai`, `openai-responses` and presets such as `ollama` need the feature `llm-openai`.
    ///
    /// With a built-in service, a model in the catalogue gets its window, prices and best settings, and
    /// a local server is asked for its window. Any other name is an error when the agent is built.
    pub fn provider(self, provider: &str, model: &str) -> Self {
        #[cfg(any(feature = "llm-anthropic", feature = "llm-google", feature = "llm-openai"))]
        if let Some(provider) = crate::providers::mount_built_in(&self.scope, provider, model) {
            return self.choose_known_model(provider, model);
        }
        if !self.has_adapter(provider) {
            return self.fail(mistake(format!(
                "there is no provider {provider:?}; check its name and minidsh's features, or use `adapter`"
            )));
        }
        self.choose_model(provider, model)
    }

    /// Uses the model `name`, such as `claude-sonnet-5-6`, through the [provider](Self::provider) and
    /// the protocol that the catalogue has for it.
    ///
    /// That is the [`Catalogue`](crate::models::Catalogue) that the context provides, or else the
    /// built-in one. If it has no provider for `name`, that is an error when the agent is built.
    ///
    /// Needs the feature `models`, which each adapter's feature brings.
    #[cfg(feature = "models")]
    pub fn model_named(self, name: &str) -> Self {
        let catalogue = catalogue_of(&self.scope);
        if let Some(provider) = catalogue.provider_for(name) {
            return self.provider(&provider, name);
        }
        let advice =
            catalogue.advice_on_name("", name).unwrap_or_else(|| "use `provider`".to_owned());
        self.fail(mistake(format!("the catalogue has no model {name:?}; {advice}")))
    }

    /// Sets the main section of the system prompt. Plugins may add sections of their own.
    pub fn system(self, text: impl Into<String>) -> Self {
        self.scope.add_section("system", Section::new(text));
        self
    }

    /// Offers a tool to the model, in place of any earlier one of its name.
    ///
    /// Providers require a tool's arguments to be a JSON object. A tool with another type of
    /// argument is an error when the agent is built.
    pub fn tool(self, tool: impl Tool) -> Self {
        let spec = tool.spec();
        if spec.parameters.get("type").is_some_and(|kind| kind != "object") {
            return self.fail(mistake(format!(
                "the arguments of the tool {:?} must be an object: use a struct with named fields",
                spec.name
            )));
        }
        self.scope.add_tool(tool);
        self
    }

    /// Adds a guard. It sees each call before it runs, and may deny it or ask for its approval.
    ///
    /// A closure from `&Call` to [`Verdict`] is a guard.
    pub fn guard(self, guard: impl Guard) -> Self {
        self.scope.add_guard(guard);
        self
    }

    /// Adds a check on what the model says. It can replace a reply, or send the model back, and no
    /// one sees a reply before it has passed.
    ///
    /// A closure from `&str` to [`ReplyVerdict`](agent_api::ReplyVerdict) is a check.
    pub fn check_replies(self, check: impl ReplyCheck) -> Self {
        self.scope.add::<dyn ReplyCheck>(Arc::new(check));
        self
    }

    /// Makes every call of the tool `name` wait for an approval.
    ///
    /// If the agent has no tool of that name when it is built, that is an error.
    pub fn ask_before(self, name: &str) -> Self {
        let name = name.to_owned();
        // Checked at the end, since a misspelt name would let the real tool run unasked.
        self.scope.add(Arc::new(AskedBefore(name.clone())));
        self.guard(move |call: &Call| {
            if call.name() == name {
                Verdict::Ask(format!("{name} needs an approval"))
            } else {
                Verdict::Allow
            }
        })
    }

    /// Wraps a hook, such as [`ExecuteTool`](crate::tools_api::ExecuteTool), in `handler`.
    ///
    /// The handler gets the hook's input and `next`, with which it runs what it wraps.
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
    ///
    /// If the plugin needs a service that has not been given before it, it gets the default one. If
    /// there is no default, that is an error when the agent is built.
    pub fn plugin(self, plugin: impl Plugin) -> Self {
        if plugin.needs().iter().any(|need| !need.is_met_in(&self.scope)) {
            defaults::mount_missing_services(&self.scope);
        }
        match self.scope.mount(plugin) {
            Ok(_) => self,
            Err(missing) => self.fail(missing.into()),
        }
    }

    /// Keeps logs as files in `folder`, so that they outlive the process.
    ///
    /// Needs the feature `session-jsonl`.
    #[cfg(feature = "session-jsonl")]
    pub fn jsonl(self, folder: impl Into<std::path::PathBuf>) -> Self {
        self.plugin(crate::session_jsonl::JsonlStore::new(folder))
    }

    /// Goes on with the session `id`, or creates it if the store has none.
    ///
    /// Without this, the agent gets a new session with a random id. An `id` that is no valid
    /// [`SessionId`](crate::session_api::SessionId) is an error when the agent is built.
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

    /// Changes the session's settings: those of the model, its context window, limits and prices.
    ///
    /// Changes are made in the order given. In a session that exists already, they start from the
    /// settings in its log.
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
        defaults::decline_plugins(&self.scope);
        self
    }

    /// Opens the session, and returns its agent. Nothing runs yet.
    ///
    /// # Errors
    /// Those of [`into_scope`](Self::into_scope) for a mistake in the builder, and that of an
    /// [`on_open`](Self::on_open) step. Also if the session cannot be opened, as when another
    /// process is writing to it.
    pub async fn build(mut self) -> Result<Agent, AgentError> {
        let spec = mem::take(&mut self.spec);
        let mut changes = mem::take(&mut self.changes);
        let inherited = self.take_over_shared_settings();
        let wants_cache_key = self.wants_cache_key;
        let open_steps = mem::take(&mut self.open_steps);
        let scope = self.checked_scope()?;

        let agent = Agent::from(agent_api::Agent::open(scope, spec).await?);
        for step in open_steps {
            step(agent.clone()).await?;
        }
        if wants_cache_key {
            let uid = agent.session().state().start().map(|start| start.uid.clone());
            changes.insert(0, Box::new(|config| config.model.cache_key = uid));
        }
        changes.insert(0, Box::new(move |config| inherited.apply(config)));
        agent.configure(|config| apply(changes, config)).await?;
        Ok(agent)
    }

    /// Replays the log at `path` against this agent's prompt, tools and plugins. No model is called
    /// and no tool runs.
    ///
    /// Needs the feature `replay`.
    ///
    /// # Errors
    /// If the agent would do anything differently from the log, the error shows the first
    /// difference. It also fails if the log cannot be read, and where
    /// [`into_scope`](Self::into_scope) does.
    #[cfg(feature = "replay")]
    pub async fn replay(
        self,
        path: impl AsRef<std::path::Path>,
    ) -> Result<crate::replay::Replayed, crate::replay::ReplayError> {
        let scope = self.into_scope()?;
        let recording = crate::replay::Recording::from_file(path).await?;
        recording.replay(&scope).await
    }

    /// Returns the scope with all its parts but no session, for many agents to share through
    /// [`Agent::builder_in`].
    ///
    /// The model, limits, prices and other settings that this builder has are what each of those
    /// agents begins with. Their own builders can change them.
    ///
    /// # Errors
    /// The first mistake in the builder: an unknown provider, a tool whose arguments are no object,
    /// a plugin that lacks a service, an invalid session id, or an [`ask_before`](Self::ask_before)
    /// that names no tool. Also if the builder has an [`on_open`](Self::on_open) step.
    pub fn into_scope(self) -> Result<Scope, AgentError> {
        let (scope, config) = self.into_parts()?;
        // A scope's only model is used without being named, so that is no setting worth a record.
        let mut only_a_model = SessionConfig::new();
        only_a_model.model.provider = CUSTOM_PROVIDER.to_owned();
        only_a_model.model.name = CUSTOM_MODEL.to_owned();
        if config != only_a_model {
            scope.provide(Arc::new(SharedSettings::new(config)));
        }
        Ok(scope)
    }

    /// Like [`into_scope`](Self::into_scope), but returns the settings that a new session would
    /// have, and leaves it to you to apply them.
    ///
    /// # Errors
    /// Those of [`into_scope`](Self::into_scope).
    pub fn into_parts(mut self) -> Result<(Scope, SessionConfig), AgentError> {
        let mut config = SessionConfig::new();
        self.take_over_shared_settings().apply(&mut config);
        apply(mem::take(&mut self.changes), &mut config);
        let scope = self.checked_scope()?;
        Ok((scope, config))
    }

    /// Returns the settings of the scopes above, and hides them from this one. They are then merged
    /// with this builder's before anything is logged, or each opening would log both in turn.
    fn take_over_shared_settings(&self) -> Arc<SharedSettings> {
        let Ok(inherited) = self.scope.get::<SharedSettings>() else { return Arc::default() };
        self.scope.provide(Arc::new(SharedSettings::default()));
        inherited
    }

    /// The scope with its defaults, unless the builder has a mistake.
    fn checked_scope(self) -> Result<Scope, AgentError> {
        let Builder { scope, error, open_steps, .. } = self;
        if let Some(error) = error {
            return Err(error);
        }
        if !open_steps.is_empty() {
            let why = "this builder has an `on_open` step, which needs a session; use `build`";
            return Err(mistake(why));
        }
        check_asked_tools_exist(&scope)?;
        defaults::mount_missing(&scope);
        Ok(scope)
    }

    fn has_adapter(&self, provider: &str) -> bool {
        self.scope.named::<dyn LlmAdapter>(provider).is_some()
    }

    fn choose_model(self, provider: &str, model: &str) -> Self {
        let provider = provider.to_owned();
        let model = model.to_owned();
        self.configure(|config| {
            config.model.provider = provider;
            config.model.name = model;
        })
    }

    #[cfg(any(feature = "llm-anthropic", feature = "llm-google", feature = "llm-openai"))]
    fn choose_known_model(mut self, provider: String, model: &str) -> Self {
        let catalogue = catalogue_of(&self.scope);
        let model = model.to_owned();
        self.wants_cache_key = catalogue.find(&provider, &model).is_some();
        self.configure(move |config| catalogue.choose(config, &provider, &model))
    }

    /// Keeps `error` for the end, unless there was an earlier one.
    fn fail(mut self, error: AgentError) -> Self {
        self.error.get_or_insert(error);
        self
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("session", &self.spec.id).finish_non_exhaustive()
    }
}

#[cfg(feature = "models")]
pub(crate) fn catalogue_of(ctx: &Context) -> crate::models::Catalogue {
    ctx.get::<crate::models::Catalogue>().map(Arc::unwrap_or_clone).unwrap_or_default()
}

fn apply(changes: Vec<Change>, config: &mut SessionConfig) {
    for change in changes {
        change(config);
    }
}

fn check_asked_tools_exist(ctx: &Context) -> Result<(), AgentError> {
    for asked in ctx.all::<AskedBefore>() {
        let name = &asked.0;
        if ctx.named::<dyn Tool>(name).is_none() {
            return Err(mistake(format!("`ask_before` names {name:?}, and there is no such tool")));
        }
    }
    Ok(())
}

/// The error for a mistake in how the builder was used.
fn mistake(why: impl Into<BoxError>) -> AgentError {
    AgentError::Plugin(why.into())
}
