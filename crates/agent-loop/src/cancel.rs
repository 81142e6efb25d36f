//! Stopping work when the turn is cancelled or its time is up.
//!
//! Both are a `turn/cancel` in the log. Nothing else stops a turn from outside, so a turn that was
//! being stopped at a crash still stops after the restart.

use crate::next::SOURCE;
use minidsh_context::{Context, Mounted};
use minidsh_eventbus::EventBus;
use minidsh_session_api::{EndReason, Event, Record, Session, SessionError, State, TurnCancel};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

/// Watches a session for a cancel, and keeps the open turn's time.
pub(crate) struct CancelWatch {
    session: Arc<dyn Session>,
    /// Only a reason to look at the log again: a subagent's cancel is seen here too.
    cancel_seen: Arc<Notify>,
    observer: Mounted,
    /// When this run of the loop took up the open turn. Time spent suspended does not count.
    turn_began: Option<Instant>,
}

impl CancelWatch {
    pub(crate) fn new(ctx: &Context, session: Arc<dyn Session>) -> Self {
        let cancel_seen = Arc::new(Notify::new());
        let observer = ctx.group();
        let notify = cancel_seen.clone();
        observer.context().on(move |record: &Record, _| {
            if matches!(record.event, Event::TurnCancel(_)) {
                // This is remembered if no one waits yet, so no cancel is missed.
                notify.notify_one();
            }
        });
        CancelWatch { session, cancel_seen, observer, turn_began: None }
    }

    /// Starts the clock when a turn opens, and clears it when the turn ends.
    pub(crate) fn follow(&mut self, state: &State) {
        if state.turn().is_none() {
            self.turn_began = None;
        } else if self.turn_began.is_none() {
            self.turn_began = Some(Instant::now());
        }
    }

    /// Does `work`, or drops it and gives none as soon as a cancel is logged.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>, SessionError> {
        tokio::select! {
            // The cancel comes first, so that no work begins in a turn that is cancelled already.
            biased;
            cancelled = self.cancelled() => cancelled.map(|()| None),
            output = work => Ok(Some(output)),
        }
    }

    /// Likewise, but work that is done at once counts even if the time is up. A turn that has its
    /// answer is not stopped for want of a moment.
    pub(crate) async fn unless_cancelled_meanwhile<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>, SessionError> {
        tokio::select! {
            biased;
            output = work => Ok(Some(output)),
            cancelled = self.cancelled() => cancelled.map(|()| None),
        }
    }

    /// Waits for a cancel in the log, and puts one there when the turn's time is up.
    async fn cancelled(&self) -> Result<(), SessionError> {
        while self.session.state().cancel().is_none() {
            match self.time_left() {
                None => self.cancel_seen.notified().await,
                Some(Duration::ZERO) => {
                    self.session.append(TurnCancel::new(SOURCE, EndReason::TimeLimit)).await?;
                }
                // Whichever comes first, the next round finds out.
                Some(left) => _ = timeout(left, self.cancel_seen.notified()).await,
            }
        }
        Ok(())
    }

    /// None if there is no time limit.
    fn time_left(&self) -> Option<Duration> {
        let limit_ms = self.session.state().config().limits.time_ms?;
        let began = self.turn_began?;
        Some(Duration::from_millis(limit_ms).saturating_sub(began.elapsed()))
    }
}

impl Drop for CancelWatch {
    fn drop(&mut self) {
        self.observer.unmount();
    }
}
