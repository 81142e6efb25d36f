//! When each session is next to be looked at. The logs say the same, so nothing here is stored.

use minidsh_session_api::SessionId;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The wait before a retry doubles from the first of these to the second. An attempt may pay for a
/// model call, and then fail to log it.
const FIRST_RETRY_MS: u64 = 5000;
const LONGEST_RETRY_MS: u64 = 600_000;

#[derive(Default)]
pub(super) struct Timers(Mutex<Schedule>);

#[derive(Default)]
struct Schedule {
    in_order: BTreeSet<(u64, SessionId)>,
    by_session: HashMap<SessionId, u64>,
    /// The last wait of each session that has failed since it last came to rest.
    retry_delays: HashMap<SessionId, u64>,
}

impl Schedule {
    fn set(&mut self, id: &SessionId, time: Option<u64>) {
        if let Some(old) = self.by_session.remove(id) {
            self.in_order.remove(&(old, id.clone()));
        }
        if let Some(time) = time {
            self.by_session.insert(id.clone(), time);
            self.in_order.insert((time, id.clone()));
        }
    }
}

impl Timers {
    /// Sets the session's one timer, in milliseconds since 1970, or clears it.
    pub(super) fn set(&self, id: &SessionId, time: Option<u64>) {
        let mut schedule = self.lock();
        schedule.retry_delays.remove(id);
        schedule.set(id, time);
    }

    /// Sets it for another attempt after a failure.
    pub(super) fn retry(&self, id: &SessionId, now: u64) {
        let mut schedule = self.lock();
        let delay = match schedule.retry_delays.get(id) {
            Some(last) => (last * 2).min(LONGEST_RETRY_MS),
            None => FIRST_RETRY_MS,
        };
        schedule.retry_delays.insert(id.clone(), delay);
        schedule.set(id, Some(now + delay));
    }

    /// Takes the session that has been due for longest, if any is due.
    pub(super) fn take_due(&self, now: u64) -> Option<SessionId> {
        let mut schedule = self.lock();
        let (earliest, _) = schedule.in_order.first()?;
        if *earliest > now {
            return None;
        }
        let (_, id) = schedule.in_order.pop_first()?;
        schedule.by_session.remove(&id);
        Some(id)
    }

    fn lock(&self) -> MutexGuard<'_, Schedule> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_grow_further_apart_until_the_session_rests() {
        let timers = Timers::default();
        let id: SessionId = "s".parse().unwrap();
        let next_delay = || {
            timers.retry(&id, 0);
            timers.lock().by_session[&id] / 1000
        };
        assert_eq!([(); 9].map(|()| next_delay()), [5, 10, 20, 40, 80, 160, 320, 600, 600]);
        timers.set(&id, None);
        assert_eq!(next_delay(), 5);
    }
}
