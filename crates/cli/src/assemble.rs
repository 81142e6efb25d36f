//! Putting the command's agent together from the library's crates.

use crate::args::Place;
use crate::config::Layers;
use crate::options::{Options, is_on};
use crate::{
    Usage, checkpoints::Checkpoints, home::Home, instructions, model::Choice, rewind, sessions,
    text,
};
use anyhow::{Context as _, Result};
use minidsh::context::Mounted;
use minidsh::fs::LocalFs;
use minidsh::permission::Permissions;
use minidsh::prelude::*;
use minidsh::session_api::{SessionError, SessionId, Store};
use minidsh::shell::{LocalShell, Sandbox};
use minidsh::tools_mcp::{McpConfig, McpProblem};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::OnceCell;

/// What the command was started with. Clones share the store.
#[derive(Clone)]
pub(crate) struct App {
    pub(crate) home: Home,
    pub(crate) flags: Options,
    pub(crate) place: Place,
    /// The settings of the folder that the command was started in or given.
    here: Arc<std::sync::OnceLock<Layers>>,
    store: Arc<OnceCell<Arc<dyn Store>>>,
}

/// Which session to open, and how.
#[derive(Default)]
pub(crate) struct Opening {
    pub(crate) id: Option<SessionId>,
    pub(crate) must_exist: bool,
    /// Whether the session's own policy and limits hold, as when it is resumed.
    pub(crate) continued: bool,
    /// In place of the session's own, or of the current folder.
    pub(crate) workspace: Option<PathBuf>,
    /// Servers besides those in the settings.
    pub(crate) mcp: McpConfig,
}

/// The adapter and its middleware, which `/model` replaces together.
struct ModelParts(Mounted);

impl App {
    pub(crate) fn new(flags: Options, place: Place) -> Result<App> {
        if flags.max_cost.is_some_and(|cost| !cost.is_finite()) {
            return Err(Usage("--max-cost takes an amount above 0".into()).into());
        }
        Ok(App { home: Home::find()?, flags, place, here: Arc::default(), store: Arc::default() })
    }

    /// The folder that a new session works in.
    pub(crate) fn folder(&self) -> Result<PathBuf> {
        existing(self.place.workspace.as_deref().unwrap_or(".".as_ref()))
    }

    pub(crate) fn layers(&self, workspace: &Path) -> Result<Layers> {
        let load = || Layers::load(&self.home, workspace, &self.flags);
        match self.here.get() {
            _ if workspace != self.folder()? => load(),
            Some(here) => Ok(here.clone()),
            None => load().map(|layers| self.here.get_or_init(|| layers).clone()),
        }
    }

    pub(crate) async fn store(&self) -> Result<Arc<dyn Store>> {
        let connect = async || {
            self.home.store(self.layers(&self.folder()?)?.resolve()?.store.as_deref()).await
        };
        self.store.get_or_try_init(connect).await.cloned()
    }

    /// The session that `--session` or `--continue` names, or else a new one.
    pub(crate) async fn chosen(&self) -> Result<Opening> {
        let id = match self.place.latest {
            true => Some(sessions::latest_in(&*self.store().await?, &self.folder()?).await?),
            false => self.place.session.clone(),
        };
        Ok(Opening { id, ..Opening::default() })
    }

    /// Opens the session with nothing but its files, and gives its workspace. `watch` is called
    /// before any record is emitted.
    pub(crate) async fn open_log(
        &self,
        opening: &Opening,
        watch: impl FnOnce(&Context),
    ) -> Result<(Agent, PathBuf)> {
        let store = self.store().await?;
        let start = match &opening.id {
            Some(id) => match sessions::head(&*store, id).await {
                Err(SessionError::NotFound(_)) if !opening.must_exist => None,
                head => head?.start,
            },
            None => None,
        };
        let own = start.as_ref().and_then(|start| start.workspace.as_deref()).map(Path::new);
        let workspace = existing(
            opening
                .workspace
                .as_deref()
                .or(self.place.workspace.as_deref())
                .or(own)
                .unwrap_or(".".as_ref()),
        )?;
        let options = self.layers(&workspace)?.resolve()?;
        if start.is_none() {
            // Checked first, so that a mistake leaves no empty session behind.
            Choice::of(&options, &self.home.config)?;
        }
        let builder = Agent::builder().without_defaults().workspace(workspace.to_string_lossy());
        builder.context().provide(store);
        watch(builder.context());
        let agent = opening
            .id
            .iter()
            .fold(builder, |builder, id| builder.session(id.as_str()))
            .build()
            .await?;
        Ok((agent, workspace))
    }

    /// Opens the session as an agent that is ready to run.
    pub(crate) async fn open(
        &self,
        opening: Opening,
        watch: impl FnOnce(&Context),
    ) -> Result<Agent> {
        let (agent, workspace) = self.open_log(&opening, watch).await?;
        let logged = agent.session().state().config().policy.clone();
        let options = self.layers(&workspace)?.with_session(logged, opening.continued).resolve()?;
        self.choose_model(&agent, &options).await?;
        let ctx = agent.context();
        self.equip(ctx, &options, &workspace)?;
        Checkpoints::mount(ctx, self.home.checkpoints(agent.session().id()))?;
        rewind::finish(&agent).await?.iter().for_each(text::warn);
        if is_on(&options.sandbox) {
            Sandbox::default()
                .check()
                .unwrap_or_else(|none| text::warn(format_args!("commands will not run: {none}")));
        }
        connect_servers(ctx, &options, opening.mcp, &workspace).await?;
        Ok(agent)
    }

    pub(crate) async fn choose_model(&self, agent: &Agent, options: &Options) -> Result<()> {
        let (ctx, choice) = (agent.context(), Choice::of(options, &self.home.config)?);
        ctx.get::<ModelParts>().iter().for_each(|old| old.0.unmount());
        ctx.provide(Arc::new(ModelParts(ctx.mount(|ctx: &Context| choice.mount(ctx))?)));
        Ok(agent.configure(|config| *config = choice.config).await?)
    }

    /// Gives `ctx` the prompt, the tools, the permissions and the plugins.
    pub(crate) fn equip(&self, ctx: &Context, options: &Options, workspace: &Path) -> Result<()> {
        instructions::mount(ctx, workspace)?;
        let fs = LocalFs::new(workspace)?.with_read_only_root(self.home.outputs())?;
        ctx.mount(
            options
                .add_root
                .iter()
                .try_fold(fs, LocalFs::with_root)
                .map_err(|e| Usage(e.to_string()))?,
        )?;

        let sandbox = options.add_root.iter().fold(Sandbox::default(), Sandbox::with_root);
        let shell = LocalShell::new(workspace)
            .without_variable("MINIDSH_STORE")
            .without_variable("MINIDSH_HEADER");
        ctx.mount(match (is_on(&options.sandbox), is_on(&options.network)) {
            (true, true) => shell.with_sandbox(sandbox),
            (true, false) => shell.with_sandbox(sandbox.without_tcp()),
            (false, true) => shell.without_sandbox(),
            (false, false) => return Err(Usage("--network off needs --sandbox on".into()).into()),
        })?;

        ctx.mount(minidsh::tools_fs::FileTools)?;
        ctx.mount(
            minidsh::tools_shell::ShellTool::default().with_output_folder(self.home.outputs()),
        )?;
        ctx.add_tool(minidsh::subagent::SubagentTool::default());

        permit(ctx, options);
        ctx.mount(minidsh::compaction::Compaction::default())?;
        ctx.mount(minidsh::repeats::RepeatWatch::default())?;
        Ok(())
    }
}

/// Puts these permissions in place of any that were given before.
pub(crate) fn permit(ctx: &Context, options: &Options) {
    struct Permitted(Mounted);
    let permissions =
        Permissions::new(options.permissions.as_ref().map(|mode| mode.0).unwrap_or_default());
    let permissions =
        options.allow.iter().map(|rule| rule.0.clone()).fold(permissions, Permissions::allow);
    let group = ctx.group();
    options
        .deny
        .iter()
        .map(|rule| rule.0.clone())
        .fold(permissions, Permissions::deny)
        .mount(group.context());
    ctx.get::<Permitted>().iter().for_each(|old| old.0.unmount());
    ctx.provide(Arc::new(Permitted(group)));
}

pub(crate) async fn connect_servers(
    ctx: &Context,
    options: &Options,
    more: McpConfig,
    workspace: &Path,
) -> Result<()> {
    let mut servers = McpConfig::default();
    if let Some(file) = &options.mcp_config {
        let json = text::read_file(file)?
            .ok_or_else(|| Usage(format!("there is no MCP file {}", file.display())))?;
        servers = json.parse().map_err(|e| Usage(format!("{}: {e}", file.display())))?;
    }
    ctx.on(|problem: &McpProblem, _| text::warn(problem));
    servers.merge(more).in_folder(workspace).connect(ctx).await;
    Ok(())
}

fn existing(folder: &Path) -> Result<PathBuf> {
    folder.canonicalize().with_context(|| {
        format!("cannot work in {}; name another folder with --workspace", folder.display())
    })
}
