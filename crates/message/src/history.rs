//! A list that only grows, so that a snapshot of it is a length.

use crate::Message;
use serde::{Serialize, Serializer};
use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, ops::Index};

struct Shared<T> {
    items: boxcar::Vec<Arc<T>>,
    /// The length of the longest clone, which alone may push in place.
    claimed: AtomicUsize,
    /// Each fold's state, and how many items it has seen.
    folds: Mutex<Vec<(usize, Box<dyn Any + Send>)>>,
}

/// A list of messages that clones and grows in constant time.
///
/// Clones share their items. Pushing to a clone that another has outgrown copies the pointers once.
pub struct History<T = Message> {
    shared: Arc<Shared<T>>,
    len: usize,
}

impl<T> History<T> {
    /// An empty history.
    pub fn new() -> Self {
        let (claimed, folds) = Default::default();
        History { shared: Arc::new(Shared { items: boxcar::Vec::new(), claimed, folds }), len: 0 }
    }

    /// How many items it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The item at `index`, which can be shared with another history.
    pub fn get(&self, index: usize) -> Option<&Arc<T>> {
        self.shared.items.get(index).filter(|_| index < self.len)
    }

    /// The newest item.
    pub fn last(&self) -> Option<&T> {
        self.iter().next_back()
    }

    /// The items, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        self.iter_from(0)
    }

    /// The items from `index` on.
    pub fn iter_from(
        &self,
        index: usize,
    ) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator + Clone {
        (index..self.len).map(|index| &*self.shared.items[index])
    }

    /// Adds an item. No clone sees it.
    pub fn push(&mut self, item: impl Into<Arc<T>>) {
        let order = Ordering::SeqCst;
        while self.shared.claimed.compare_exchange(self.len, self.len + 1, order, order).is_err() {
            *self = (0..self.len).map(|index| self.shared.items[index].clone()).collect();
        }
        self.shared.items.push(item.into());
        self.len += 1;
    }

    /// Folds the history, going on from where the last fold of type `S` stopped.
    ///
    /// This is how a step costs only what is new in it. `advance` gets the kept state and the index
    /// of the first item that it has not seen. If there is no such state, or `reusable` rejects it,
    /// the fold begins again from `fresh`.
    pub fn fold_kept<S: Any + Send, R>(
        &self,
        reusable: impl FnOnce(&S) -> bool,
        fresh: impl FnOnce() -> S,
        advance: impl FnOnce(&mut S, usize) -> R,
    ) -> R {
        let folds = || self.shared.folds.lock().unwrap_or_else(PoisonError::into_inner);
        // Taken out while in use, so that a fold that panics leaves no half-made state.
        let kept = folds().extract_if(.., |(_, state)| state.is::<S>()).last();
        let (seen, mut state) = kept
            .and_then(|(seen, state)| Some((seen, state.downcast::<S>().ok()?)))
            .filter(|(seen, state)| *seen <= self.len && reusable(state))
            .unwrap_or_else(|| (0, Box::new(fresh())));
        let answer = advance(&mut state, seen);
        folds().push((self.len, state));
        answer
    }
}

impl<T> Clone for History<T> {
    fn clone(&self) -> Self {
        History { shared: self.shared.clone(), len: self.len }
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Index<usize> for History<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        self.get(index).unwrap_or_else(|| panic!("no item {index} in a history of {}", self.len))
    }
}

impl<T> FromIterator<Arc<T>> for History<T> {
    fn from_iter<I: IntoIterator<Item = Arc<T>>>(items: I) -> Self {
        let mut history = History::new();
        items.into_iter().for_each(|item| history.push(item));
        history
    }
}

impl FromIterator<Message> for History {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        messages.into_iter().map(Arc::new).collect()
    }
}

impl<T: PartialEq> PartialEq for History<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: fmt::Debug> fmt::Debug for History<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<T: Serialize> Serialize for History<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
