//! Registering services and contributions, and looking them up.

use crate::Context;
use crate::table::Kind;
use std::any::type_name;
use std::collections::HashMap;
use std::sync::Arc;

/// No scope in reach provides a service.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "no `{service}` is provided{}; mount a plugin that provides it, or call `provide`",
    needed_by_clause(*.needed_by)
)]
#[non_exhaustive]
pub struct MissingService {
    /// The service's type.
    pub service: &'static str,
    /// The plugin that was being mounted, if any.
    pub needed_by: Option<&'static str>,
}

fn needed_by_clause(plugin: Option<&str>) -> String {
    match plugin {
        Some(plugin) => format!(", and `{plugin}` needs one"),
        None => String::new(),
    }
}

impl Context {
    /// Makes `service` the `T` of this scope and those below it.
    ///
    /// A service is found by exactly the type that it was provided as, so name a trait object:
    /// `ctx.provide::<dyn Store>(store)`.
    pub fn provide<T: ?Sized + Send + Sync + 'static>(&self, service: Arc<T>) {
        self.table.insert(&self.owner, Kind::Service, Some(service));
    }

    /// The service of type `T` in the nearest scope that has one. Within a scope the latest wins.
    ///
    /// # Errors
    ///
    /// If neither this scope nor one above it provides a `T`.
    pub fn get<T: ?Sized + 'static>(&self) -> Result<Arc<T>, MissingService> {
        let service = self.nearest(|kind| *kind == Kind::Service);
        service.ok_or(MissingService { service: type_name::<T>(), needed_by: None })
    }

    /// Adds an unnamed contribution. These only add up: no child scope can shed one.
    pub fn add<T: ?Sized + Send + Sync + 'static>(&self, value: Arc<T>) {
        self.table.insert(&self.owner, Kind::Unnamed, Some(value));
    }

    /// The unnamed contributions of type `T`: the root's first, each scope's in the order added.
    pub fn all<T: ?Sized + 'static>(&self) -> Vec<Arc<T>> {
        let mut found = Vec::new();
        self.table.visit(&mut |kind, value: Option<&Arc<T>>| {
            if *kind == Kind::Unnamed
                && let Some(value) = value
            {
                found.push(value.clone());
            }
        });
        found
    }

    /// Adds a named contribution. It takes the place of an earlier one of that name.
    pub fn add_named<T: ?Sized + Send + Sync + 'static>(&self, name: &str, value: Arc<T>) {
        self.table.insert(&self.owner, Kind::Named(name.into()), Some(value));
    }

    /// Hides a named contribution from this scope and those below it.
    pub fn mask<T: ?Sized + Send + Sync + 'static>(&self, name: &str) {
        self.table.insert::<T>(&self.owner, Kind::Named(name.into()), None);
    }

    /// The contribution of type `T` with this name, unless it is masked.
    pub fn named<T: ?Sized + 'static>(&self, name: &str) -> Option<Arc<T>> {
        self.nearest(|kind| matches!(kind, Kind::Named(own) if **own == *name))
    }

    /// The named contributions of type `T`, in the order in which the names first appeared.
    ///
    /// One that replaces another keeps its place, so that a list of tools, and with it the
    /// provider's prompt cache, stays as it was.
    pub fn all_named<T: ?Sized + 'static>(&self) -> Vec<(Arc<str>, Arc<T>)> {
        // One slot for each name. A mask empties it.
        let mut slots = Vec::new();
        let mut slot_of_name = HashMap::new();
        self.table.visit(&mut |kind, value: Option<&Arc<T>>| {
            let Kind::Named(name) = kind else { return };
            let slot = *slot_of_name.entry(name.clone()).or_insert(slots.len());
            if slot == slots.len() {
                slots.push(None);
            }
            slots[slot] = value.map(|value| (name.clone(), value.clone()));
        });
        slots.into_iter().flatten().collect()
    }

    /// The value of the last wanted entry, which is the nearest; none if that is a mask.
    fn nearest<T: ?Sized + 'static>(&self, is_wanted: impl Fn(&Kind) -> bool) -> Option<Arc<T>> {
        let mut found = None;
        self.table.visit(&mut |kind, value| {
            if is_wanted(kind) {
                found = value.cloned();
            }
        });
        found
    }
}

#[cfg(test)]
mod tests {
    use crate::{Context, Scope};
    use std::sync::Arc;

    fn unnamed(ctx: &Context) -> Vec<u32> {
        ctx.all::<u32>().iter().map(|value| **value).collect()
    }

    fn named(ctx: &Context) -> Vec<String> {
        ctx.all_named::<u32>().iter().map(|(name, value)| format!("{name}={value}")).collect()
    }

    #[test]
    fn a_child_shadows_a_service_for_itself_alone() {
        let root = Scope::new();
        let child = root.child();
        let sibling = root.child();
        root.provide(Arc::new(1_u32));
        child.provide(Arc::new(2_u32));

        assert_eq!(child.get::<u32>(), Ok(Arc::new(2)));
        assert_eq!(root.get::<u32>(), Ok(Arc::new(1)));
        assert_eq!(sibling.get::<u32>(), Ok(Arc::new(1)));
    }

    #[test]
    fn unnamed_contributions_add_up_from_the_root() {
        let root = Scope::new();
        let child = root.child();
        let sibling = root.child();
        child.add(Arc::new(3_u32));
        root.add(Arc::new(1_u32));
        root.add(Arc::new(2_u32));

        assert_eq!(unnamed(&child), [1, 2, 3]);
        assert_eq!(unnamed(&root), [1, 2]);
        assert_eq!(unnamed(&sibling), [1, 2]);
    }

    #[test]
    fn a_child_replaces_a_name_in_its_place_or_masks_it() {
        let root = Scope::new();
        for name in ["a", "b", "c"] {
            root.add_named(name, Arc::new(1_u32));
        }
        let child = root.child();
        let sibling = root.child();
        child.add_named("d", Arc::new(2_u32));
        child.add_named("a", Arc::new(2_u32));
        child.mask::<u32>("b");

        assert_eq!(named(&child), ["a=2", "c=1", "d=2"]);
        assert_eq!(child.named::<u32>("a"), Some(Arc::new(2)));
        assert_eq!(child.named::<u32>("b"), None);
        assert_eq!(child.named::<u32>("c"), Some(Arc::new(1)));
        assert_eq!(named(&root), ["a=1", "b=1", "c=1"]);
        assert_eq!(named(&sibling), ["a=1", "b=1", "c=1"]);
    }

    #[test]
    fn kinds_and_types_are_kept_apart() {
        let ctx = Scope::new();
        ctx.provide(Arc::new(1_u32));
        ctx.add(Arc::new(2_u32));
        ctx.add_named("a", Arc::new(3_u32));
        ctx.provide(Arc::new(4_u64));

        assert_eq!(ctx.get::<u32>(), Ok(Arc::new(1)));
        assert_eq!(unnamed(&ctx), [2]);
        assert_eq!(named(&ctx), ["a=3"]);
    }

    #[test]
    fn a_value_that_its_own_owner_replaces_is_let_go() {
        let ctx = Scope::new();
        let first = Arc::new(1_u32);
        ctx.provide(first.clone());
        ctx.provide(Arc::new(2_u32));

        assert_eq!(ctx.get::<u32>(), Ok(Arc::new(2)));
        assert_eq!(Arc::strong_count(&first), 1);
    }

    #[test]
    fn a_replaced_value_may_use_the_context_as_it_drops() {
        struct AddsOnDrop(Context);
        impl Drop for AddsOnDrop {
            fn drop(&mut self) {
                self.0.add(Arc::new(1_u32));
            }
        }
        let ctx = Scope::new();
        ctx.add_named("a", Arc::new(AddsOnDrop(ctx.context().clone())));
        ctx.mask::<AddsOnDrop>("a");
        assert_eq!(unnamed(&ctx), [1]);
    }

    #[test]
    fn a_missing_service_is_named() {
        let error = Scope::new().get::<u32>().unwrap_err();
        assert_eq!(
            error.to_string(),
            "no `u32` is provided; mount a plugin that provides it, or call `provide`"
        );
    }
}
