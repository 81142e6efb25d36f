//! When each session is next to be looked at. The logs say the same, so nothing here is stored.

use minidsh_session_api::SessionId;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(super) struct Timers(Mutex<Schedule>);

#[derive(Default)]
struct Schedule {
    in_order: BTreeSet<(u64, SessionId)>,
    by_session: HashMap<SessionId, u64>,
}

impl Timers {
    /// Sets the session's one timer, in milliseconds since 1970, or clears it.
    pub(super) fn set(&self, id: &SessionId, time: Option<u64>) {
        let mut schedule = self.lock();
        if let Some(old) = schedule.by_session.remove(id) {
            schedule.in_order.remove(&(old, id.clone()));
        }
        if let Some(time) = time {
            schedule.by_session.insert(id.clone(), time);
            schedule.in_order.insert((time, id.clone()));
        }
    }

    /// Takes the session that has been due for longest, if any is due.
    pub(super) fn take_due(&self, now: u64) -> Option<SessionId> {
        let mut schedule = self.lock();
        schedule.in_order.first().filter(|(time, _)| *time <= now)?;
        let (_, id) = schedule.in_order.pop_first()?;
        schedule.by_session.remove(&id);
        Some(id)
    }

    fn lock(&self) -> MutexGuard<'_, Schedule> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
