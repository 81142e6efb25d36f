//! A list whose clones share their items.
//!
//! Items are only ever added at the end, so all the clones of a list can read from one store, and
//! each needs to remember only how many of the items are its own.

use crate::Message;
use serde::{Serialize, Serializer};
use std::any::Any;
use std::fmt;
use std::ops::Index;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What the clones of a history have in common.
struct Shared<T> {
    items: boxcar::Vec<Arc<T>>,
    /// The length of the longest clone, which alone may push in place.
    longest: AtomicUsize,
    folds: Mutex<Vec<KeptFold>>,
}

/// Where a call of [`History::fold_kept`] stopped.
struct KeptFold {
    /// How many items the state has taken in.
    seen: usize,
    state: Box<dyn Any + Send>,
}

/// A list of messages that clones and grows in constant time.
///
/// Clones share their items, yet each behaves as a list of its own. Pushing to a clone that another
/// has outgrown copies the pointers once.
///
/// # Panics
///
/// Indexing past the end panics; [`get`](Self::get) does not.
pub struct History<T = Message> {
    shared: Arc<Shared<T>>,
    /// How many of the shared items belong to this clone.
    len: usize,
}

impl<T> History<T> {
    /// An empty history.
    pub fn new() -> Self {
        let shared = Shared {
            items: boxcar::Vec::new(),
            longest: AtomicUsize::new(0),
            folds: Mutex::new(Vec::new()),
        };
        History { shared: Arc::new(shared), len: 0 }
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
        // Any items past `len` are those of a longer clone.
        if index >= self.len {
            return None;
        }
        self.shared.items.get(index)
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
        // The second try succeeds, since no one else has the copy.
        while !self.claim_next_slot() {
            *self = self.unshared();
        }
        self.shared.items.push(item.into());
        self.len += 1;
    }

    /// Takes the shared slot after this clone's last item, unless another clone has taken it.
    fn claim_next_slot(&self) -> bool {
        let longest = &self.shared.longest;
        longest.compare_exchange(self.len, self.len + 1, Ordering::SeqCst, Ordering::SeqCst).is_ok()
    }

    /// The same items, in a store that no other clone uses.
    fn unshared(&self) -> Self {
        (0..self.len).map(|index| self.shared.items[index].clone()).collect()
    }

    /// Folds the history, going on from where the last fold of type `S` stopped.
    ///
    /// This is how a step costs only what is new in it. `advance` gets the kept state and the index
    /// of the first item that it has not seen. If there is no such state, or `reusable` rejects it,
    /// the fold begins again from `fresh`.
    ///
    /// ```
    /// use minidsh_message::{History, Message};
    ///
    /// struct Bytes(usize);
    ///
    /// fn bytes(history: &History) -> usize {
    ///     history.fold_kept(|_| true, || Bytes(0), |total, seen| {
    ///         for message in history.iter_from(seen) {
    ///             total.0 += message.content.len();
    ///         }
    ///         total.0
    ///     })
    /// }
    ///
    /// let mut history = History::from_iter([Message::user("Hello")]);
    /// assert_eq!(bytes(&history), 5);
    /// history.push(Message::assistant("Hi"));
    /// assert_eq!(bytes(&history), 7); // reads only the new message
    /// ```
    pub fn fold_kept<S: Any + Send, R>(
        &self,
        reusable: impl FnOnce(&S) -> bool,
        fresh: impl FnOnce() -> S,
        advance: impl FnOnce(&mut S, usize) -> R,
    ) -> R {
        // Taken out while in use, so that a fold that panics leaves no half-made state.
        let (seen, mut state) = match self.take_fold(reusable) {
            Some(kept) => kept,
            None => (0, Box::new(fresh())),
        };
        let answer = advance(&mut state, seen);
        self.folds().push(KeptFold { seen: self.len, state });
        answer
    }

    /// Removes the kept state of type `S`. If this clone can go on from it, returns how many items
    /// it has seen, and the state.
    fn take_fold<S: Any>(&self, reusable: impl FnOnce(&S) -> bool) -> Option<(usize, Box<S>)> {
        // Folds that ran at the same time may each have left a state. Only the latest is of use.
        let kept = self.folds().extract_if(.., |fold| fold.state.is::<S>()).last()?;
        if kept.seen > self.len {
            // It has taken in items of a longer clone.
            return None;
        }
        let state = kept.state.downcast::<S>().ok()?;
        if !reusable(&state) {
            return None;
        }
        Some((kept.seen, state))
    }

    fn folds(&self) -> MutexGuard<'_, Vec<KeptFold>> {
        self.shared.folds.lock().unwrap_or_else(PoisonError::into_inner)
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
        for item in items {
            history.push(item);
        }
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

#[cfg(test)]
mod tests;
