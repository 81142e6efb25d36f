//! The half of a host that only reads.

use crate::command::origin::Origin;
use crate::follow::Follower;
use crate::live::Live;
use crate::tracker::Tracker;
use crate::weak_map::WeakMap;
use crate::{Command, HostError, Updates};
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_agent_api::InputStatus;
use minidsh_context::Context;
use minidsh_session_api::{
    Awaited, Event, Record, SessionError, SessionId, SessionPage, SessionQuery, SessionStart,
    Store, Summary, current_time,
};
use std::fmt;
use std::sync::Arc;
use tokio::sync::{Semaphore, SemaphorePermit};

/// How many logs are read at once. Each holds a file or a connection.
const MAX_READS: usize = 16;

/// Looks up, lists and follows the sessions of a store, whichever process works on them. It never
/// opens one, so it never takes a writer's place.
///
/// Every host has one inside. Use it alone in a replica that only streams. Its methods are those of
/// [`Host`](crate::Host), which describes them and their errors.
#[derive(Clone)]
pub struct Reader(Arc<Inner>);

struct Inner {
    ctx: Context,
    store: Arc<dyn Store>,
    live: WeakMap<Live>,
    reads: Semaphore,
}

impl Reader {
    /// A reader of the store that `ctx` has.
    ///
    /// # Errors
    ///
    /// If it has none.
    pub fn new(ctx: &Context) -> Result<Reader, HostError> {
        let store = ctx.get::<dyn Store>().map_err(SessionError::from)?;
        let reads = Semaphore::new(MAX_READS);
        Ok(Reader(Arc::new(Inner { ctx: ctx.clone(), store, live: WeakMap::new(), reads })))
    }

    /// See [`Host::status`](crate::Host::status).
    pub async fn status(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        let mut tracker = self.track(session, id)?;
        tracker.catch_up().await?;
        tracker.status()
    }

    /// See [`Host::wait_for`](crate::Host::wait_for). A reader cannot tell that no one works on the
    /// session, and then waits for ever.
    pub async fn wait_for(&self, session: &str, id: &str) -> Result<InputStatus, HostError> {
        let mut tracker = self.track(session, id)?;
        loop {
            tracker.catch_up().await?;
            if tracker.is_settled(current_time(&self.0.ctx)) {
                return tracker.status();
            }
            tracker.news().await;
        }
    }

    /// Waits until `command`, which is on its way through some queue, is in the log. This is for
    /// those who write a host.
    ///
    /// # Errors
    ///
    /// [`HostError::Refused`] if the log says so, and [`HostError::Agent`] if it cannot be read.
    pub async fn until_logged(&self, session: &str, command: &Command) -> Result<(), HostError> {
        if command.is_expiry() {
            return Ok(());
        }
        let mut tracker = self.track(session, command.id())?;
        loop {
            match tracker.catch_up().await {
                // The command may be what begins the session.
                Ok(()) | Err(SessionError::NotFound(_)) => {}
                Err(error) => return Err(error.into()),
            }
            if let Some(first) = tracker.origin() {
                command.origin().check_repeats(first)?;
                return tracker.status().map(drop);
            }
            tracker.news().await;
        }
    }

    /// See [`Host::follow`](crate::Host::follow).
    pub async fn follow(&self, session: &str, from: u64) -> Result<Updates, HostError> {
        let mut follower = Follower::new(self, session.parse()?, from);
        follower.check_stored_uid().await?;
        let updates = stream::try_unfold(follower, |mut follower| async {
            let update = follower.next().await?;
            Ok(Some((update, follower)))
        });
        Ok(updates.boxed())
    }

    /// See [`Host::summary`](crate::Host::summary).
    pub async fn summary(&self, session: &str) -> Result<Summary, HostError> {
        let id = session.parse()?;
        let _permit = self.read_permit().await;
        Ok(Summary::read(self.store(), &id).await?)
    }

    /// See [`Host::awaited`](crate::Host::awaited).
    pub async fn awaited(&self, session: &str) -> Result<Vec<Awaited>, HostError> {
        let id = session.parse()?;
        let _permit = self.read_permit().await;
        Ok(minidsh_session::load(self.store(), &id).await?.awaited())
    }

    /// See [`Host::owner`](crate::Host::owner).
    pub async fn owner(&self, session: &str) -> Result<Option<String>, HostError> {
        let id = session.parse()?;
        let _permit = self.read_permit().await;
        let mut records = minidsh_session::decode(self.store().read(&id, 1), 1);
        while let Some(record) = records.try_next().await? {
            if let Event::InputQueued(first) = record.event {
                return Ok(first.owner);
            }
        }
        Err(HostError::NotFound(id.to_string()))
    }

    /// See [`Host::list`](crate::Host::list).
    pub async fn list(&self, query: SessionQuery) -> Result<SessionPage, HostError> {
        let _permit = self.read_permit().await;
        Ok(self.store().find(&query).await?)
    }

    /// Checks that the store has the session.
    ///
    /// # Errors
    ///
    /// [`HostError::NotFound`] if not, and [`HostError::Agent`] if the store fails.
    pub(crate) async fn check_exists(&self, id: &SessionId) -> Result<(), HostError> {
        let _permit = self.read_permit().await;
        match self.store().read(id, 1).next().await {
            Some(Err(error)) => Err(error.into()),
            Some(Ok(_)) | None => Ok(()),
        }
    }

    /// Checks that `command` may go to the session `id`. This is for those who write a host.
    ///
    /// # Errors
    ///
    /// [`HostError::NotFound`] if the store has no such session and the command is no input, and
    /// the errors of [`check_is_no_subagent`](Self::check_is_no_subagent).
    pub async fn check_takes(&self, id: &SessionId, command: &Command) -> Result<(), HostError> {
        // Or a mistyped id would become a session.
        if !command.is_input() {
            self.check_exists(id).await?;
        }
        self.check_is_no_subagent(id).await
    }

    /// A subagent is driven and deleted only with its parent, which would not know otherwise.
    ///
    /// # Errors
    ///
    /// [`HostError::Refused`] for a subagent's session, and [`HostError::Agent`] if the store fails.
    pub async fn check_is_no_subagent(&self, id: &SessionId) -> Result<(), HostError> {
        let _permit = self.read_permit().await;
        match minidsh_session::decode(self.store().read(id, 1), 1).next().await {
            Some(Ok(Record {
                event: Event::SessionStart(SessionStart { parent: Some(parent), .. }),
                ..
            })) => Err(HostError::Refused(format!(
                "this is a subagent's session; use its parent, {parent}"
            ))),
            Some(Err(error @ SessionError::Store { .. })) => Err(error.into()),
            _ => Ok(()),
        }
    }

    pub(crate) async fn last_command_has_sender(
        &self,
        id: &SessionId,
    ) -> Result<bool, SessionError> {
        let mut has_sender = false;
        let mut records = minidsh_session::decode(self.store().read(id, 1), 1);
        while let Some(Record { event, .. }) = records.try_next().await? {
            let is_from_a_plugin =
                matches!(&event, Event::InputQueued(input) if input.source.is_some());
            if !is_from_a_plugin && let Some((_, origin)) = Origin::of(&event) {
                has_sender = origin.sender.is_some();
            }
        }
        Ok(has_sender)
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.0.store
    }

    pub(crate) fn live(&self, id: &SessionId) -> Arc<Live> {
        self.0.live.share(id)
    }

    pub(crate) async fn read_permit(&self) -> Option<SemaphorePermit<'_>> {
        // The semaphore is never closed.
        self.0.reads.acquire().await.ok()
    }

    fn track(&self, session: &str, command_id: &str) -> Result<Tracker, HostError> {
        Ok(Tracker::new(Follower::new(self, session.parse()?, 1), command_id))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
