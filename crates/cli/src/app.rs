//! What the command was started with, and opening an agent from it.

use crate::args::CommonFlags;
use crate::text;
use minidsh::Agent;
use minidsh::context::Context;
use minidsh_coding::{Coding, CodingError, Opening, Settings};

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
    watch: impl FnOnce(&Context),
) -> Result<Agent, CodingError> {
    let builder = coding.builder_for(opening).await?;
    watch(builder.context());
    Ok(builder.build().await?)
}
