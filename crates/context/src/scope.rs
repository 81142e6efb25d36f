//! Scopes and their handles, and what happens when a scope ends.

use crate::owner::Owner;
use crate::table::{Kind, Table};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// A handle on a [`Scope`]. It is weak: a handler may keep one without keeping the scope alive.
///
/// After the scope has ended, its entries are gone and new ones are dropped at once.
#[derive(Clone)]
pub struct Context {
    /// The scope's entries. A plugin shares the table of the scope that it is mounted in.
    pub(crate) table: Arc<Table>,
    /// Whose the registrations made through this handle are: the scope's, or a plugin's.
    pub(crate) owner: Arc<Owner>,
}

impl Context {
    /// Makes a scope that sees this one's entries, and whose work is cancelled with it.
    pub fn child(&self) -> Scope {
        let table = Arc::new(Table::below(self.table.clone()));
        Scope(self.with_new_owner(table))
    }

    /// Runs `work` on the current tokio runtime until it finishes or the scope ends.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let running = self.owner.track_task();
        let ended = self.owner.ended.clone();
        tokio::spawn(async move {
            ended.run_until_cancelled(work).await;
            // Only after `work` is dropped, so that `dispose` waits for its destructors too.
            drop(running);
        });
    }

    /// Runs `undo` when the scope ends, in its place among the registrations.
    pub fn defer(&self, undo: impl FnOnce() + Send + Sync + 'static) {
        let deferred = Deferred(Some(Box::new(undo)));
        self.table.insert(&self.owner, Kind::Unnamed, Some(Arc::new(deferred)));
    }

    /// Whether this scope, or one above it, has ended.
    pub fn has_ended(&self) -> bool {
        self.owner.ended.is_cancelled()
    }

    /// Waits until this scope, or one above it, ends.
    pub async fn ended(&self) {
        self.owner.ended.cancelled().await;
    }

    /// Whether both handles are on the same scope. Tells an agent's events from its subagents'.
    pub fn same_scope(&self, other: &Context) -> bool {
        Arc::ptr_eq(&self.table, &other.table)
    }

    pub(crate) fn with_new_owner(&self, table: Arc<Table>) -> Context {
        Context { table, owner: Arc::new(Owner::below(&self.owner)) }
    }

    pub(crate) fn end(&self) {
        // Cancelled first, so that nothing new is registered once the removal has begun.
        self.owner.ended.cancel();
        self.table.remove_owned_by(&self.owner);
    }
}

impl AsRef<Context> for Context {
    fn as_ref(&self) -> &Context {
        self
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("ended", &self.has_ended()).finish_non_exhaustive()
    }
}

/// The one owner of a [`Context`].
///
/// Dropping it cancels the scope's work and undoes its registrations, last first.
#[derive(Debug)]
#[must_use = "dropping a scope undoes all that was registered in it"]
pub struct Scope(Context);

impl Scope {
    /// Makes an empty root scope.
    pub fn new() -> Self {
        Scope(Context { table: Arc::default(), owner: Arc::default() })
    }

    /// The handle to give to others. A `Scope` also dereferences to it.
    pub fn context(&self) -> &Context {
        &self.0
    }

    /// Ends the scope, and waits until its work and its children's has stopped.
    pub async fn dispose(self) {
        self.0.end();
        self.0.owner.tasks_stopped().await;
    }
}

impl Default for Scope {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for Scope {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.0
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.0.end();
    }
}

/// An entry that runs a closure when it is dropped.
struct Deferred(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Drop for Deferred {
    fn drop(&mut self) {
        if let Some(undo) = self.0.take() {
            undo();
        }
    }
}

#[cfg(test)]
mod tests;
