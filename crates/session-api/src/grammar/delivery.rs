//! The rules for deliveries: each is taken once, may come early, and revives nothing.

use super::{Checked, require, require_small_identity};
use crate::{CallState, Expected, State, WaitDelivery};
use std::sync::Arc;

/// The most deliveries that may wait for a call to take them.
const MAX_EARLY: usize = 1000;

const MAX_BYTES: usize = 256 << 10;

impl State {
    /// `wait/delivery`
    pub(super) fn deliver(&mut self, delivery: &WaitDelivery) -> Checked {
        require_small_identity(delivery.by.as_ref())?;
        let bytes = delivery.key.len() + delivery.value.to_string().len();
        require(bytes <= MAX_BYTES, "a delivery is at most 256 KiB of JSON")?;
        if let Some(call) = self.recipient(delivery) {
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
            match self.recipient(&delivery) {
                Some(call) => call.received.push(delivery),
                None => kept.push(delivery),
            }
        }
        self.early_deliveries = Arc::new(kept);
    }

    /// The call that takes `delivery`. Those of a cancelled turn will never run again.
    fn recipient(&mut self, delivery: &WaitDelivery) -> Option<&mut CallState> {
        if self.cancel().is_some() {
            return None;
        }
        let calls = self.step.as_mut()?.calls.iter_mut();
        let mut waiting = calls.filter_map(|call| Some((call.expected(&delivery.key)?, call)));
        // Several calls may wait for one key. A value is for the first, and a deadline for the one
        // that is due first.
        let (_, call) = if delivery.timed_out {
            waiting.min_by_key(|(expected, _)| expected.deadline.unwrap_or(u64::MAX))?
        } else {
            waiting.next()?
        };
        Some(Arc::make_mut(call))
    }
}
