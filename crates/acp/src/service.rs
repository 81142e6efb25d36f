//! What is served to an editor: how agents are opened, how sessions are listed, and how a user signs in.

use crate::open::Open;
use agent_client_protocol::BoxFuture;
use minidsh_agent_api::{Agent, async_trait};
use minidsh_session_api::SessionId;
use minidsh_tools_api::BoxError;
use std::fmt;
use std::path::{Path, PathBuf};

type Opener = Box<dyn Fn(Open) -> BoxFuture<'static, Result<Agent, BoxError>> + Send + Sync>;

/// What [`serve`](crate::serve) serves, with more options.
#[must_use]
pub struct Service {
    pub(crate) opener: Opener,
    pub(crate) sessions: Option<Box<dyn SessionList>>,
    pub(crate) sign_in: Option<SignIn>,
}

pub(crate) struct SignIn {
    pub(crate) flag: String,
    pub(crate) check: Box<dyn Fn() -> Result<(), BoxError> + Send + Sync>,
}

impl Service {
    /// `open` is called each time that the editor starts, loads or resumes a session.
    pub fn new<F>(open: impl Fn(Open) -> F + Send + Sync + 'static) -> Service
    where
        F: Future<Output = Result<Agent, BoxError>> + Send + 'static,
    {
        Service {
            opener: Box::new(move |request| Box::pin(open(request))),
            sessions: None,
            sign_in: None,
        }
    }

    /// Lets the editor list and delete these sessions.
    pub fn with_sessions(self, sessions: impl SessionList) -> Service {
        Service { sessions: Some(Box::new(sessions)), ..self }
    }

    /// Offers the editor ways to sign in. It may run this program in a terminal with `flag` added, or
    /// have `check` say whether all is set up. Until it is, `open` should fail with [`AuthRequired`].
    pub fn with_sign_in(
        self,
        flag: impl Into<String>,
        check: impl Fn() -> Result<(), BoxError> + Send + Sync + 'static,
    ) -> Service {
        Service { sign_in: Some(SignIn { flag: flag.into(), check: Box::new(check) }), ..self }
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}

/// The error which has the editor offer its user the ways to sign in.
#[derive(Debug, Clone)]
pub struct AuthRequired(String);

impl AuthRequired {
    /// `why` says what is missing.
    pub fn new(why: impl Into<String>) -> Self {
        AuthRequired(why.into())
    }
}

impl fmt::Display for AuthRequired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for AuthRequired {}

/// The stored sessions, as an editor may list and delete them.
#[async_trait]
pub trait SessionList: Send + Sync + 'static {
    /// Up to `count` sessions of `workspace`, or of any, after the latest `skipped`.
    ///
    /// # Errors
    ///
    /// If they cannot be read.
    async fn list(
        &self,
        workspace: Option<&Path>,
        skipped: usize,
        count: usize,
    ) -> Result<Vec<ListedSession>, BoxError>;

    /// Deletes the session `id`, which is not open here. One that does not exist is no error.
    ///
    /// # Errors
    ///
    /// If it cannot be deleted.
    async fn delete(&self, id: &SessionId) -> Result<(), BoxError>;
}

/// One session of a [`SessionList`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedSession {
    pub(crate) id: SessionId,
    pub(crate) workspace: PathBuf,
    pub(crate) title: String,
    pub(crate) modified: u64,
}

impl ListedSession {
    /// `modified` is in milliseconds since 1970. Of a long `title`, the editor gets the start.
    pub fn new(id: SessionId, workspace: PathBuf, title: String, modified: u64) -> Self {
        ListedSession { id, workspace, title, modified }
    }
}
