//! The entries of a scope, and how they are looked up.

use crate::scope::{Context, Owner};
use std::any::{Any, TypeId, type_name};
use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

/// No scope in reach provides a service.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("no `{service}` is provided{}; mount a plugin that provides it, or call `provide`",
    needed_by.map(|plugin| format!(", and `{plugin}` needs one")).unwrap_or_default())]
#[non_exhaustive]
pub struct MissingService {
    /// The service's type.
    pub service: &'static str,
    /// The plugin that was being mounted, if any.
    pub needed_by: Option<&'static str>,
}

#[derive(PartialEq)]
pub(crate) enum Kind {
    Service,
    Unnamed,
    Named(Arc<str>),
}

struct Entry {
    key: TypeId,
    kind: Kind,
    owner: Arc<Owner>,
    /// An `Arc<T>`; none for a mask.
    value: Option<Box<dyn Any + Send + Sync>>,
}

/// A scope has tens of entries, so a list in registration order beats a map.
#[derive(Default)]
pub(crate) struct Table {
    parent: Option<Arc<Table>>,
    entries: RwLock<Vec<Entry>>,
}

impl Table {
    pub(crate) fn below(parent: Arc<Table>) -> Self {
        Table { parent: Some(parent), entries: RwLock::default() }
    }

    pub(crate) fn remove(&self, owned: impl Fn(&Owner) -> bool) {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        let removed: Vec<_> = entries.extract_if(.., |entry| owned(&entry.owner)).collect();
        // Unlocked first: a value may use the context as it drops.
        drop(entries);
        removed.into_iter().rev().for_each(drop);
    }

    /// Visits the entries of type `T`, from the root's first to this scope's last.
    fn visit<T: ?Sized + 'static>(&self, see: &mut impl FnMut(&Kind, Option<&Arc<T>>)) {
        if let Some(parent) = &self.parent {
            parent.visit(see);
        }
        let entries = self.entries.read().unwrap_or_else(PoisonError::into_inner);
        for entry in entries.iter().filter(|entry| entry.key == TypeId::of::<T>()) {
            see(&entry.kind, entry.value.as_ref().and_then(|value| value.downcast_ref()));
        }
    }
}

impl Context {
    /// Makes `service` the `T` of this scope and those below it.
    pub fn provide<T: ?Sized + Send + Sync + 'static>(&self, service: Arc<T>) {
        self.insert(Kind::Service, Some(service));
    }

    /// The nearest service of type `T`.
    pub fn get<T: ?Sized + 'static>(&self) -> Result<Arc<T>, MissingService> {
        self.nearest(|kind| *kind == Kind::Service)
            .ok_or(MissingService { service: type_name::<T>(), needed_by: None })
    }

    /// Adds an unnamed contribution. These only add up: no child scope can shed one.
    pub fn add<T: ?Sized + Send + Sync + 'static>(&self, value: Arc<T>) {
        self.insert(Kind::Unnamed, Some(value));
    }

    /// The unnamed contributions of type `T`: the root's first, each scope's in the order added.
    pub fn all<T: ?Sized + 'static>(&self) -> Vec<Arc<T>> {
        let mut found = Vec::new();
        self.table.visit(&mut |kind, value| {
            found.extend(value.filter(|_| *kind == Kind::Unnamed).cloned());
        });
        found
    }

    /// Adds a named contribution. It takes the place of an earlier one of that name.
    pub fn add_named<T: ?Sized + Send + Sync + 'static>(&self, name: &str, value: Arc<T>) {
        self.insert(Kind::Named(name.into()), Some(value));
    }

    /// Hides a named contribution from this scope and those below it.
    pub fn mask<T: ?Sized + Send + Sync + 'static>(&self, name: &str) {
        self.insert::<T>(Kind::Named(name.into()), None);
    }

    /// The contribution of type `T` with this name.
    pub fn named<T: ?Sized + 'static>(&self, name: &str) -> Option<Arc<T>> {
        self.nearest(|kind| matches!(kind, Kind::Named(own) if **own == *name))
    }

    /// The named contributions of type `T`, in the order in which the names first appeared.
    pub fn all_named<T: ?Sized + 'static>(&self) -> Vec<(Arc<str>, Arc<T>)> {
        let (mut found, mut places) = (Vec::new(), HashMap::new());
        self.table.visit(&mut |kind, value: Option<&Arc<T>>| {
            let Kind::Named(name) = kind else { return };
            let place = *places.entry(name.clone()).or_insert(found.len());
            found.resize(places.len(), None);
            found[place] = value.map(|value| (name.clone(), value.clone()));
        });
        found.into_iter().flatten().collect()
    }

    fn nearest<T: ?Sized + 'static>(&self, wanted: impl Fn(&Kind) -> bool) -> Option<Arc<T>> {
        let mut found = None;
        self.table.visit(&mut |kind, value| {
            if wanted(kind) {
                found = value.cloned();
            }
        });
        found
    }

    pub(crate) fn insert<T: ?Sized + Send + Sync + 'static>(
        &self,
        kind: Kind,
        value: Option<Arc<T>>,
    ) {
        let value = value.map(|value| Box::new(value) as Box<dyn Any + Send + Sync>);
        // Declared before the lock, so that whatever it holds at the end drops after unlocking.
        let mut entry = Entry { key: TypeId::of::<T>(), kind, owner: self.owner.clone(), value };
        let mut entries = self.table.entries.write().unwrap_or_else(PoisonError::into_inner);
        if self.has_ended() {
            return;
        }
        let same = |old: &&mut Entry| old.key == entry.key && old.kind == entry.kind;
        let earlier = (entry.kind != Kind::Unnamed).then(|| entries.iter_mut().rfind(same));
        match earlier.flatten().filter(|old| Arc::ptr_eq(&old.owner, &entry.owner)) {
            // An owner's own earlier value could never come back into view.
            Some(old) => std::mem::swap(old, &mut entry),
            None => entries.push(entry),
        }
    }
}
