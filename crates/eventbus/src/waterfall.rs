//! The chain of handlers around one hook.

use futures_util::future::BoxFuture;
use minidsh_context::Context;
use std::{pin::Pin, sync::Arc};

/// A point that handlers can wrap, named by a unit struct.
pub trait Hook: 'static {
    /// What goes down the chain.
    type Input: Send + 'static;
    /// What comes back up.
    type Output: Send + 'static;
}

type Answer<H> = BoxFuture<'static, <H as Hook>::Output>;
pub(crate) type Handler<H> = dyn Fn(<H as Hook>::Input, Next<H>) -> Answer<H> + Send + Sync;
type End<H> = Box<dyn Fn(<H as Hook>::Input) -> Answer<H> + Send + Sync>;

struct Chain<H: Hook> {
    ctx: Context,
    handlers: Vec<Arc<Handler<H>>>,
    end: End<H>,
}

/// The rest of a waterfall, as a handler sees it.
pub struct Next<H: Hook> {
    chain: Arc<Chain<H>>,
    at: usize,
}

impl<H: Hook> Next<H> {
    pub(crate) fn first(ctx: &Context, end: End<H>) -> Self {
        let chain = Chain { ctx: ctx.clone(), handlers: ctx.all::<Handler<H>>(), end };
        Next { chain: Arc::new(chain), at: 0 }
    }

    /// Runs the remaining handlers, and then the end.
    pub fn run(&self, value: H::Input) -> Pin<Box<dyn Future<Output = H::Output> + Send>> {
        match self.chain.handlers.get(self.at) {
            Some(handler) => handler(value, Next { chain: self.chain.clone(), at: self.at + 1 }),
            None => (self.chain.end)(value),
        }
    }

    /// The context in which the waterfall runs, which may be below the handler's own.
    pub fn context(&self) -> &Context {
        &self.chain.ctx
    }
}

impl<H: Hook> Clone for Next<H> {
    fn clone(&self) -> Self {
        Next { chain: self.chain.clone(), at: self.at }
    }
}
