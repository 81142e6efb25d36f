//! The store of a program that has chosen none, which forgets old sessions that have no name.
//!
//! A service may make an agent for each request, all in one shared scope. Nobody opens those sessions
//! again, and their logs would otherwise fill the memory.

use crate::MemoryStore;
use crate::lock::lock;
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{SessionId, SessionSpec, Store};
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

/// How much the logs of dropped sessions may take together.
const MAX_DROPPED_BYTES: usize = 16 << 20;

/// A [`MemoryStore`], and which of its logs may be forgotten. Mounting it provides both.
pub(crate) struct ImplicitStore {
    store: Arc<MemoryStore>,
    ledger: Mutex<Ledger>,
}

/// Every log that may be forgotten, now or once it is dropped. A log that is not here is kept.
#[derive(Default)]
struct Ledger {
    members: HashMap<SessionId, Member>,
    /// By the id of the unnamed session.
    families: HashMap<SessionId, Family>,
    /// The families that have no lease, the oldest first.
    dropped: VecDeque<SessionId>,
    dropped_bytes: usize,
}

struct Member {
    root: SessionId,
    /// The ids of its subagents begin with this.
    uid: String,
}

/// An unnamed session and its subagents at all levels, which are forgotten together.
#[derive(Default)]
struct Family {
    ids: Vec<SessionId>,
    leases: usize,
    /// The size of its logs, once it is dropped.
    bytes: usize,
}

/// Keeps a family's logs. A session holds one even when it is closed, since it can still be read.
pub(crate) struct Lease {
    store: Arc<ImplicitStore>,
    root: SessionId,
}

impl ImplicitStore {
    pub(crate) fn new() -> Self {
        ImplicitStore { store: Arc::default(), ledger: Mutex::default() }
    }

    /// The implicit store of `ctx`, if that is what `store` is.
    pub(crate) fn behind(ctx: &Context, store: &Arc<dyn Store>) -> Option<Arc<Self>> {
        let implicit = ctx.get::<ImplicitStore>().ok()?;
        let is_same = std::ptr::addr_eq(Arc::as_ptr(&implicit.store), Arc::as_ptr(store));
        if is_same { Some(implicit) } else { None }
    }

    /// Notes that the session `id` is about to be opened, with `uid` if it is new. There is no lease
    /// for one that is kept for good.
    pub(crate) fn lease(
        self: Arc<Self>,
        id: &SessionId,
        uid: &str,
        spec: &SessionSpec,
    ) -> Option<Lease> {
        let mut ledger = lock(&self.ledger);
        // A user's clock may give the same uid twice, and so the id of a log that exists.
        let root = if spec.id.is_none() && !self.store.contains(id) {
            Some(id.clone())
        } else {
            ledger.root_of_subagent(id, spec)
        };
        let Some(root) = root else {
            ledger.keep_family_of(id);
            return None;
        };
        ledger.join(&root, id, uid);
        drop(ledger);
        Some(Lease { store: self, root })
    }

    fn release(&self, root: &SessionId) {
        let mut ledger = lock(&self.ledger);
        let Some(family) = ledger.families.get_mut(root) else { return };
        family.leases = family.leases.saturating_sub(1);
        if family.leases > 0 {
            return;
        }
        let bytes = family.ids.iter().map(|id| self.store.bytes_of(id)).sum();
        family.bytes = bytes;
        ledger.dropped_bytes += bytes;
        ledger.dropped.push_back(root.clone());

        // The newest stays whatever its size, so that a program can drop an agent and open its
        // session again. The ledger is locked throughout, so none is removed as it is being opened.
        while ledger.dropped_bytes > MAX_DROPPED_BYTES && ledger.dropped.len() > 1 {
            let oldest = ledger.dropped[0].clone();
            for id in ledger.remove_family(&oldest) {
                // It fails if a user has deleted the log, or writes to it through the store itself.
                _ = self.store.remove(&id);
            }
        }
    }
}

impl Plugin for ImplicitStore {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Store>(self.store.clone());
        ctx.provide(Arc::new(self));
    }
}

impl Ledger {
    /// The family that `id` belongs to as a subagent, if that family is still in use.
    fn root_of_subagent(&self, id: &SessionId, spec: &SessionSpec) -> Option<SessionId> {
        let parent = self.members.get(spec.parent.as_ref()?)?;
        // A user can give a parent to a session of their own naming too.
        if !id.as_str().starts_with(&parent.uid) || self.families.get(&parent.root)?.leases == 0 {
            return None;
        }
        Some(parent.root.clone())
    }

    fn join(&mut self, root: &SessionId, id: &SessionId, uid: &str) {
        self.undo_drop(root);
        let family = self.families.entry(root.clone()).or_default();
        family.leases += 1;
        if !self.members.contains_key(id) {
            family.ids.push(id.clone());
            self.members.insert(id.clone(), Member { root: root.clone(), uid: uid.to_owned() });
        }
    }

    fn keep_family_of(&mut self, id: &SessionId) {
        if let Some(member) = self.members.get(id) {
            let root = member.root.clone();
            self.remove_family(&root);
        }
    }

    /// Takes a family out of the ledger, and returns the ids of its logs.
    fn remove_family(&mut self, root: &SessionId) -> Vec<SessionId> {
        self.undo_drop(root);
        let family = self.families.remove(root).unwrap_or_default();
        for id in &family.ids {
            self.members.remove(id);
        }
        family.ids
    }

    /// Takes a family out of the dropped ones, if it is among them.
    fn undo_drop(&mut self, root: &SessionId) {
        let Some(family) = self.families.get(root).filter(|family| family.leases == 0) else {
            return;
        };
        if let Some(place) = self.dropped.iter().position(|dropped| dropped == root) {
            self.dropped.remove(place);
            self.dropped_bytes -= family.bytes;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.store.release(&self.root);
    }
}

#[cfg(test)]
mod tests {
    use crate::{MemoryStore, SessionLog};
    use futures_util::StreamExt;
    use minidsh_context::{Context, Scope};
    use minidsh_session_api::{Custom, Session, SessionContext, SessionId, SessionSpec, Store};
    use std::sync::Arc;

    fn scope() -> Scope {
        let ctx = Scope::new();
        ctx.mount(SessionLog).unwrap();
        ctx
    }

    async fn open(ctx: &Context, spec: SessionSpec) -> Arc<dyn Session> {
        ctx.sessions().unwrap().open(ctx, spec).await.unwrap()
    }

    async fn unnamed(ctx: &Context) -> Arc<dyn Session> {
        open(ctx, SessionSpec::default()).await
    }

    async fn child(ctx: &Context, parent: &Arc<dyn Session>, id: &str) -> Arc<dyn Session> {
        let mut spec = SessionSpec::from(id.parse::<SessionId>().unwrap());
        spec.parent = Some(parent.id().clone());
        open(ctx, spec).await
    }

    async fn subagent(ctx: &Context, parent: &Arc<dyn Session>) -> Arc<dyn Session> {
        child(ctx, parent, &format!("{}-call_7", parent.state().start().unwrap().uid)).await
    }

    /// Drops an unnamed session of this many MiB, and returns its id.
    async fn drop_one_of(ctx: &Context, mib: usize) -> SessionId {
        let session = unnamed(ctx).await;
        session.append(Custom::new("filler", "x".repeat(mib << 20))).await.unwrap();
        session.id().clone()
    }

    async fn is_stored(ctx: &Context, id: &SessionId) -> bool {
        let store = ctx.get::<dyn Store>().unwrap();
        store.read(id, 1).next().await.unwrap().is_ok()
    }

    #[tokio::test]
    async fn past_the_limit_the_oldest_unnamed_logs_are_forgotten() {
        let ctx = scope();
        let first = drop_one_of(&ctx, 6).await;
        let second = drop_one_of(&ctx, 6).await;
        assert!(is_stored(&ctx, &first).await);

        let third = drop_one_of(&ctx, 6).await;
        assert!(!is_stored(&ctx, &first).await);
        assert!(is_stored(&ctx, &second).await);
        assert!(is_stored(&ctx, &third).await);
    }

    #[tokio::test]
    async fn what_has_a_name_or_a_handle_is_kept_and_so_is_the_newest() {
        let ctx = scope();
        let named = open(&ctx, "named".parse::<SessionId>().unwrap().into()).await;
        let closed = unnamed(&ctx).await;
        closed.close().await;
        let reopened = drop_one_of(&ctx, 0).await;
        open(&ctx, reopened.clone().into()).await;
        let parent = unnamed(&ctx).await;
        let mut kept = vec![
            named.id().clone(),
            subagent(&ctx, &named).await.id().clone(),
            closed.id().clone(),
            subagent(&ctx, &closed).await.id().clone(),
            reopened,
            child(&ctx, &parent, "named-child").await.id().clone(),
        ];
        drop((named, parent));

        kept.push(drop_one_of(&ctx, 17).await);
        for (index, id) in kept.iter().enumerate() {
            assert!(is_stored(&ctx, id).await, "number {index} is gone");
        }
    }

    #[tokio::test]
    async fn subagents_count_and_go_with_their_parent() {
        let ctx = scope();
        let parent = unnamed(&ctx).await;
        // As after an approval, the child is opened a second time.
        subagent(&ctx, &parent).await;
        let child = subagent(&ctx, &parent).await;
        let grandchild = subagent(&ctx, &child).await;
        grandchild.append(Custom::new("filler", "x".repeat(17 << 20))).await.unwrap();
        let family = [parent, child, grandchild].map(|session| session.id().clone());

        drop_one_of(&ctx, 0).await;
        for id in &family {
            assert!(!is_stored(&ctx, id).await, "{id} is kept");
        }
    }

    #[tokio::test]
    async fn a_users_store_keeps_everything_even_below_an_implicit_one() {
        let outer = scope();
        let ctx = outer.child();
        ctx.mount(MemoryStore::new()).unwrap();
        let first = drop_one_of(&ctx, 17).await;
        drop_one_of(&ctx, 0).await;
        assert!(is_stored(&ctx, &first).await);
    }
}
