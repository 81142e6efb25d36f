//! Which session to open, and how.

use crate::settings::SessionRole;
use minidsh::session_api::SessionId;
use minidsh::tools_mcp::McpConfig;
use std::path::PathBuf;

/// Which session [`Coding::builder_for`](crate::Coding::builder_for) opens. The default is a new
/// one with a random id.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Opening {
    pub(crate) id: Option<SessionId>,
    pub(crate) must_exist: bool,
    pub(crate) role: SessionRole,
    pub(crate) workspace: Option<PathBuf>,
    pub(crate) servers: McpConfig,
    pub(crate) is_attended: bool,
}

impl Opening {
    /// The session `id`, for a new prompt. It is created if it does not exist.
    ///
    /// An old session keeps its workspace and its model. Its permissions and limits are today's.
    pub fn session(id: SessionId) -> Self {
        Opening { id: Some(id), ..Opening::default() }
    }

    /// The session `id`, to go on with what it still owes. It [must exist](Self::must_exist), and
    /// it runs [under its own settings](Self::with_logged_settings).
    pub fn resume(id: SessionId) -> Self {
        Opening::session(id).must_exist().with_logged_settings()
    }

    /// Fails if the session does not exist, instead of creating it.
    pub fn must_exist(self) -> Self {
        Opening { must_exist: true, ..self }
    }

    /// Lets all the settings that the session has logged beat the files and the environment. So a
    /// call that waits for an approval is judged by the rules under which it was made. The
    /// [`Settings`](crate::Settings) that you give still win.
    pub fn with_logged_settings(self) -> Self {
        Opening { role: SessionRole::Whole, ..self }
    }

    /// Works in `folder`, in place of the session's own or the
    /// [usual one](crate::Coding::workspace).
    pub fn with_workspace(self, folder: impl Into<PathBuf>) -> Self {
        Opening { workspace: Some(folder.into()), ..self }
    }

    /// Connects to these MCP servers too, besides those of the settings.
    pub fn with_servers(self, servers: McpConfig) -> Self {
        Opening { servers, ..self }
    }

    /// Says that a person is there to answer. The agent then has its slash commands and controls,
    /// and the file tools may ask to read outside the workspace, except in the mode `read-only`.
    pub fn attended(self) -> Self {
        Opening { is_attended: true, ..self }
    }

    /// The session's id, unless it is a new one that has none yet.
    pub fn id(&self) -> Option<&SessionId> {
        self.id.as_ref()
    }
}
