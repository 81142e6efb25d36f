//! What agents are made from: the settings, the home and the registries.

use crate::error::CodingError;
use crate::home::Home;
use crate::model::ModelChoice;
use crate::providers::{Entry, Providers};
use crate::settings::{Layers, ProjectFile, SettingReport, Settings, TrustedProject};
use crate::stores::{HOME_STORE, Stores};
use crate::trusted_file::{HOOKS_FILE, MCP_FILE, TrustedFile};
use crate::warning::Warning;
use minidsh::agent_api::Agent;
use minidsh::agent_api::front_end::SlashCommand;
use minidsh::llm_api::{AsAdapter, Model};
use minidsh::providers::Provider;
use minidsh::session_api::{SessionError, Store};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use tokio::sync::OnceCell;

/// Makes coding agents, and looks after their sessions.
///
/// One value serves any number of agents. Making it reads no file and connects to nothing: the
/// settings are read and the store is opened when they are first needed, and clones share both.
#[derive(Clone)]
pub struct Coding {
    home: Home,
    given: Settings,
    /// The workspace, if the caller chose one. It then beats a session's own.
    pub(crate) chosen_workspace: Option<PathBuf>,
    pub(crate) providers: Providers,
    pub(crate) stores: Stores,
    pub(crate) added_commands: Vec<SlashCommand>,
    warning_handler: Arc<dyn Fn(&Warning) + Send + Sync>,
    /// Whether the sandbox's gaps have been warned of, which would otherwise be at every command.
    has_warned_of_gaps: Arc<AtomicBool>,
    cache: Arc<Cache>,
}

/// What has been read or opened for the usual workspace.
#[derive(Default)]
struct Cache {
    layers: OnceLock<Layers>,
    store: OnceCell<Arc<dyn Store>>,
}

impl Coding {
    /// The coding agent with these `settings`, in the [home that the command uses](Home::find).
    ///
    /// # Errors
    ///
    /// If there is no home, or `max_cost` is not a finite number. The other settings are checked
    /// when they are first used.
    pub fn new(settings: Settings) -> Result<Coding, CodingError> {
        Coding::in_home(Home::find()?, settings)
    }

    /// Like [`new`](Self::new), in a home of your choice.
    ///
    /// # Errors
    ///
    /// If `max_cost` is not a finite number.
    pub fn in_home(home: Home, settings: Settings) -> Result<Coding, CodingError> {
        // JSON has no such number, so the limit would be lost when the settings are merged.
        if settings.max_cost.is_some_and(|cost| !cost.is_finite()) {
            return Err(CodingError::settings("--max-cost takes an amount above 0"));
        }
        Ok(Coding {
            home,
            given: settings,
            chosen_workspace: None,
            providers: Providers::default(),
            stores: Stores::built_in(),
            added_commands: Vec::new(),
            warning_handler: Arc::new(|_| {}),
            has_warned_of_gaps: Arc::default(),
            cache: Arc::default(),
        })
    }

    /// What `agent` was made from, with any change that `/model` has made since.
    ///
    /// # Errors
    ///
    /// If `agent` was not made by a `Coding`, or is closed.
    pub fn of(agent: &Agent) -> Result<Coding, CodingError> {
        let coding = agent.context().get::<Coding>()?;
        Ok(Coding::clone(&coding))
    }

    /// Works in `folder`, and not in the current folder or an old session's own.
    #[must_use]
    pub fn with_workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.chosen_workspace = Some(folder.into());
        self.without_cache()
    }

    /// Lets the setting `provider` name this one, in place of any that has its name.
    #[must_use]
    pub fn with_provider(mut self, provider: Provider) -> Self {
        self.providers.add(Entry::Service(provider));
        self.without_cache()
    }

    /// Uses `model`, such as a scripted one, whatever model the settings name. Logs know it as the
    /// model `model` of the provider `custom`.
    #[must_use]
    pub fn with_model(mut self, model: impl Model) -> Self {
        const PROVIDER: &str = "custom";
        let adapter = Arc::new(AsAdapter::new(model));
        self.providers.add(Entry::Ready { name: PROVIDER, adapter });
        self.given.provider = Some(PROVIDER.to_owned());
        self.given.model = Some("model".to_owned());
        self.without_cache()
    }

    /// Lets the setting `store` be a URL of this `scheme`, such as `redis`. `connect` is given the
    /// whole URL.
    #[must_use]
    pub fn with_store<S, F>(
        mut self,
        scheme: &str,
        connect: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        S: Store,
        F: Future<Output = Result<S, SessionError>> + Send + 'static,
    {
        self.stores.add(scheme, connect);
        self.without_cache()
    }

    /// Adds a slash command to each [attended](crate::Opening::attended) agent, in place of any that has its name.
    #[must_use]
    pub fn with_command(mut self, command: SlashCommand) -> Self {
        self.added_commands.push(command);
        self
    }

    /// Calls `handler` with each warning, in place of any earlier handler.
    #[must_use]
    pub fn on_warning(mut self, handler: impl Fn(&Warning) + Send + Sync + 'static) -> Self {
        self.warning_handler = Arc::new(handler);
        self
    }

    /// Where the user's own files are.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The folder that a new session works in, resolved: the chosen one, or else the current one.
    ///
    /// # Errors
    ///
    /// If it does not exist.
    pub fn workspace(&self) -> Result<PathBuf, CodingError> {
        resolve_workspace(self.chosen_workspace.as_deref().unwrap_or(Path::new(".")))
    }

    /// The settings that this was made with, without those of any other source.
    pub fn given_settings(&self) -> &Settings {
        &self.given
    }

    /// The settings that a new session would have, from all their sources.
    ///
    /// # Errors
    ///
    /// If the workspace does not exist, or a file or a variable is wrong.
    pub fn settings(&self) -> Result<Settings, CodingError> {
        self.layers(&self.workspace()?)?.resolve()
    }

    /// Every setting with its value and where that came from, as `minidsh config` shows them.
    ///
    /// # Errors
    ///
    /// As for [`settings`](Self::settings).
    pub fn report_settings(&self) -> Result<Vec<SettingReport>, CodingError> {
        Ok(self.layers(&self.workspace()?)?.report())
    }

    /// Checks that a new session would have a model, and a key if one is needed. It sends nothing.
    ///
    /// # Errors
    ///
    /// With what a new session would fail with.
    pub fn check_model(&self) -> Result<(), CodingError> {
        self.choose_model(&self.settings()?)?;
        Ok(())
    }

    /// Lets the present version of the project's `.minidsh.toml` set anything, and those of its
    /// `.minidsh/hooks.json` and `.mcp.json` start programs. Call it only when
    /// the user has asked for that. Settings that this value has read already stay as they are.
    ///
    /// # Errors
    ///
    /// If there is none of those files or the first is wrong, or the home cannot be written.
    pub fn trust_project(&self) -> Result<TrustedProject, CodingError> {
        let providers = Layers::users_providers(&self.home, &self.providers)?;
        let workspace = self.workspace()?;
        let project = ProjectFile::find(&workspace, &providers)?;
        let mut trusted = project.map(|project| project.trust(&self.home)).transpose()?;
        for (name, key) in [(HOOKS_FILE, "hooks"), (MCP_FILE, "mcpServers")] {
            let Some(file) = TrustedFile::find(&workspace, name)? else { continue };
            file.trust(&self.home)?;
            match &mut trusted {
                Some(first) => first.other_files.push(file.path),
                None => {
                    let keys = vec![key.to_owned()];
                    trusted =
                        Some(TrustedProject { file: file.path, keys, other_files: Vec::new() });
                }
            }
        }
        trusted.ok_or(CodingError::NoProjectFile)
    }

    /// The store that the settings name.
    ///
    /// # Errors
    ///
    /// If the settings are wrong, or the store cannot be reached.
    pub async fn store(&self) -> Result<Arc<dyn Store>, CodingError> {
        let store = self.cache.store.get_or_try_init(|| self.open_store()).await?;
        Ok(store.clone())
    }

    async fn open_store(&self) -> Result<Arc<dyn Store>, CodingError> {
        self.stores.open(&self.store_name()?, &self.home).await
    }

    /// The setting `store`. It may hold a password.
    pub(crate) fn store_name(&self) -> Result<String, CodingError> {
        Ok(self.settings()?.store.unwrap_or_else(|| HOME_STORE.to_owned()))
    }

    pub(crate) fn with_given_settings(mut self, given: Settings) -> Self {
        self.given = given;
        self.without_cache()
    }

    pub(crate) fn warn(&self, warning: Warning) {
        let is_about_gaps = matches!(warning, Warning::SandboxGaps { .. });
        if is_about_gaps && self.has_warned_of_gaps.swap(true, Ordering::Relaxed) {
            return;
        }
        (self.warning_handler)(&warning);
    }

    pub(crate) fn choose_model(&self, settings: &Settings) -> Result<ModelChoice, CodingError> {
        ModelChoice::new(settings, &self.providers, &self.home)
    }

    /// The settings' layers in `workspace`. Those of the usual workspace are read, and warned of,
    /// only once.
    pub(crate) fn layers(&self, workspace: &Path) -> Result<Layers, CodingError> {
        if workspace != self.workspace()? {
            return self.load_layers(workspace);
        }
        if let Some(layers) = self.cache.layers.get() {
            return Ok(layers.clone());
        }
        let layers = self.load_layers(workspace)?;
        Ok(self.cache.layers.get_or_init(|| layers).clone())
    }

    pub(crate) fn load_layers(&self, workspace: &Path) -> Result<Layers, CodingError> {
        let warn = |warning| self.warn(warning);
        Layers::load(&self.home, workspace, &self.given, &self.providers, &warn)
    }

    /// For after a change to something that the cache was filled from.
    pub(crate) fn without_cache(self) -> Self {
        Coding { cache: Arc::default(), ..self }
    }
}

impl fmt::Debug for Coding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coding")
            .field("home", &self.home)
            .field("settings", &self.given)
            .field("workspace", &self.chosen_workspace)
            .finish_non_exhaustive()
    }
}

pub(crate) fn resolve_workspace(folder: &Path) -> Result<PathBuf, CodingError> {
    folder.canonicalize().map_err(|cause| CodingError::Workspace { folder: folder.into(), cause })
}
