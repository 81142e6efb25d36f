//! An open log, as consumers see it.

use crate::{Event, Projection, Record, SessionError, SessionId, State, StoreStream};
use async_trait::async_trait;
use futures_util::TryStreamExt;
use minidsh_context::{Context, MissingService};
use minidsh_message::History;
use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

/// Chooses a batch from the state at the moment when it is appended.
pub type Decide<'a> = Box<dyn FnOnce(&State) -> Vec<Event> + Send + 'a>;

/// An open log, held by its one writer. Get one from [`Sessions::open`].
///
/// Callers mostly use the methods of `dyn Session`, such as `append` and `project`, which are built
/// on the few that a provider writes.
///
/// # Contract
///
/// - **Appends take turns.** Many tasks may share a session. Each batch is chosen from the state
///   that the one before it left.
/// - **A batch is taken whole or not at all.** Each of its records must pass [`State::apply`].
/// - **Stored first, seen second.** A record reaches the state, the projections and the observers
///   only after the store has it, so no one acts on a fact that a crash of the process could undo.
/// - **Durable where it matters.** A batch with an event that [needs it](Event::needs_sync) survives
///   a power cut too, with all before it.
/// - **Repeats are dropped.** An input, a cancel or a delivery whose sender gave it an id is left out
///   if an earlier batch had that id, also before a restart. A sender in doubt can send again.
/// - **Cancel safety.** If the future of an append is dropped, the batch is appended whole or not at
///   all, and the session stays usable.
///
/// # Example
///
/// To keep logs somewhere else, implement [`Store`](crate::Store) and not this. A session of your
/// own is for wrapping another, or for standing in for one. This one gives a finished log to code
/// that expects a session:
///
/// ```
/// use minidsh_session_api::futures_util::{StreamExt, stream};
/// use minidsh_session_api::{Decide, Projection, Record, Session, SessionError, SessionId};
/// use minidsh_session_api::{FORMAT, SessionStart, State, StoreStream, TurnStart, async_trait};
/// use std::sync::{Arc, Mutex};
///
/// struct Finished {
///     id: SessionId,
///     records: Vec<Record>,
///     state: Arc<State>,
/// }
///
/// #[async_trait]
/// impl Session for Finished {
///     fn id(&self) -> &SessionId {
///         &self.id
///     }
///
///     fn state(&self) -> Arc<State> {
///         self.state.clone()
///     }
///
///     async fn commit(&self, _: Decide<'_>) -> Result<(), SessionError> {
///         Err(SessionError::store("append", "the log is finished"))
///     }
///
///     async fn sync(&self) -> Result<(), SessionError> {
///         Ok(())
///     }
///
///     fn read(&self, seq: u64) -> StoreStream<Record> {
///         let skipped = seq.saturating_sub(1) as usize;
///         stream::iter(self.records.clone()).skip(skipped).map(Ok).boxed()
///     }
///
///     async fn follow(
///         &self,
///         empty: Arc<Mutex<dyn Projection>>,
///     ) -> Result<Arc<Mutex<dyn Projection>>, SessionError> {
///         for record in &self.records {
///             empty.lock().unwrap().apply(record);
///         }
///         Ok(empty)
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), SessionError> {
/// let records = vec![Record::new(1, 0, SessionStart::new(FORMAT, "s", "uid"))];
/// let state = Arc::new(State::fold(&records, |_, _| {})?);
/// let session: Arc<dyn Session> = Arc::new(Finished { id: "s".parse()?, records, state });
///
/// assert_eq!(session.records().await?.len(), 1);
/// assert!(session.append(TurnStart::new()).await.is_err());
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Session: Send + Sync + 'static {
    /// Its name.
    fn id(&self) -> &SessionId;

    /// What the log folds to at this moment. Later appends do not change the value returned.
    fn state(&self) -> Arc<State>;

    /// Appends the batch that `decide` returns, and then emits each [`Record`] on the event bus of
    /// the session's context.
    ///
    /// # Errors
    ///
    /// The state is unchanged after any error.
    ///
    /// - [`SessionError::Rejected`] if an event breaks the grammar, or is too large or too deep.
    /// - [`SessionError::UnknownEvent`] if the log holds a record that only a later release can go
    ///   on from.
    /// - [`SessionError::Fenced`] if another writer has taken over.
    /// - [`SessionError::Store`] if the store fails, or the session is closed.
    async fn commit(&self, decide: Decide<'_>) -> Result<(), SessionError>;

    /// Makes all that was appended survive a power cut.
    ///
    /// # Errors
    ///
    /// [`SessionError::Fenced`] or [`SessionError::Store`], as for [`commit`](Self::commit).
    async fn sync(&self) -> Result<(), SessionError>;

    /// Gives up the right to append, so that another writer can open the session. Dropping the
    /// session does too. It can still be read.
    async fn close(&self) {}

    /// The log, from `seq` on. The first record is at 1.
    ///
    /// # Errors
    ///
    /// The stream gives an error where the store fails or a record is damaged.
    fn read(&self, seq: u64) -> StoreStream<Record>;

    /// Feeds `empty` the log so far and every later record, and returns it. If a projection of the
    /// same type is being fed already, that one is returned instead.
    ///
    /// # Errors
    ///
    /// Those of [`read`](Self::read).
    async fn follow(
        &self,
        empty: Arc<Mutex<dyn Projection>>,
    ) -> Result<Arc<Mutex<dyn Projection>>, SessionError>;
}

impl dyn Session {
    /// Appends one event.
    ///
    /// # Errors
    ///
    /// Those of [`Session::commit`].
    pub async fn append(&self, event: impl Into<Event>) -> Result<(), SessionError> {
        self.append_all(vec![event.into()]).await
    }

    /// Appends a batch, whole or not at all.
    ///
    /// # Errors
    ///
    /// Those of [`Session::commit`].
    pub async fn append_all(&self, batch: Vec<Event>) -> Result<(), SessionError> {
        self.append_with(|_| batch).await
    }

    /// Appends a batch that depends on the state, with no other append in between.
    ///
    /// # Errors
    ///
    /// Those of [`Session::commit`].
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

    /// The whole log, read from the store.
    ///
    /// # Errors
    ///
    /// Those of [`Session::read`].
    pub async fn records(&self) -> Result<Vec<Record>, SessionError> {
        self.read(1).try_collect().await
    }

    /// Reads the [`Projection`] `P`. The first use folds the log; after that each append updates it.
    ///
    /// # Errors
    ///
    /// Those of [`Session::read`], when the log has to be folded.
    ///
    /// # Panics
    ///
    /// If `P` panics on a record, or if [`Session::follow`] returns a projection of another type.
    pub async fn project<P: Projection + Default, R>(
        &self,
        read: impl FnOnce(&P) -> R,
    ) -> Result<R, SessionError> {
        let empty = Arc::new(Mutex::new(P::default()));
        let followed = self.follow(empty).await?;
        // A reader that panicked has changed nothing, so a poisoned lock is as good as any.
        let guard = followed.lock().unwrap_or_else(PoisonError::into_inner);
        let any: &dyn Any = &*guard;
        let projection = any.downcast_ref().expect("`follow` returns the type that it was given");
        Ok(read(projection))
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

/// The service that opens sessions. `minidsh-session` provides the usual one.
///
/// A session that it returns has at least its `session/start`, and its state is the fold of all
/// that was stored before. So recovering from a crash is no more than opening the session again.
///
/// # Example
///
/// One that wraps another, and opens only sessions that have a name:
///
/// ```
/// use minidsh_session_api::context::{Context, Scope};
/// use minidsh_session_api::{Session, SessionError, SessionSpec, Sessions, async_trait};
/// use std::sync::Arc;
///
/// struct NamedOnly(Arc<dyn Sessions>);
///
/// #[async_trait]
/// impl Sessions for NamedOnly {
///     async fn open(
///         &self,
///         ctx: &Context,
///         spec: SessionSpec,
///     ) -> Result<Arc<dyn Session>, SessionError> {
///         if spec.id.is_none() {
///             return Err(SessionError::InvalidId(String::new()));
///         }
///         self.0.open(ctx, spec).await
///     }
/// }
/// # struct Unused;
/// # #[async_trait]
/// # impl Sessions for Unused {
/// #     async fn open(&self, _: &Context, _: SessionSpec) -> Result<Arc<dyn Session>, SessionError> {
/// #         unreachable!()
/// #     }
/// # }
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// # let usual = Arc::new(Unused);
///
/// let opened = NamedOnly(usual).open(&Scope::new(), SessionSpec::default()).await;
/// assert!(matches!(opened, Err(SessionError::InvalidId(_))));
/// # }
/// ```
#[async_trait]
pub trait Sessions: Send + Sync + 'static {
    /// Opens or creates a session, whose records will be emitted in `ctx`.
    ///
    /// # Errors
    ///
    /// - [`SessionError::InUse`] if another writer holds it.
    /// - [`SessionError::Damaged`] or [`SessionError::NewerFormat`] if its log cannot be folded.
    /// - [`SessionError::Missing`] if `ctx` has no [`Store`](crate::Store).
    /// - [`SessionError::Store`] if the store fails.
    async fn open(
        &self,
        ctx: &Context,
        spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError>;
}

/// Sessions, as methods of [`Context`].
pub trait SessionContext: AsRef<Context> {
    /// The service that opens sessions.
    ///
    /// # Errors
    ///
    /// If none is provided. Mount `minidsh_session::SessionLog`.
    fn sessions(&self) -> Result<Arc<dyn Sessions>, MissingService> {
        self.as_ref().get()
    }

    /// The session of the agent whose context this is.
    ///
    /// # Errors
    ///
    /// If this is not the context of an agent, or one below it.
    fn session(&self) -> Result<Arc<dyn Session>, MissingService> {
        self.as_ref().get()
    }
}

impl SessionContext for Context {}
