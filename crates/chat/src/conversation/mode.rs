//! Shift-Tab, which goes from one mode to the next.

use super::Conversation;
use crate::status::mode_control;
use std::time::{Duration, Instant};

/// During a turn a mode holds only once the key has rested so long. On the way to a stricter mode,
/// the user passes laxer ones.
const REST_TIME: Duration = Duration::from_millis(1500);

/// The mode that Shift-Tab has come to during a turn. It does not hold yet.
pub(super) struct PendingMode {
    pub(super) name: String,
    chosen_at: Instant,
}

impl Conversation {
    pub(super) async fn cycle_mode(&mut self) {
        let Some(control) = mode_control(&self.agent) else { return };
        let shown = match self.next_mode.take() {
            Some(pending) => pending.name,
            None => control.current(&self.agent),
        };
        if let Some(name) = control.after(&shown) {
            self.next_mode = Some(PendingMode { name, chosen_at: Instant::now() });
        }
        self.apply_settled_mode().await;
    }

    pub(super) async fn apply_settled_mode(&mut self) {
        let is_running = self.work.turn_began.is_some();
        let settled =
            self.next_mode.take_if(|mode| !is_running || mode.chosen_at.elapsed() >= REST_TIME);
        if let Some(mode) = settled
            && let Some(control) = mode_control(&self.agent)
        {
            self.report(control.set(&self.agent, &mode.name).await);
            self.needs_frame = true;
        }
    }
}
