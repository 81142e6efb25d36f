//! Opening a session: become its writer, fold what is stored, and note what was lost.

use crate::cache::Cache;
use crate::clock::{SystemClock, default_id};
use crate::implicit_store::ImplicitStore;
use crate::open_session::OpenSession;
use crate::reading::{decode, fold};
use crate::sender_ids::SenderIds;
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{
    Clock, FORMAT, Session, SessionError, SessionId, SessionRepair, SessionSpec, SessionStart,
    Sessions, State, Store, Writer,
};
use std::sync::Arc;

/// The usual [`Sessions`]. Mounting it provides it.
///
/// It keeps logs in the [`Store`] that the opener's context sees. Times and ids come from the
/// context's [`Clock`], or else from the system.
///
/// If there is no store when it is mounted, it provides one in memory. That one forgets sessions that
/// were never opened by an id and whose handles are all dropped, each with its subagents. It does so
/// once they take more than 16 MiB together, the oldest first, and spares the newest. To keep every
/// log, mount a [`MemoryStore`](crate::MemoryStore) of your own.
#[derive(Debug, Clone, Copy)]
pub struct SessionLog;

impl Plugin for SessionLog {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Sessions>(Arc::new(self));
        if ctx.get::<dyn Store>().is_err() {
            ImplicitStore::new().mount(ctx);
        }
    }
}

#[async_trait]
impl Sessions for SessionLog {
    async fn open(
        &self,
        ctx: &Context,
        spec: SessionSpec,
    ) -> Result<Arc<dyn Session>, SessionError> {
        let store = ctx.get::<dyn Store>()?;
        let clock = ctx.get::<dyn Clock>().unwrap_or_else(|_| Arc::new(SystemClock));
        let uid = clock.uid();
        let id = match &spec.id {
            Some(id) => id.clone(),
            None => default_id(&uid)?,
        };
        let implicit_store = ImplicitStore::behind(ctx, &store);
        let lease = implicit_store.and_then(|implicit| implicit.lease(&id, &uid, &spec));
        // Taken before the log is read, so that no one else can append in between.
        let mut writer = store.open(&id).await?;

        let mut folded = Folded::default();
        let mut first_batch = Vec::new();
        if writer.last_seq() == 0 {
            let start = SessionStart::new(FORMAT, id.as_str(), uid)
                .workspace(spec.workspace)
                .parent(spec.parent.map(|parent| parent.to_string()));
            first_batch.push(start.into());
        } else {
            folded = Folded::read(&*store, &id, &mut *writer).await?;
        }
        // Logged before anything can run: the lost records may have held the start of a call.
        if let Some(detail) = writer.torn_tail() {
            first_batch.push(SessionRepair::new(detail).into());
        }

        let session = OpenSession::new(id, ctx.clone(), store, clock, writer, folded);
        let session: Arc<dyn Session> = Arc::new(session.with_lease(lease));
        session.append_all(first_batch).await?;
        Ok(session)
    }
}

/// What a stored log comes to.
#[derive(Default)]
pub(crate) struct Folded {
    pub(crate) state: State,
    pub(crate) sender_ids: SenderIds,
    pub(crate) cache: Cache,
}

impl Folded {
    async fn read(
        store: &dyn Store,
        id: &SessionId,
        writer: &mut dyn Writer,
    ) -> Result<Folded, SessionError> {
        if let Some((cache, state, sender_ids)) = Cache::load(writer).await
            && let Ok(folded) = (Folded { state, sender_ids, cache }).catch_up(store, id).await
        {
            return Ok(folded);
        }
        Folded::default().catch_up(store, id).await
    }

    async fn catch_up(mut self, store: &dyn Store, id: &SessionId) -> Result<Folded, SessionError> {
        let read_log = |seq| decode(store.read(id, seq), seq);
        self.state = fold(self.state, read_log, |record| self.sender_ids.remember(record)).await?;
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryStore;
    use crate::test_sessions::{WatchedStore, kinds, open, turn};
    use minidsh_context::Scope;
    use minidsh_session_api::SessionContext;

    struct StoppedClock;

    impl Clock for StoppedClock {
        fn now(&self) -> u64 {
            42
        }

        fn uid(&self) -> String {
            "0123456789abcdef".into()
        }
    }

    #[tokio::test]
    async fn a_new_session_starts_with_its_spec_and_the_clocks_time_and_uid() {
        let ctx = Scope::new();
        ctx.provide::<dyn Clock>(Arc::new(StoppedClock));
        ctx.mount(SessionLog).unwrap();
        let mut spec = SessionSpec::default();
        spec.workspace = Some("/project".into());
        spec.parent = Some("parent".parse().unwrap());

        let session = ctx.sessions().unwrap().open(&ctx, spec).await.unwrap();
        let start = SessionStart::new(FORMAT, "456789abcdef", "0123456789abcdef")
            .workspace("/project".to_owned())
            .parent("parent".to_owned());
        assert_eq!(session.id().as_str(), "456789abcdef");
        assert_eq!(session.state().start(), Some(&start));
        assert_eq!(session.records().await.unwrap()[0].time, 42);
    }

    #[tokio::test]
    async fn a_session_that_is_opened_again_has_the_state_that_it_had() {
        let store = MemoryStore::new();
        let session = open(&store).await;
        session.append_all(turn("first")).await.unwrap();
        let before = session.state();
        drop(session);

        assert_eq!(open(&store).await.state(), before);
    }

    #[tokio::test]
    async fn a_torn_tail_is_logged_on_opening() {
        let store = WatchedStore::default();
        drop(open(&store).await);
        store.set_torn_tail("12 bytes were lost");

        let session = open(&store).await;
        assert_eq!(kinds(&session).await, ["session/start", "session/repair"]);
        let repair = SessionRepair::new("12 bytes were lost");
        assert_eq!(session.records().await.unwrap()[1].event, repair.into());
    }
}
