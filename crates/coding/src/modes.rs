//! Changing the permissions of an agent that is open. The log's settings change, and the guards follow.

use crate::coding::Coding;
use crate::confinement::{ConfinedShell, Confinement};
use crate::error::CodingError;
use crate::guards;
use crate::protected::Protected;
use crate::settings::Settings;
use minidsh::agent_api::Agent;
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::permission::Mode;
use minidsh::session_api::{Event, Record, SessionConfig};
use std::path::{Path, PathBuf};

const MODE_KEY: &str = "permissions";

pub(crate) fn logged_mode(config: &SessionConfig) -> Option<Mode> {
    config.policy.get(MODE_KEY)?.as_str()?.parse().ok()
}

pub(crate) fn put_mode(config: &mut SessionConfig, mode: Mode) {
    config.policy.insert(MODE_KEY.into(), mode.to_string().into());
}

impl Coding {
    /// Puts `agent` in another mode, until it is closed. That is logged, and the model is told at the
    /// start of its next turn. Call it only when the user has asked for that.
    ///
    /// # Errors
    ///
    /// If `agent` was not made by a `Coding`, or its log cannot be written.
    pub async fn change_mode(agent: &Agent, mode: Mode) -> Result<(), CodingError> {
        Coding::of(agent)?;
        Ok(agent.configure(|config| put_mode(config, mode)).await?)
    }

    /// Changes the guards and the sandbox whenever the session logs another mode or more allow rules.
    pub(crate) fn follow_permissions(&self, ctx: &Context, first: Settings, workspace: PathBuf) {
        let coding = self.clone();
        let own = ctx.clone();
        ctx.on(move |record: &Record, emitter| {
            let Event::SessionConfig(config) = &record.event else { return };
            if !emitter.same_scope(&own) {
                return;
            }
            let mut settings = first.clone();
            settings.permissions = logged_mode(config).or(first.permissions);
            if let Some(rules) = config.policy.get("allow").and_then(|rules| rules.as_array()) {
                settings.allow =
                    rules.iter().filter_map(|rule| rule.as_str()?.parse().ok()).collect();
            }
            let protected = Protected::new(coding.home(), &settings, &workspace);
            guards::set_permissions(&own, guards::permissions(&settings, &protected));
            coding.refit_sandbox(&own, &settings, &workspace);
        });
    }

    /// A job that is running keeps the sandbox that it began in.
    pub(crate) fn refit_sandbox(&self, ctx: &Context, settings: &Settings, workspace: &Path) {
        let Ok(shell) = ctx.get::<ConfinedShell>() else { return };
        let protected = Protected::new(self.home(), settings, workspace);
        let permissions = guards::permissions(settings, &protected);
        shell.confine(Confinement::new(self.home(), settings, permissions, protected));
    }
}
