//! Putting an agent together.
//!
//! This file has the methods that add parts. `model.rs` has those that choose the model, and
//! `finish.rs` those that turn a builder into an agent or a scope.

mod finish;
mod model;

#[cfg(any(feature = "llm-anthropic", feature = "llm-google", feature = "llm-openai"))]
pub(crate) use model::catalogue_of;

use crate::agent_api::{AgentError, ReplyCheck};
use crate::context::{Context, Plugin, Scope};
use crate::eventbus::{EventBus, Hook, Next};
use crate::prompt_api::{PromptContext, Section};
use crate::session_api::{SessionConfig, SessionSpec};
use crate::tools_api::{Call, Guard, Tool, ToolsContext, Verdict};
use crate::{Agent, BoxError, defaults};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

type Change = Box<dyn FnOnce(&mut SessionConfig) + Send + Sync>;
type OpenStep = Box<dyn FnOnce(Agent) -> OpenWork + Send + Sync>;
type OpenWork = Pin<Box<dyn Future<Output = Result<(), AgentError>> + Send>>;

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
    /// A closure from `&str` to [`ReplyVerdict`](crate::agent_api::ReplyVerdict) is a check.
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

/// The error for a mistake in how the builder was used.
fn mistake(why: impl Into<BoxError>) -> AgentError {
    AgentError::Plugin(why.into())
}
