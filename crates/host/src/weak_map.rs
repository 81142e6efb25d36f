//! One shared value for each session, for as long as someone holds it.

use minidsh_session_api::SessionId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

pub(crate) struct WeakMap<T>(Mutex<HashMap<SessionId, Weak<T>>>);

impl<T: Default> WeakMap<T> {
    pub(crate) fn new() -> Self {
        WeakMap(Mutex::new(HashMap::new()))
    }

    /// The value that someone holds for `id`, or else a new one.
    pub(crate) fn share(&self, id: &SessionId) -> Arc<T> {
        let mut values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values.get(id).and_then(Weak::upgrade) {
            return value;
        }
        // Swept only when the table would grow, and then left half empty, so that sweeps are rare.
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            let held = values.len();
            values.reserve(held);
        }
        let value = Arc::default();
        values.insert(id.clone(), Arc::downgrade(&value));
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_that_no_one_holds_do_not_pile_up() {
        let map = WeakMap::<u8>::new();
        let held = map.share(&"held".parse().unwrap());
        for number in 0..10_000 {
            map.share(&number.to_string().parse().unwrap());
        }
        assert!(map.0.lock().unwrap().len() < 20);
        assert!(Arc::ptr_eq(&held, &map.share(&"held".parse().unwrap())));
    }
}
