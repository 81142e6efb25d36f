//! The entries of one scope.

use crate::owner::Owner;
use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

#[derive(PartialEq)]
pub(crate) enum Kind {
    Service,
    Unnamed,
    Named(Arc<str>),
}

struct Entry {
    type_id: TypeId,
    kind: Kind,
    owner: Arc<Owner>,
    /// Its place in the order of registration, among the entries of all types.
    number: u64,
    /// An `Arc<T>`; none for a mask.
    value: Option<Box<dyn Any + Send + Sync>>,
}

/// The entries of a scope and of the plugins mounted in it.
///
/// A value may use the context as it drops, so none is ever dropped while the lock is held.
#[derive(Default)]
pub(crate) struct Table {
    parent: Option<Arc<Table>>,
    /// Sorted by type, since every step looks up dozens of them. Those of one type are in the order
    /// of registration.
    entries: RwLock<Vec<Entry>>,
    registered: AtomicU64,
}

impl Table {
    pub(crate) fn below(parent: Arc<Table>) -> Self {
        Table { parent: Some(parent), ..Table::default() }
    }

    /// Registers `value`, or a mask if there is none. An owner that has ended registers nothing.
    pub(crate) fn insert<T: ?Sized + Send + Sync + 'static>(
        &self,
        owner: &Arc<Owner>,
        kind: Kind,
        value: Option<Arc<T>>,
    ) {
        let value = value.map(|value| Box::new(value) as Box<dyn Any + Send + Sync>);
        let number = self.registered.fetch_add(1, Ordering::Relaxed);
        let entry = Entry { type_id: TypeId::of::<T>(), kind, owner: owner.clone(), number, value };
        let left_over = self.place(entry);
        drop(left_over);
    }

    /// Returns the entry that is left over, if any, to be dropped outside the lock.
    fn place(&self, entry: Entry) -> Option<Entry> {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        // Checked under the lock, or an entry could slip in after its owner's were removed.
        if entry.owner.ended.is_cancelled() {
            return Some(entry);
        }
        // An owner's own earlier value could never come back into view, so it need not be kept.
        if entry.kind != Kind::Unnamed
            && let Some(earlier) = entries.iter_mut().rfind(|earlier| entry.shadows(earlier))
            && Arc::ptr_eq(&earlier.owner, &entry.owner)
        {
            let number = earlier.number;
            return Some(std::mem::replace(earlier, Entry { number, ..entry }));
        }
        let end_of_its_type = entries.partition_point(|earlier| earlier.type_id <= entry.type_id);
        entries.insert(end_of_its_type, entry);
        None
    }

    /// Drops the entries of `owner` and of the owners below it, last first.
    pub(crate) fn remove_owned_by(&self, owner: &Owner) {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        let mut removed: Vec<Entry> =
            entries.extract_if(.., |entry| entry.owner.is_within(owner)).collect();
        drop(entries);
        removed.sort_by_key(|entry| entry.number);
        for entry in removed.into_iter().rev() {
            drop(entry);
        }
    }

    /// Visits the entries of type `T`, from the root's first to this scope's last.
    pub(crate) fn visit<T: ?Sized + 'static>(
        &self,
        visitor: &mut impl FnMut(&Kind, Option<&Arc<T>>),
    ) {
        if let Some(parent) = &self.parent {
            parent.visit(visitor);
        }
        let entries = self.entries.read().unwrap_or_else(PoisonError::into_inner);
        let wanted = TypeId::of::<T>();
        let first = entries.partition_point(|entry| entry.type_id < wanted);
        for entry in entries[first..].iter().take_while(|entry| entry.type_id == wanted) {
            let value = entry.value.as_ref().and_then(|value| value.downcast_ref());
            visitor(&entry.kind, value);
        }
    }
}

impl Entry {
    fn shadows(&self, earlier: &Entry) -> bool {
        self.type_id == earlier.type_id && self.kind == earlier.kind
    }
}
