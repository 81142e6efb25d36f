//! Shift-Tab, which goes from one mode to the next.

use super::Conversation;
use crate::status::mode_control;
use std::time::{Duration, Instant};

/// During a turn a mode holds only once the key has rested so long. On the way to a stricter mode,
/// the user passes laxer ones.
const REST_TIME: Duration = Duration::from_millis(1500);

impl Conversation {
    pub(super) async fn cycle_mode(&mut self) {
        let Some(control) = mode_control(&self.agent) else { return };
        let shown =
            self.next_mode.take().map_or_else(|| control.current(&self.agent), |(mode, _)| mode);
        self.next_mode = control.after(&shown).map(|mode| (mode, Instant::now()));
        self.apply_settled_mode().await;
    }

    pub(super) async fn apply_settled_mode(&mut self) {
        let is_running = self.work.turn_began.is_some();
        let settled =
            self.next_mode.take_if(|(_, since)| !is_running || since.elapsed() >= REST_TIME);
        if let Some((mode, _)) = settled
            && let Some(control) = mode_control(&self.agent)
        {
            self.report(control.set(&self.agent, &mode).await);
            self.needs_frame = true;
        }
    }
}
