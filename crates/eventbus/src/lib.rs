//! Typed events and around-middleware on a [`Context`].
//!
//! Observers and handlers are unnamed contributions: what happens in a scope reaches those of that
//! scope and of every scope above it.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_eventbus::{EventBus, Hook};
//!
//! struct Greet;
//! impl Hook for Greet {
//!     type Input = String;
//!     type Output = String;
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let ctx = Scope::new();
//! ctx.around(Greet, |name, next| async move { next.run(name.to_uppercase()).await + "!" });
//!
//! let said = ctx.waterfall(Greet, "world".into(), |name| async move { format!("hello {name}") });
//! assert_eq!(said.await, "hello WORLD!");
//! # }
//! ```

mod subscription;
mod waterfall;

pub use subscription::{Lagged, Subscription};
pub use waterfall::{Hook, Next};

use minidsh_context::Context;
use std::any::{Any, type_name};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{pin::Pin, sync::Arc};

type Observer<E> = dyn Fn(&E, &Context) + Send + Sync;

/// Events and waterfalls, as methods of [`Context`].
pub trait EventBus: AsRef<Context> {
    /// Calls `observer` with each `E` and the context that emitted it.
    ///
    /// It runs inside `emit`, in order, and a panic in it is contained. An observer that may be
    /// slow should [`subscribe`](Self::subscribe) instead.
    fn on<E: Any>(&self, observer: impl Fn(&E, &Context) + Send + Sync + 'static) {
        self.as_ref().add::<Observer<E>>(Arc::new(observer));
    }

    /// A stream of each `E` from now on. A reader that lags loses events and delays no one.
    fn subscribe<E: Any + Clone + Send>(&self) -> Subscription<E> {
        Subscription::new(self.as_ref()).with(|event: &E, _| Some(event.clone()))
    }

    /// Tells the observers of `E`.
    fn emit<E: Any>(&self, event: &E) {
        for observer in self.as_ref().all::<Observer<E>>() {
            if catch_unwind(AssertUnwindSafe(|| observer(event, self.as_ref()))).is_err() {
                tracing::warn!(event = type_name::<E>(), "an observer panicked");
            }
        }
    }

    /// Wraps a hook. `handler` may change the value or the answer, call `next` again, or not at
    /// all. The first handler registered is the outermost.
    fn around<H: Hook, F>(
        &self,
        _: H,
        handler: impl Fn(H::Input, Next<H>) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = H::Output> + Send + 'static,
    {
        let boxed = move |value, next| Box::pin(handler(value, next)) as _;
        self.as_ref().add::<waterfall::Handler<H>>(Arc::new(boxed));
    }

    /// Passes `value` through the hook's handlers to `end`.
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
        Next::<H>::first(self.as_ref(), Box::new(move |value| Box::pin(end(value)))).run(value)
    }
}

impl EventBus for Context {}
