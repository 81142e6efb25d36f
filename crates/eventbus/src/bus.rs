//! Events and hooks, as methods of a context.

use crate::waterfall::{BoxedEnd, Handler};
use crate::{Hook, Next, Subscription, observer};
use minidsh_context::Context;
use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;

/// Events and waterfalls, as methods of [`Context`].
///
/// An observer or a handler stays until the scope or plugin that registered it ends.
pub trait EventBus: AsRef<Context> {
    /// Calls `observer` with each `E` and the context that emitted it.
    ///
    /// It runs inside `emit`, in order, and a panic in it is contained. An observer that may be
    /// slow should [`subscribe`](Self::subscribe) instead.
    fn on<E: Any>(&self, observer: impl Fn(&E, &Context) + Send + Sync + 'static) {
        observer::add(self.as_ref(), observer);
    }

    /// A stream of each later `E`. A reader that lags loses events and delays no one.
    fn subscribe<E: Any + Clone + Send>(&self) -> Subscription<E> {
        Subscription::new(self.as_ref()).with(|event: &E, _| Some(event.clone()))
    }

    /// Tells the observers of `E` in this scope and those above it, the root's first.
    fn emit<E: Any>(&self, event: &E) {
        observer::notify_all(self.as_ref(), event);
    }

    /// Wraps a hook. `handler` may change the value or the answer, and may call `next` once, again,
    /// or not at all.
    ///
    /// The root's handlers are outermost, and within a scope the first one registered is. A panic
    /// in a handler reaches whoever runs the waterfall.
    fn around<H: Hook, F>(
        &self,
        _: H,
        handler: impl Fn(H::Input, Next<H>) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = H::Output> + Send + 'static,
    {
        let handler: Arc<Handler<H>> = Arc::new(move |value, next| Box::pin(handler(value, next)));
        self.as_ref().add(handler);
    }

    /// Passes `value` through the hook's handlers to `end`, and the answer back through them.
    ///
    /// The handlers are those in reach at this call. `end` runs as often as they ask for it.
    fn waterfall<H: Hook, F, End>(
        &self,
        _: H,
        value: H::Input,
        end: End,
    ) -> Pin<Box<dyn Future<Output = H::Output> + Send>>
    where
        End: Fn(H::Input) -> F + Send + Sync + 'static,
        F: Future<Output = H::Output> + Send + 'static,
    {
        let end: BoxedEnd<H> = Box::new(move |value| Box::pin(end(value)));
        Next::<H>::first(self.as_ref(), end).run(value)
    }
}

impl EventBus for Context {}
