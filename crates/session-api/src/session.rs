//! An open log, as consumers see it.

use crate::{Event, Record, SessionError, SessionId, State, StoreStream};
use async_trait::async_trait;
use futures_util::TryStreamExt;
use minidsh_context::{Context, MissingService};
use minidsh_message::History;
use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

/// Chooses a batch from the state at the moment when it is appended.
pub type Decide<'a> = Box<dyn FnOnce(&State) -> Vec<Event> + Send + 'a>;

/// A fold of your own over a log. See [`project`](trait.Session.html#method.project).
pub trait Projection: Any + Send {
    /// Takes in the next record.
    fn apply(&mut self, record: &Record);
}

/// An open log, held by its one writer.
#[async_trait]
pub trait Session: Send + Sync + 'static {
    /// Its name.
    fn id(&self) -> &SessionId;

    /// What the log folds to now. The snapshot does not change.
    fn state(&self) -> Arc<State>;

    /// Appends the batch that `decide` returns, whole or not at all.
    ///
    /// The batch is checked by [`State::apply`], synced if any event [needs it](Event::needs_sync),
    /// and then each [`Record`] is emitted in the session's context. An input or a cancel with an id
    /// from an earlier batch is left out. Dropping the future must leave the session usable.
    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError>;

    /// Makes all that was appended survive a power cut.
    async fn sync(&self) -> Result<(), SessionError>;

    /// Gives up the right to append, so that another writer can open the session. Dropping does too.
    async fn close(&self) {}

    /// The log, from `seq` on.
    fn read(&self, seq: u64) -> StoreStream<Record>;

    /// Feeds `empty` the log so far and every later record, and returns it; or returns the
    /// projection of that type that is being fed already.
    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError>;
}

impl dyn Session {
    /// Appends one event.
    pub async fn append(&self, event: impl Into<Event>) -> Result<(), SessionError> {
        self.append_all(vec![event.into()]).await
    }

    /// Appends a batch, whole or not at all.
    pub async fn append_all(&self, batch: Vec<Event>) -> Result<(), SessionError> {
        self.append_with(|_| batch).await
    }

    /// Appends a batch that depends on the state, with no other append in between.
    pub async fn append_with(
        &self,
        decide: impl FnOnce(&State) -> Vec<Event> + Send,
    ) -> Result<(), SessionError> {
        self.commit(Box::new(decide)).await
    }

    /// What the model sees, in constant time.
    pub fn derive_messages(&self) -> History {
        self.state().derive_messages()
    }

    /// The whole log.
    pub async fn records(&self) -> Result<Vec<Record>, SessionError> {
        self.read(1).try_collect().await
    }

    /// Reads the projection `P`. The first use folds the log; after that each append updates it.
    pub async fn project<P: Projection + Default, R>(
        &self,
        read: impl FnOnce(&P) -> R,
    ) -> Result<R, SessionError> {
        let shared = self.follow(Arc::new(Mutex::new(P::default()))).await?;
        let projection = shared.lock().unwrap_or_else(PoisonError::into_inner);
        let projection: &dyn Any = &*projection;
        Ok(read(projection.downcast_ref().expect("`follow` returns the type that it was given")))
    }
}

/// Which session to open, and what to record about it if it is new.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SessionSpec {
    /// Its name; a random one if unset.
    pub id: Option<SessionId>,
    /// The folder that it works in.
    pub workspace: Option<String>,
    /// The session whose subagent it is.
    pub parent: Option<SessionId>,
}

impl From<SessionId> for SessionSpec {
    fn from(id: SessionId) -> Self {
        SessionSpec { id: Some(id), ..Self::default() }
    }
}

/// The service that opens sessions.
#[async_trait]
pub trait Sessions: Send + Sync + 'static {
    /// Opens or creates a session, whose records will be emitted in `ctx`.
    async fn open(
        &self,
        ctx: &Context,
        spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError>;
}

/// Provide this as a service to fix the times and ids in a log.
pub trait Clock: Send + Sync + 'static {
    /// Milliseconds since 1970.
    fn now(&self) -> u64;

    /// A new session's `uid`: letters and digits, of which the last 12 are its default name.
    fn uid(&self) -> String;
}

/// Sessions, as methods of [`Context`].
pub trait SessionContext: AsRef<Context> {
    /// The service that opens sessions.
    fn sessions(&self) -> Result<Arc<dyn Sessions>, MissingService> {
        self.as_ref().get()
    }

    /// The session of the agent whose context this is.
    fn session(&self) -> Result<Arc<dyn Session>, MissingService> {
        self.as_ref().get()
    }
}

impl SessionContext for Context {}
