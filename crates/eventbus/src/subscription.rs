//! Events as a stream, behind a queue that never blocks the emitter.

use crate::EventBus;
use futures_util::{FutureExt, Stream, StreamExt};
use minidsh_context::{Context, Mounted};
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{self, Poll, Waker};

/// How many unread events a subscription holds.
const CAPACITY: usize = 65_536;

/// The reader fell more than 65,536 events behind, and the oldest were dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the reader lagged and missed {missed} events")]
#[non_exhaustive]
pub struct Lagged {
    /// How many were dropped.
    pub missed: u64,
}

struct Queue<T> {
    items: VecDeque<T>,
    missed: u64,
    reader: Option<Waker>,
}

/// A stream of events. It ends with its scope, and unregisters itself when dropped.
pub struct Subscription<T> {
    observers: Mounted,
    queue: Arc<Mutex<Queue<T>>>,
    ended: Pin<Box<dyn Future<Output = ()> + Send + Sync>>,
}

impl<T: Send + 'static> Subscription<T> {
    /// A stream of nothing yet; [`with`](Self::with) adds each type of event.
    pub fn new(ctx: &Context) -> Self {
        let queue = Arc::new(Mutex::new(Queue { items: VecDeque::new(), missed: 0, reader: None }));
        let (observers, ctx) = (ctx.group(), ctx.clone());
        Subscription { observers, queue, ended: Box::pin(async move { ctx.ended().await }.fuse()) }
    }

    /// Adds the events of type `E` that `pick` maps to an item.
    #[must_use]
    pub fn with<E: 'static>(
        self,
        pick: impl Fn(&E, &Context) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        let shared = self.queue.clone();
        self.observers.context().on(move |event, ctx| {
            let Some(item) = pick(event, ctx) else { return };
            let mut queue = lock(&shared);
            if queue.items.len() == CAPACITY {
                queue.items.pop_front();
                queue.missed += 1;
            }
            queue.items.push_back(item);
            queue.reader.take().into_iter().for_each(Waker::wake);
        });
        self
    }

    /// The next event, for callers who have no `StreamExt` in scope.
    pub async fn recv(&mut self) -> Option<Result<T, Lagged>> {
        self.next().await
    }
}

impl<T> Stream for Subscription<T> {
    type Item = Result<T, Lagged>;

    fn poll_next(
        mut self: Pin<&mut Self>,
        task: &mut task::Context<'_>,
    ) -> Poll<Option<Self::Item>> {
        // Only so that the end of the scope wakes the reader.
        _ = self.ended.as_mut().poll(task);
        let mut queue = lock(&self.queue);
        if queue.missed > 0 {
            return Poll::Ready(Some(Err(Lagged { missed: std::mem::take(&mut queue.missed) })));
        }
        if queue.items.is_empty() && !self.observers.context().has_ended() {
            queue.reader = Some(task.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(queue.items.pop_front().map(Ok))
    }
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        self.observers.unmount();
    }
}

fn lock<T>(queue: &Mutex<T>) -> MutexGuard<'_, T> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}
