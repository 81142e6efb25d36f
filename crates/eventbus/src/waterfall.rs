//! The chain of handlers around one hook.

use futures_util::future::BoxFuture;
use minidsh_context::Context;
use std::any::type_name;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

/// A point that handlers can wrap, named by a unit struct.
///
/// The crate that defines a hook runs it with [`waterfall`](crate::EventBus::waterfall), and says
/// on the struct when it runs and whether it may run twice. Plugins wrap it with
/// [`around`](crate::EventBus::around).
///
/// ```
/// use minidsh_eventbus::context::Scope;
/// use minidsh_eventbus::{EventBus, Hook};
///
/// /// Runs once for each price that is asked for.
/// struct Price;
///
/// impl Hook for Price {
///     type Input = &'static str;
///     type Output = u32;
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let ctx = Scope::new();
/// ctx.around(Price, async |item, next| if item == "water" { 0 } else { next.run(item).await });
///
/// assert_eq!(ctx.waterfall(Price, "tea", async |_| 3).await, 3);
/// assert_eq!(ctx.waterfall(Price, "water", async |_| 3).await, 0);
/// # }
/// ```
pub trait Hook: 'static {
    /// What goes down the chain.
    type Input: Send + 'static;
    /// What comes back up.
    type Output: Send + 'static;
}

type Answer<H> = BoxFuture<'static, <H as Hook>::Output>;
pub(crate) type Handler<H> = dyn Fn(<H as Hook>::Input, Next<H>) -> Answer<H> + Send + Sync;
/// What does the work, after the last handler.
pub(crate) type BoxedEnd<H> = Box<dyn Fn(<H as Hook>::Input) -> Answer<H> + Send + Sync>;

struct Chain<H: Hook> {
    ctx: Context,
    handlers: Vec<Arc<Handler<H>>>,
    end: BoxedEnd<H>,
}

/// The rest of a waterfall, as a handler sees it.
pub struct Next<H: Hook> {
    chain: Arc<Chain<H>>,
    /// The index of the handler that `run` calls. Past the last one comes the end.
    position: usize,
}

impl<H: Hook> Next<H> {
    pub(crate) fn first(ctx: &Context, end: BoxedEnd<H>) -> Self {
        let chain = Chain { ctx: ctx.clone(), handlers: ctx.all::<Handler<H>>(), end };
        Next { chain: Arc::new(chain), position: 0 }
    }

    /// Runs the remaining handlers, and then the end. Each call runs them afresh.
    pub fn run(&self, value: H::Input) -> Pin<Box<dyn Future<Output = H::Output> + Send>> {
        let Some(handler) = self.chain.handlers.get(self.position) else {
            return (self.chain.end)(value);
        };
        let rest = Next { chain: self.chain.clone(), position: self.position + 1 };
        handler(value, rest)
    }

    /// The context in which the waterfall runs, which may be below the handler's own.
    pub fn context(&self) -> &Context {
        &self.chain.ctx
    }
}

// Not derived, since that would ask the same of `H`.
impl<H: Hook> Clone for Next<H> {
    fn clone(&self) -> Self {
        Next { chain: self.chain.clone(), position: self.position }
    }
}

impl<H: Hook> fmt::Debug for Next<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next")
            .field("hook", &type_name::<H>())
            .field("handlers_left", &(self.chain.handlers.len() - self.position))
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EventBus;
    use minidsh_context::Scope;

    struct Trace;

    impl Hook for Trace {
        type Input = String;
        type Output = String;
    }

    async fn run(ctx: &Context) -> String {
        ctx.waterfall(Trace, "in".into(), async |text| format!("{text} end")).await
    }

    /// Adds a handler that leaves its name on the way down and on the way up.
    fn sign(ctx: &Context, name: &'static str) {
        ctx.around(Trace, move |text, next| async move {
            let answer = next.run(format!("{text} {name}")).await;
            format!("{answer} {name}")
        });
    }

    #[tokio::test]
    async fn without_handlers_the_end_answers() {
        assert_eq!(run(&Scope::new()).await, "in end");
    }

    #[tokio::test]
    async fn the_root_is_outermost_and_then_the_first_registered() {
        let root = Scope::new();
        let child = root.child();
        sign(&child, "first");
        sign(&child, "second");
        sign(&root, "root");

        assert_eq!(run(&child).await, "in root first second end second first root");
        assert_eq!(run(&root).await, "in root end root");
    }

    #[tokio::test]
    async fn a_handler_may_repeat_the_rest() {
        let ctx = Scope::new();
        ctx.around(Trace, async |text, next| {
            let once = next.clone().run(text).await;
            next.run(once).await
        });
        sign(&ctx, "inner");
        assert_eq!(run(&ctx).await, "in inner end inner inner end inner");
    }

    #[tokio::test]
    async fn a_handler_may_skip_the_rest() {
        let ctx = Scope::new();
        ctx.around(Trace, async |_, _| "cached".into());
        sign(&ctx, "inner");
        assert_eq!(run(&ctx).await, "cached");
    }

    #[tokio::test]
    async fn a_handler_sees_the_context_in_which_the_waterfall_runs() {
        let root = Scope::new();
        root.around(Trace, async |_, next| next.context().get::<str>().unwrap().to_string());
        let child = root.child();
        child.provide::<str>(Arc::from("the child's"));
        assert_eq!(run(&child).await, "the child's");
    }
}
