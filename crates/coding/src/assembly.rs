//! Putting the agent of a live session together.

use crate::coding::{Coding, resolve_workspace};
use crate::error::CodingError;
use crate::guards;
use crate::model::WORKSPACE_KEY;
use crate::modes::logged_mode;
use crate::opening::Opening;
use crate::output_schema::OutputSchema;
use crate::plan;
use crate::saved_rules::SaveAsRules;
use crate::sessions::{Head, origins};
use crate::set_up::Purpose;
use crate::settings::{Layers, SessionRole, Settings};
use crate::stores::HOME_STORE;
use crate::warning::Warning;
use minidsh::agent_api::Notice;
use minidsh::agent_api::front_end::LastingApprovals;
use minidsh::agent_loop::BatchedSteps;
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::fs_api::FileSystem;
use minidsh::permission::Mode;
use minidsh::session_api::{SessionError, SessionId, SessionStart, Store};
use minidsh::shell::Sandbox;
use minidsh::tools_api::Tool;
use minidsh::tools_fs::OutsideReads;
use minidsh::{Agent, Builder};
use minidsh_checkpoints::{Rewound, Snapshots, clean_up, finish_rewind, rewind};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl Coding {
    /// A builder of the coding agent, for a new session.
    ///
    /// # Errors
    ///
    /// As for [`builder_for`](Self::builder_for).
    pub async fn builder(&self) -> Result<Builder, CodingError> {
        self.builder_for(Opening::default()).await
    }

    /// A builder of the coding agent, for the session that `opening` names.
    ///
    /// The builder has the role and the built-in tools. A tool that you add follows them, or
    /// replaces the one of its name. A handler that you add to its context hears every record.
    ///
    /// [`build`](Builder::build) opens the session and mounts what depends on its logged settings:
    /// the model, instructions, file system, shell, permissions, checkpoints and MCP servers. A file
    /// system or a shell that you have mounted is kept, and your [`configure`](Builder::configure)
    /// has the last word. Since all that needs a session, the builder cannot become a bare scope;
    /// to replay a log, use [`replay`](Self::replay).
    ///
    /// # Errors
    ///
    /// If the settings are wrong, the store cannot be reached, the session must exist and does not,
    /// or a new session would have no workspace or no model. No session is created
    /// in those cases. `build` may fail with a [`CodingError`] too, wrapped in its own error.
    pub async fn builder_for(&self, opening: Opening) -> Result<Builder, CodingError> {
        let builder = self.begin(&opening).await?;
        let coding = self.clone();
        Ok(builder.on_open(move |agent| async move { Ok(coding.complete(&agent, opening).await?) }))
    }

    /// The coding agent as it is shipped: [`builder_for`](Self::builder_for), and then `build`.
    ///
    /// # Errors
    ///
    /// If either of the two fails.
    pub async fn open(&self, opening: Opening) -> Result<Agent, CodingError> {
        let builder = self.builder_for(opening).await?;
        Ok(builder.build().await?)
    }

    /// Takes the session `id` back to the end of `turn`, in the conversation and in its files. It
    /// needs no model and starts no server.
    ///
    /// # Errors
    ///
    /// If the session does not exist or is in use, or has not finished that turn.
    pub async fn rewind_session(&self, id: &SessionId, turn: u64) -> Result<Rewound, CodingError> {
        let opening = Opening::resume(id.clone());
        let agent = self.begin(&opening).await?.build().await?;

        let workspace = self.workspace_for(&agent, &opening)?;
        let settings = settings_of(&agent, self.layers(&workspace)?, opening.role)?;
        self.mount_configured_parts(
            agent.context(),
            &settings,
            &workspace,
            Vec::new(),
            Purpose::Live,
        )?;
        agent.context().mount(self.home().checkpoints())?;
        agent.context().mount(self.snapshots(&settings))?;
        let rewound = rewind(&agent, turn).await;
        agent.close().await;
        Ok(rewound?)
    }

    /// All that is done before the session is opened. The builder has only the fixed parts.
    async fn begin(&self, opening: &Opening) -> Result<Builder, CodingError> {
        let store = self.store().await?;
        let mut builder = self.builder_with_fixed_parts();
        if find_start(&*store, opening).await?.is_none() {
            // Checked first, so that a mistake leaves no empty session behind.
            let workspace = resolve_workspace(self.chosen_for(opening).unwrap_or(Path::new(".")))?;
            let settings = self.layers(&workspace)?.resolve()?;
            self.choose_model(&settings)?;
            builder = builder.workspace(workspace.to_string_lossy());
        }
        if let Some(id) = &opening.id {
            builder = builder.session(id.as_str());
        }
        builder.context().provide(store);
        builder.context().provide(Arc::new(self.clone()));
        Ok(builder)
    }

    /// All that is done once the session is open.
    async fn complete(&self, agent: &Agent, opening: Opening) -> Result<(), CodingError> {
        let ctx = agent.context();
        let workspace = &self.workspace_for(agent, &opening)?;
        let layers = self.layers(workspace)?;
        let mut settings = settings_of(agent, layers.clone(), opening.role)?;
        // A flag that chose to plan does not take back an approval. The mode changes between steps.
        if settings.mode() == Mode::Plan && plan::is_approved(agent.session()).await? {
            settings.permissions = logged_mode(agent.session().state().config());
        }
        let coding = self.clone();
        ctx.on(move |notice: &Notice, _| coding.warn(Warning::Notice(notice.to_string())));
        self.give_model(agent, &settings, workspace).await?;
        ctx.mount(OutputSchema)?;
        let origins = origins(&*self.store().await?, agent.session().state().start()).await;
        let has_own_files = ctx.get::<dyn FileSystem>().is_ok();
        self.mount_configured_parts(ctx, &settings, workspace, origins, Purpose::Live)?;
        ctx.mount(BatchedSteps)?;
        self.follow_permissions(ctx, settings.clone(), workspace.clone());
        self.mount_situation(ctx, &settings, workspace).await?;
        // A question that was asked in a chat can be answered from a script.
        let has_asked =
            agent.waiting().iter().any(|request| request.reason == OutsideReads::REASON);
        if (opening.is_attended || has_asked) && settings.mode() != Mode::ReadOnly && !has_own_files
        {
            self.mount_outside_reads(ctx, &settings, workspace)?;
        }

        ctx.mount(self.home().checkpoints())?;
        if !has_own_files {
            ctx.mount(self.snapshots(&settings))?;
        }
        if let Err(error) = clean_up(agent).await {
            self.warn(Warning::NotCleanedUp(error.to_string()));
        }
        for file in finish_rewind(agent).await? {
            self.warn(Warning::RewindFinished(file));
        }
        if settings.has_sandbox()
            && let Err(why) = Sandbox::default().check()
        {
            self.warn(Warning::NoSandbox(why.to_string()));
        }
        self.connect_servers(ctx, &settings, opening.servers, workspace).await?;
        self.warn_of_rules(ctx, &settings, &layers);
        self.warn_of_foreign_denials(&settings, workspace);
        ctx.provide::<dyn LastingApprovals>(Arc::new(SaveAsRules));
        if opening.is_attended {
            self.mount_front_end(ctx, workspace);
        }
        Ok(())
    }

    /// The workspace may hold the home or the logs, and a rewind must never take those back.
    fn snapshots(&self, settings: &Settings) -> Snapshots {
        let snapshots = Snapshots::default().leaving_out(self.home().data_folder());
        match &settings.store {
            Some(store) if store != HOME_STORE => snapshots.leaving_out(store),
            _ => snapshots,
        }
    }

    /// Gives `agent` the model that `settings` name, in place of any that it has.
    pub(crate) async fn give_model(
        &self,
        agent: &minidsh::agent_api::Agent,
        settings: &Settings,
        workspace: &Path,
    ) -> Result<(), CodingError> {
        let choice = self.choose_model(settings)?;
        for warning in choice.warnings() {
            self.warn(warning);
        }
        choice.apply(agent, workspace).await
    }

    fn warn_of_rules(&self, ctx: &Context, settings: &Settings, layers: &Layers) {
        let tools = ctx.all_named::<dyn Tool>();
        let names: Vec<&str> = tools.iter().map(|(name, _)| &**name).collect();
        for warning in guards::rule_warnings(settings, &names, |rule| !layers.has_denial(rule)) {
            self.warn(warning);
        }
    }

    fn chosen_for<'a>(&'a self, opening: &'a Opening) -> Option<&'a Path> {
        opening.workspace.as_deref().or(self.chosen_workspace.as_deref())
    }

    /// The folder that the caller chose. Otherwise work that goes on stays where it was, since that
    /// is where a person was asked about it, and a new turn goes to the session's first folder.
    fn workspace_for(&self, agent: &Agent, opening: &Opening) -> Result<PathBuf, CodingError> {
        let state = agent.session().state();
        let first = state.start().and_then(|start| start.workspace.as_deref());
        let latest = state.config().policy.get(WORKSPACE_KEY).and_then(Value::as_str).or(first);
        let goes_on = opening.role == SessionRole::Whole || state.turn().is_some();
        let logged = if goes_on { latest } else { first }.map(Path::new);

        let workspace =
            resolve_workspace(self.chosen_for(opening).or(logged).unwrap_or(Path::new(".")))?;
        if let Some(logged) = logged
            && state.turn().is_some()
            && logged != workspace
            && logged.exists()
        {
            self.warn(Warning::OtherWorkspace(logged.to_owned()));
        }
        Ok(workspace)
    }
}

fn settings_of(agent: &Agent, layers: Layers, role: SessionRole) -> Result<Settings, CodingError> {
    let policy = agent.session().state().config().policy.clone();
    layers.with_session(policy, role).resolve()
}

/// The first record of the session, or `None` if the session is still to be created.
async fn find_start(
    store: &dyn Store,
    opening: &Opening,
) -> Result<Option<SessionStart>, SessionError> {
    let Some(id) = &opening.id else {
        return Ok(None);
    };
    match Head::read(store, id).await {
        Ok(head) => Ok(head.start),
        Err(SessionError::NotFound(_)) if !opening.must_exist => Ok(None),
        Err(error) => Err(error),
    }
}
