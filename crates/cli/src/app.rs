//! What the command was started with, and opening an agent from it.

use crate::args::CommonFlags;
use crate::exit::usage_error;
use crate::question::{self, Questions};
use crate::{output, text};
use minidsh::Agent;
use minidsh::agent_api::BeforeRequest;
use minidsh::context::Context;
use minidsh::eventbus::EventBus;
use minidsh::session_api::SessionId;
use minidsh_coding::{Coding, CodingError, Opening, Settings};
use std::time::Duration;

pub(crate) struct App {
    pub(crate) coding: Coding,
    pub(crate) flags: CommonFlags,
}

impl App {
    pub(crate) fn new(settings: Settings, flags: CommonFlags) -> Result<App, CodingError> {
        let mut coding = Coding::new(settings)?.on_warning(|warning| text::warn(warning));
        if let Some(folder) = &flags.workspace {
            coding = coding.with_workspace(folder);
        }
        Ok(App { coding, flags })
    }

    /// The session that exists and that `id`, the start of one, or `--continue` stands for.
    pub(crate) async fn named_session(&self, id: Option<SessionId>) -> anyhow::Result<SessionId> {
        match id {
            Some(id) => Ok(self.coding.find_session(&id).await?),
            None if self.flags.latest => Ok(self.coding.latest_session().await?),
            None => Err(usage_error(
                "name a session, or give --continue; `minidsh sessions list` lists them",
            )),
        }
    }

    /// The session that `--session` or `--continue` names, or else a new one.
    pub(crate) async fn chosen_session(&self) -> Result<Opening, CodingError> {
        if self.flags.latest {
            return Ok(Opening::session(self.coding.latest_session().await?));
        }
        match &self.flags.session {
            Some(id) => Ok(Opening::session(id.clone())),
            None => Ok(Opening::default()),
        }
    }
}

/// Opens an agent. `watch` is called before the session is opened, so that it misses no record.
pub(crate) async fn open_watched(
    coding: &Coding,
    opening: Opening,
    questions: Questions,
    watch: impl FnOnce(&Context),
) -> Result<Agent, CodingError> {
    let builder = question::offer(coding.builder_for(opening).await?, questions);
    watch(builder.context());
    // Steps wait for a reader that is far behind. A cancel or the time limit ends the wait.
    builder.context().around(BeforeRequest, |header, next| async move {
        output::room().await;
        next.run(header).await
    });
    Ok(builder.build().await?)
}

/// The session's `--max-time`.
pub(crate) fn time_limit(agent: &Agent) -> Option<Duration> {
    agent.session().state().config().limits.time_ms.map(Duration::from_millis)
}
