//! The seam between a service and whatever runs its sessions.

use crate::{Command, HostError, Tenant, Update};
use async_trait::async_trait;
use futures_util::stream::BoxStream;
use minidsh_agent_api::InputStatus;
use minidsh_session_api::{Awaited, SessionPage, SessionQuery, Summary};
use std::sync::Arc;

/// What a follower gets. It has no end, but for its first error, as when the session is deleted or a
/// local host has shut down.
pub type Updates = BoxStream<'static, Result<Update, HostError>>;

/// Holds many sessions: it takes their commands, does the work that they owe, and keeps their timers.
///
/// [`LocalHost`](crate::LocalHost) does that in this process, and `minidsh_temporal::TemporalHost`
/// on a fleet. `minidsh_testkit::suites::host` checks one against this contract:
///
/// - A command takes effect once for each id, also across restarts.
/// - Work goes on whether or not anyone waits for it. Dropping a future cancels nothing.
/// - Work that is owed, and deadlines, are taken up after a restart with no one asking.
/// - Reading never disturbs the session's writer.
///
/// Every method gives [`HostError::Refused`] for a `session` that is no valid id, and
/// [`HostError::Agent`] if the store fails. All but a prompt or a steer give
/// [`HostError::NotFound`] if there is no such session.
#[async_trait]
pub trait Host: Send + Sync + 'static {
    /// Sends a command. On return it is in the log, and the work that follows from it goes on.
    ///
    /// # Errors
    ///
    /// [`Refused`](HostError::Refused), [`TooLarge`](HostError::TooLarge),
    /// [`Busy`](HostError::Busy) and [`ShuttingDown`](HostError::ShuttingDown) mean that it had no
    /// effect. After any other, send the same command again.
    async fn send(&self, session: &str, command: Command) -> Result<(), HostError>;

    /// Waits until the command `id` has its outcome, or can get no further without something from
    /// outside. So the status is never `Running`, and `Queued` only behind a turn that is suspended
    /// or was cancelled.
    ///
    /// # Errors
    ///
    /// Those of [`status`](Self::status), and [`Stalled`](HostError::Stalled) or
    /// [`ShuttingDown`](HostError::ShuttingDown) if the work breaks off.
    async fn wait_for(&self, session: &str, id: &str) -> Result<InputStatus, HostError>;

    /// [Sends](Self::send) a command and [waits for](Self::wait_for) it. Repeating a command gives
    /// that command's own status again.
    ///
    /// # Errors
    ///
    /// Those of both.
    async fn run(&self, session: &str, command: Command) -> Result<InputStatus, HostError> {
        let subject = command.subject().to_owned();
        self.send(session, command).await?;
        self.wait_for(session, &subject).await
    }

    /// Where the command `id` stands now. A prompt or a steer has the status of the turn that takes
    /// it. Any other command has that of the turn that it acted on, or else
    /// [`Idle`](InputStatus::Idle).
    ///
    /// # Errors
    ///
    /// [`UnknownCommand`](HostError::UnknownCommand) if the session has had none of this id, and
    /// [`Refused`](HostError::Refused) if it was.
    async fn status(&self, session: &str, id: &str) -> Result<InputStatus, HostError>;

    /// The session's records from the `seq` `from` on, and the text of each reply as it is written.
    /// The first record is 1. To go on after a lost connection, pass the last `seq` seen, plus one.
    ///
    /// Records hold all that the log does, the system prompt and withheld drafts too. Choose what
    /// you pass on to end users.
    ///
    /// # Errors
    ///
    /// See [above](Host).
    async fn follow(&self, session: &str, from: u64) -> Result<Updates, HostError>;

    /// Where one session stands. This reads its log.
    ///
    /// # Errors
    ///
    /// See [above](Host).
    async fn summary(&self, session: &str) -> Result<Summary, HostError>;

    /// What a session's open turn waits for, if it is suspended. This reads its log.
    ///
    /// # Errors
    ///
    /// See [above](Host).
    async fn awaited(&self, session: &str) -> Result<Vec<Awaited>, HostError>;

    /// Whose a session is, if it was begun for a [`Tenant`]. This reads only the log's head.
    ///
    /// # Errors
    ///
    /// [`NotFound`](HostError::NotFound) also if the session has had no input yet.
    async fn owner(&self, session: &str) -> Result<Option<String>, HostError>;

    /// A page of sessions, newest first. The JSONL and PostgreSQL stores read no log for it that has
    /// been at rest since a host last had it. A status may be a moment behind the log.
    ///
    /// # Errors
    ///
    /// If the store fails.
    async fn list(&self, query: SessionQuery) -> Result<SessionPage, HostError>;

    /// Stops work on a session, and deletes it with its subagents and what plugins
    /// [keep for it](minidsh_session_api::SessionData).
    ///
    /// # Errors
    ///
    /// If something cannot be removed. It is safe to try again.
    async fn delete(&self, session: &str) -> Result<(), HostError>;

    /// The same host, as one tenant may use it.
    fn tenant(&self, owner: impl Into<String>) -> Tenant
    where
        Self: Clone,
    {
        Tenant::new(Arc::new(self.clone()), owner)
    }
}
