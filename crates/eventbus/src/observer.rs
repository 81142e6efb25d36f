//! Observers, which are unnamed contributions of a context.

use minidsh_context::Context;
use std::any::{Any, type_name};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

type Observer<E> = dyn Fn(&E, &Context) + Send + Sync;

pub(crate) fn add<E: Any>(ctx: &Context, observer: impl Fn(&E, &Context) + Send + Sync + 'static) {
    ctx.add::<Observer<E>>(Arc::new(observer));
}

pub(crate) fn notify_all<E: Any>(ctx: &Context, event: &E) {
    for observer in ctx.all::<Observer<E>>() {
        // An observer only watches, so its failure must not become the emitter's.
        let observed = catch_unwind(AssertUnwindSafe(|| observer(event, ctx)));
        if observed.is_err() {
            tracing::warn!(target: "minidsh_eventbus", event = type_name::<E>(), "an observer panicked");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::EventBus;
    use minidsh_context::{Context, Scope};
    use std::sync::{Arc, Mutex};

    type Seen = Arc<Mutex<Vec<String>>>;

    fn watch(ctx: &Context, name: &'static str, seen: &Seen) {
        let seen = seen.clone();
        ctx.on(move |event: &u32, _| seen.lock().unwrap().push(format!("{name} {event}")));
    }

    #[test]
    fn an_event_reaches_its_scope_and_those_above_from_the_root_down() {
        let seen = Seen::default();
        let root = Scope::new();
        let child = root.child();
        let sibling = root.child();
        watch(&child, "child", &seen);
        watch(&sibling, "sibling", &seen);
        watch(&root, "root", &seen);

        child.emit(&1_u32);
        root.emit(&2_u32);
        child.emit(&"an event of another type");
        assert_eq!(*seen.lock().unwrap(), ["root 1", "child 1", "root 2"]);
    }

    #[test]
    fn an_observer_is_given_the_context_that_emitted() {
        let root = Scope::new();
        root.on(|event: &u32, emitter| emitter.provide(Arc::new(*event)));
        let child = root.child();
        child.emit(&1_u32);

        assert_eq!(child.get::<u32>().ok(), Some(Arc::new(1)));
        assert_eq!(root.get::<u32>().ok(), None);
    }

    #[test]
    fn an_observer_that_panics_harms_neither_the_emitter_nor_the_next_observer() {
        let seen = Seen::default();
        let ctx = Scope::new();
        ctx.on(|_: &u32, _| panic!("a faulty observer"));
        watch(&ctx, "next", &seen);

        ctx.emit(&1_u32);
        assert_eq!(*seen.lock().unwrap(), ["next 1"]);
    }
}
