//! The rules for deliveries: each is taken once, may come early, and revives nothing.

use super::{Checked, require, require_small_identity};
use crate::{CallState, Expected, State, WaitDelivery};
use std::sync::Arc;

/// The most deliveries that may wait for a call to take them.
const MAX_EARLY: usize = 1000;

impl State {
    /// `wait/delivery`
    pub(super) fn deliver(&mut self, delivery: &WaitDelivery) -> Checked {
        require_small_identity(delivery.by.as_ref())?;
        if let Some(call) = self.call_expecting(&delivery.key) {
            call.received.push(Arc::new(delivery.clone()));
            return Ok(());
        }

        // A webhook can overtake the tool that waits for it. A deadline or an answer cannot.
        let can_come_early = !delivery.timed_out && !Expected::is_call_key(&delivery.key);
        require(can_come_early, "nothing waits for it")?;
        // They are held in memory, so a sender must not be able to add them without end.
        require(self.early_deliveries.len() < MAX_EARLY, "1,000 deliveries were never taken")?;

        Arc::make_mut(&mut self.early_deliveries).push(Arc::new(delivery.clone()));
        Ok(())
    }

    /// Gives each call that has just begun to wait what came for it before.
    pub(super) fn hand_over_early_deliveries(&mut self) {
        let early = std::mem::take(&mut self.early_deliveries);
        let mut kept = Vec::new();
        for delivery in early.iter().cloned() {
            match self.call_expecting(&delivery.key) {
                Some(call) => call.received.push(delivery),
                None => kept.push(delivery),
            }
        }
        self.early_deliveries = Arc::new(kept);
    }

    /// The first call that waits for `key`. Those of a cancelled turn will never run again.
    fn call_expecting(&mut self, key: &str) -> Option<&mut CallState> {
        if self.cancel().is_some() {
            return None;
        }
        let calls = &mut self.step.as_mut()?.calls;
        calls.iter_mut().find(|call| call.expects(key)).map(Arc::make_mut)
    }
}
