//! Putting the agent together for a replay. A recording may come from anywhere, so it is trusted
//! with the permissions that it ran under, and with nothing that reaches outside.

use crate::coding::Coding;
use crate::error::CodingError;
use crate::guards;
use crate::modes::logged_mode;
use crate::opening::Opening;
use crate::parts::{set_added_prompt, tell_subagent};
use crate::protected::Protected;
use crate::recorded_places::RecordedPlaces;
use crate::set_up::Purpose;
use crate::settings::{Layers, SessionRole, Settings, Values};
use minidsh::Builder;
use minidsh::context::{Context, Scope};
use minidsh::eventbus::EventBus;
use minidsh::fs_api::FileSystem;
use minidsh::permission::Mode;
use minidsh::replay::{Recording, Replayed, Update, Updated};
use minidsh::session_api::{Event, Record, SessionId};
use minidsh::tools_fs::OutsideReads;
use minidsh::tools_mcp::{McpConfig, TOOL_SEARCH};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The settings with which a recording could start a server, or open a folder or the sandbox.
const UNTRUSTED_KEYS: [&str; 4] = ["mcp-config", "add-root", "sandbox", "network"];
/// It stands between the server's name and the tool's, in the name of an MCP tool.
const MCP_SEPARATOR: &str = "__";

/// What a replay does about the calls of tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplayTools {
    /// It takes their results from the recording. No tool runs and no server starts.
    Recorded,
    /// It runs them for real, side effects and all, and compares their results too.
    Live,
}

impl Coding {
    /// Runs `recording` again with today's prompt, tools and plugins, and no model.
    ///
    /// `add_own_parts` adds to the builder whatever you added when the session was recorded. For
    /// the agent as it is shipped, pass `|builder| builder`.
    ///
    /// # Errors
    ///
    /// [`CodingError::Replay`] shows the first difference. The settings may be wrong too.
    pub async fn replay(
        &self,
        recording: Recording,
        tools: ReplayTools,
        add_own_parts: impl FnOnce(Builder) -> Builder,
    ) -> Result<Replayed, CodingError> {
        let (recording, scope) = self.prepare_replay(recording, tools, add_own_parts).await?;
        Ok(recording.replay(&scope).await?)
    }

    /// Replays the file `recording`, and gives the update that it needs, or none if it passes. See
    /// [`Recording::plan_update`].
    ///
    /// # Errors
    ///
    /// If the settings are wrong, or the recording cannot be replayed.
    pub async fn plan_update(
        &self,
        recording: Recording,
        prompts: Option<&[String]>,
        add_own_parts: impl FnOnce(Builder) -> Builder,
    ) -> Result<Option<Update>, CodingError> {
        let (recording, scope) =
            self.prepare_replay(recording, ReplayTools::Recorded, add_own_parts).await?;
        Ok(recording.plan_update(&scope, prompts).await?)
    }

    /// Carries out an update with the real model and tools, in the usual workspace.
    ///
    /// The model, the permissions and all other settings are your own, and none is the recording's.
    ///
    /// # Errors
    ///
    /// Those of [`Update::run`]. The settings may be wrong too.
    pub async fn update(
        &self,
        update: Update,
        add_own_parts: impl FnOnce(Builder) -> Builder,
    ) -> Result<Updated, CodingError> {
        self.check_model()?;
        let workspace = self.workspace()?;
        let mut session = None;
        let open = async |store, id: SessionId| {
            session = Some(id.clone());
            let mut opening = Opening::session(id).with_workspace(&workspace);
            opening.role = SessionRole::Nothing;
            let builder = add_own_parts(self.builder_for(opening).await?);
            builder.context().provide(store);
            builder.build().await
        };
        let updated = update.run(Some(&workspace), open).await;
        // The session is in no store, so no one could rewind it or delete these later.
        if let Some(session) = session {
            self.home().checkpoints().delete(&session)?;
        }
        Ok(updated?)
    }

    async fn prepare_replay(
        &self,
        recording: Recording,
        tools: ReplayTools,
        add_own_parts: impl FnOnce(Builder) -> Builder,
    ) -> Result<(Recording, Scope), CodingError> {
        let workspace = self.workspace_of(&recording)?;
        let layers = self.layers(&workspace)?;
        let policy = first_policy(&recording);
        let settings = layers.clone().with_session(policy, SessionRole::Whole).resolve()?;

        // In the same order as for a live session, since the order of tools is compared.
        let scope = add_own_parts(self.builder_with_fixed_parts()).into_scope()?;
        if tools == ReplayTools::Recorded && scope.get::<dyn FileSystem>().is_err() {
            let files = RecordedPlaces::new(self.file_system(&settings, &workspace)?, &recording);
            scope.provide::<dyn FileSystem>(Arc::new(files));
        }
        self.mount_configured_parts(
            &scope,
            &settings,
            &workspace,
            sessions_of(&recording),
            Purpose::Replay,
        )?;
        let has_parent =
            |event: &Event| matches!(event, Event::SessionStart(start) if start.parent.is_some());
        if events(&recording).next().is_some_and(has_parent) {
            tell_subagent(&scope);
        }
        self.mount_situation(&scope, &settings, &workspace).await?;
        // It asks wherever the recording did, and reaches no further than the usual roots.
        scope.mount(OutsideReads::new(self.file_system(&settings, &workspace)?))?;
        follow_logged_settings(self, &scope, layers, settings.clone(), workspace.clone());

        let recording = match tools {
            ReplayTools::Recorded => {
                // With no server, this only leaves room for the recorded instructions.
                McpConfig::default().with_instructions().connect(&scope).await;
                recording
                    .with_outside_tools(|name| name.contains(MCP_SEPARATOR) || name == TOOL_SEARCH)
            }
            ReplayTools::Live => {
                self.connect_servers(&scope, &settings, McpConfig::default(), &workspace).await?;
                recording.with_live_tools()
            }
        };
        Ok((recording, scope))
    }

    /// The folder that the caller chose. Otherwise a stored session has its own, if that exists here,
    /// and a file has the current one: it is a test of the checkout that it lies in.
    fn workspace_of(&self, recording: &Recording) -> Result<PathBuf, CodingError> {
        let recorded = events(recording).find_map(|event| match event {
            Event::SessionStart(start) => start.workspace.as_deref(),
            _ => None,
        });
        if self.chosen_workspace.is_none()
            && recording.path().is_none()
            && let Some(folder) = recorded
            && let Ok(folder) = Path::new(folder).canonicalize()
        {
            return Ok(folder);
        }
        self.workspace()
    }
}

fn events(recording: &Recording) -> impl Iterator<Item = &Event> {
    recording.records().iter().map(|record| &record.event)
}

/// The sessions whose saved outputs the recorded agents could read.
fn sessions_of(recording: &Recording) -> Vec<SessionId> {
    let mut names = Vec::new();
    for log in recording.subagents().chain([recording.records()]) {
        if let Some(Event::SessionStart(start)) = log.first().map(|first| &first.event) {
            names.push(&start.id);
            names.extend(&start.forked_from);
        }
    }
    names.into_iter().filter_map(|name| name.parse().ok()).collect()
}

/// The settings that the recording began with, without those that it is not trusted with.
fn first_policy(recording: &Recording) -> Values {
    let first = events(recording).find_map(|event| match event {
        Event::SessionConfig(config) => Some(config.policy.clone()),
        _ => None,
    });
    let mut policy = first.unwrap_or_default();
    policy.retain(|key, _| !UNTRUSTED_KEYS.contains(&key.as_str()));
    policy
}

/// Changes the permissions and the added prompt wherever the recorded session changed them.
fn follow_logged_settings(
    coding: &Coding,
    ctx: &Context,
    layers: Layers,
    first: Settings,
    workspace: PathBuf,
) {
    let coding = coding.clone();
    let agent_ctx = ctx.clone();
    ctx.on(move |record: &Record, _| {
        let Event::SessionConfig(config) = &record.event else {
            return;
        };
        let layers = layers.clone().with_session(config.policy.clone(), SessionRole::Whole);
        let Ok(mut settings) = layers.resolve() else { return };
        // A plan that was approved ends the mode, though the caller chose it.
        if settings.mode() == Mode::Plan {
            settings.permissions = logged_mode(config);
        }
        let protected = Protected::new(coding.home(), &settings, &workspace);
        guards::set_permissions(&agent_ctx, guards::permissions(&settings, &protected));
        set_added_prompt(&agent_ctx, &settings);

        // Of the sandbox, the recording is trusted only with what its mode means.
        let mut trusted = first.clone();
        trusted.permissions = settings.permissions;
        coding.refit_sandbox(&agent_ctx, &trusted, &workspace);
    });
}
