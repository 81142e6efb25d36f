//! Events as a stream, behind a queue that never blocks the emitter.

use crate::observer;
use futures_util::{FutureExt, Stream, StreamExt};
use minidsh_context::{Context, Mounted};
use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{self, Poll, Waker};

/// How many unread events a subscription holds.
const CAPACITY: usize = 65_536;

/// The reader fell more than 65,536 events behind, or more than its subscription's
/// [bytes](Subscription::with_size), and the oldest were dropped.
///
/// The stream goes on after this, with the oldest event that was kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the reader lagged and missed {missed} events")]
#[non_exhaustive]
pub struct Lagged {
    /// How many were dropped.
    pub missed: u64,
}

type SizeOf<T> = dyn Fn(&T) -> usize + Send + Sync;

struct Queue<T> {
    items: VecDeque<Unread<T>>,
    /// The sum of the items' bytes.
    bytes: usize,
    max_bytes: usize,
    /// Without it, items count as no bytes.
    size_of: Option<Arc<SizeOf<T>>>,
    /// How many items were dropped since the reader was last told.
    missed: u64,
    /// Set while the reader waits.
    reader: Option<Waker>,
}

struct Unread<T> {
    item: T,
    bytes: usize,
}

impl<T> Queue<T> {
    fn new() -> Self {
        Queue {
            items: VecDeque::new(),
            bytes: 0,
            max_bytes: usize::MAX,
            size_of: None,
            missed: 0,
            reader: None,
        }
    }

    fn pop(&mut self) -> Option<T> {
        let oldest = self.items.pop_front()?;
        self.bytes -= oldest.bytes;
        Some(oldest.item)
    }

    fn push(&mut self, item: T, bytes: usize) {
        // Events come in bursts, so one huge item would otherwise cost even a prompt reader some.
        let bytes = bytes.min(self.max_bytes.div_ceil(2));
        while self.items.len() == CAPACITY || self.bytes > self.max_bytes - bytes {
            self.pop();
            self.missed += 1;
        }
        self.bytes += bytes;
        self.items.push_back(Unread { item, bytes });
        if let Some(reader) = self.reader.take() {
            reader.wake();
        }
    }
}

/// A stream of events. It ends with its scope, once what is queued has been read, and unregisters
/// itself when dropped.
pub struct Subscription<T> {
    observers: Mounted,
    queue: Arc<Mutex<Queue<T>>>,
    scope_ended: Pin<Box<dyn Future<Output = ()> + Send + Sync>>,
}

impl<T: Send + 'static> Subscription<T> {
    /// A stream of nothing yet; [`with`](Self::with) adds each type of event.
    pub fn new(ctx: &Context) -> Self {
        let watched = ctx.clone();
        // Fused, since it is polled again for each item that is left after the end.
        let scope_ended = async move { watched.ended().await }.fuse();
        Subscription {
            observers: ctx.group(),
            queue: Arc::new(Mutex::new(Queue::new())),
            scope_ended: Box::pin(scope_ended),
        }
    }

    /// Adds the events of type `E` that `pick` maps to an item.
    ///
    /// Events of all the types share one queue, so they arrive in the order of their emission.
    #[must_use]
    pub fn with<E: 'static>(
        self,
        pick: impl Fn(&E, &Context) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        let queue = self.queue.clone();
        observer::add(self.observers.context(), move |event, ctx| {
            let Some(item) = pick(event, ctx) else { return };
            // Measured outside the lock, since that may take long and the reader would wait.
            let size_of = lock(&queue).size_of.clone();
            let bytes = size_of.map_or(0, |size_of| size_of(&item));
            lock(&queue).push(item, bytes);
        });
        self
    }

    /// Limits the unread items to `max_bytes` together, where `size_of` gives an item's bytes. Past
    /// that the oldest are dropped, as they are past the limit on their number.
    ///
    /// An item counts as at most half of `max_bytes`, so one of any size reaches a reader who keeps
    /// up, and at most two that large are held. Items that are queued already are not measured.
    ///
    /// ```
    /// use minidsh_eventbus::{EventBus, context::Scope};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let ctx = Scope::new();
    /// let mut words = ctx.subscribe::<&str>().with_size(10, |word| word.len());
    /// for word in ["one", "two", "three"] {
    ///     ctx.emit(&word);
    /// }
    /// assert_eq!(words.recv().await.unwrap().unwrap_err().missed, 1);
    /// assert_eq!(words.recv().await, Some(Ok("two")));
    /// # }
    /// ```
    #[must_use]
    pub fn with_size(
        self,
        max_bytes: usize,
        size_of: impl Fn(&T) -> usize + Send + Sync + 'static,
    ) -> Self {
        let mut queue = lock(&self.queue);
        queue.max_bytes = max_bytes;
        queue.size_of = Some(Arc::new(size_of));
        drop(queue);
        self
    }

    /// The next event, for callers who have no `StreamExt` in scope. None once the stream is over.
    ///
    /// # Errors
    ///
    /// [`Lagged`], once, in the place of events that were dropped.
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
        _ = self.scope_ended.as_mut().poll(task);

        let mut queue = lock(&self.queue);
        if queue.missed > 0 {
            let missed = std::mem::take(&mut queue.missed);
            return Poll::Ready(Some(Err(Lagged { missed })));
        }
        if let Some(item) = queue.pop() {
            return Poll::Ready(Some(Ok(item)));
        }
        if self.observers.context().has_ended() {
            return Poll::Ready(None);
        }
        queue.reader = Some(task.waker().clone());
        Poll::Pending
    }
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        self.observers.unmount();
    }
}

impl<T> fmt::Debug for Subscription<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unread = lock(&self.queue).items.len();
        f.debug_struct("Subscription").field("unread", &unread).finish_non_exhaustive()
    }
}

fn lock<T>(queue: &Mutex<T>) -> MutexGuard<'_, T> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EventBus;
    use minidsh_context::Scope;
    use std::time::Duration;

    /// On the paused clock the timeout comes only if nothing else can happen.
    async fn unless_stalled<T>(work: impl Future<Output = T>) -> T {
        tokio::time::timeout(Duration::from_secs(3600), work).await.expect("the reader stalled")
    }

    #[tokio::test(start_paused = true)]
    async fn events_of_several_types_arrive_in_order_even_after_the_end() {
        let ctx = Scope::new();
        let events = Subscription::new(&ctx)
            .with(|number: &u32, _| number.checked_sub(1).map(|less| less.to_string()))
            .with(|word: &&str, _| Some(word.to_string()));
        ctx.emit(&2_u32);
        ctx.emit(&"two");
        ctx.emit(&0_u32);
        ctx.emit(&4_u32);
        drop(ctx);

        let received: Vec<String> = unless_stalled(events.map(Result::unwrap).collect()).await;
        assert_eq!(received, ["1", "two", "3"]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_event_wakes_a_waiting_reader() {
        let ctx = Scope::new();
        let mut events = ctx.subscribe::<u32>();
        let reader = tokio::spawn(async move { events.recv().await });
        tokio::task::yield_now().await;

        ctx.emit(&1_u32);
        assert_eq!(unless_stalled(reader).await.unwrap(), Some(Ok(1)));
    }

    #[tokio::test(start_paused = true)]
    async fn the_end_of_a_parent_wakes_a_waiting_reader() {
        let parent = Scope::new();
        let child = parent.child();
        let reader = tokio::spawn(child.subscribe::<u32>().count());
        tokio::task::yield_now().await;

        drop(parent);
        assert_eq!(unless_stalled(reader).await.unwrap(), 0);
    }

    #[tokio::test(start_paused = true)]
    async fn a_reader_that_lags_is_told_once_and_keeps_the_newest() {
        let ctx = Scope::new();
        let mut events = ctx.subscribe::<u32>();
        for event in 0..65_536 + 10_u32 {
            ctx.emit(&event);
        }
        drop(ctx);

        assert_eq!(events.recv().await, Some(Err(Lagged { missed: 10 })));
        assert_eq!(events.recv().await, Some(Ok(10)));
        assert_eq!(unless_stalled(events.count()).await, 65_535);
    }

    /// Emits items that are their own size, with 100 bytes allowed. An error is a number missed.
    async fn check_sizes(emitted: &[usize], expected: &[Result<usize, u64>]) {
        let ctx = Scope::new();
        let events = ctx.subscribe::<usize>().with_size(100, |size| *size);
        for size in emitted {
            ctx.emit(size);
        }
        drop(ctx);
        let read: Vec<_> = events.map(|item| item.map_err(|lagged| lagged.missed)).collect().await;
        assert_eq!(read, expected, "after {emitted:?}");
    }

    #[tokio::test]
    async fn past_its_bytes_a_subscription_drops_the_oldest() {
        check_sizes(&[20, 30, 50], &[Ok(20), Ok(30), Ok(50)]).await;
        check_sizes(&[10, 10, 45, 46], &[Err(2), Ok(45), Ok(46)]).await;
    }

    #[tokio::test]
    async fn one_huge_item_displaces_nothing_and_only_two_are_held() {
        check_sizes(&[1, usize::MAX, 2], &[Ok(1), Ok(usize::MAX), Ok(2)]).await;
        check_sizes(&[500, 600, 700], &[Err(1), Ok(600), Ok(700)]).await;
    }

    #[tokio::test]
    async fn what_has_been_read_no_longer_counts() {
        let ctx = Scope::new();
        let mut events = ctx.subscribe::<usize>().with_size(100, |size| *size);
        for _ in 0..5 {
            ctx.emit(&50_usize);
            assert_eq!(events.recv().await, Some(Ok(50)));
        }
    }

    #[test]
    fn a_dropped_subscription_holds_no_event() {
        let ctx = Scope::new();
        drop(ctx.subscribe::<Arc<()>>());
        let event = Arc::new(());
        ctx.emit(&event);
        assert_eq!(Arc::strong_count(&event), 1);
    }
}
