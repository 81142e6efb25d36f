//! What waits to be shown. Observers of the agent only add to it, so drawing never holds up a turn.

use crate::activity::Activity;
use crate::row::{Paint, style};
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use tokio::sync::Notify;

/// Of what a running call prints, only the end is shown, so no more than this is kept waiting.
const MAX_PROGRESS_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Inbox {
    waiting: Mutex<Waiting>,
    arrival: Notify,
}

#[derive(Default)]
struct Waiting {
    activities: VecDeque<Activity>,
    last_warning: String,
}

impl Inbox {
    pub(crate) fn show(&self, activity: Activity) {
        let activities = &mut self.waiting().activities;
        if let Activity::Progress(key, more) = &activity
            && let Some(Activity::Progress(last_key, text)) = activities.back_mut()
            && key == last_key
        {
            if text.len() > MAX_PROGRESS_BYTES {
                text.clear();
            }
            text.push_str(more);
        } else {
            activities.push_back(activity);
        }
        self.arrival.notify_one();
    }

    /// A notice may come both from the agent and from the program that made the agent.
    pub(crate) fn warn(&self, text: &str) {
        let last = std::mem::replace(&mut self.waiting().last_warning, text.to_owned());
        if last != text {
            self.show(Activity::note(style::WARNING, text));
        }
    }

    pub(super) fn next(&self) -> Option<Activity> {
        self.waiting().activities.pop_front()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting().activities.is_empty()
    }

    pub(super) async fn arrival(&self) {
        self.arrival.notified().await;
    }

    pub(crate) fn take_notes(&self) -> Vec<String> {
        let mut lines = Vec::new();
        while let Some(activity) = self.next() {
            if let Activity::Note(rows) = activity {
                lines.extend(rows.iter().map(|row| row.painted(Paint::Nothing)));
            }
        }
        lines
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
