//! The builder's methods that check it and turn it into an agent, or into a scope with no session.

use super::model::{CUSTOM_MODEL, CUSTOM_PROVIDER};
use super::{AskedBefore, Builder, Change, mistake};
use crate::agent_api::{self, AgentError, SharedSettings};
use crate::context::{Context, Scope};
use crate::session_api::SessionConfig;
use crate::tools_api::Tool;
use crate::{Agent, defaults};
use std::mem;
use std::sync::Arc;

impl Builder {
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
