//! When to warn, and when to stop.

use crate::alike::count_alike_steps;
use minidsh_agent_api::BeforeRequest;
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_session_api::message::Role;
use minidsh_session_api::{
    EndReason, Event, SessionContext, State, TurnCancel, UserMessage, play_back,
};

/// The name under which the log has this plugin's records.
const SOURCE: &str = "repeats";
const WARNING: &str = "You keep making the same call and getting the same result. Try something \
    else, or say what is in the way.";

/// It takes two steps to be alike.
const MIN_STEPS: usize = 2;
const DEFAULT_WARN_AT: usize = 3;
const DEFAULT_STOP_AT: usize = 6;

/// The plugin that warns a model which repeats itself, and then ends its turn.
///
/// By default it warns after three steps that are alike, and stops after six.
#[derive(Debug, Clone, Copy)]
pub struct RepeatWatch {
    warn_at: usize,
    stop_at: usize,
    longest_circle: usize,
}

impl RepeatWatch {
    /// Warns after `warn_at` steps that are alike, and stops after `stop_at`.
    ///
    /// A number below 2 counts as 2. There is no warning unless `warn_at` is the smaller.
    pub fn new(warn_at: usize, stop_at: usize) -> Self {
        RepeatWatch {
            warn_at: warn_at.max(MIN_STEPS),
            stop_at: stop_at.max(MIN_STEPS),
            longest_circle: 1,
        }
    }

    /// Also notices a circle of up to this many `steps`, such as two calls in turn. Each round then
    /// counts as one step does.
    #[must_use]
    pub fn with_circles_of(self, steps: usize) -> Self {
        RepeatWatch { longest_circle: steps.max(1), ..self }
    }

    /// What to append before the next request, if anything.
    fn judge(&self, state: &State) -> Option<Event> {
        for period in 1..=self.longest_circle {
            let warn_at = self.warn_at.saturating_mul(period);
            let stop_at = self.stop_at.saturating_mul(period);
            let alike = count_alike_steps(state, period, stop_at);
            if alike >= stop_at {
                return Some(TurnCancel::new(SOURCE, EndReason::Stuck).into());
            }
            // The hook may run again after a crash, and must not warn twice.
            if alike == warn_at && !has_just_warned(state) {
                return Some(UserMessage::new(WARNING, SOURCE).into());
            }
            // What repeats with this period also does with its multiples.
            if alike >= warn_at {
                break;
            }
        }
        None
    }
}

impl Default for RepeatWatch {
    fn default() -> Self {
        Self::new(DEFAULT_WARN_AT, DEFAULT_STOP_AT)
    }
}

impl Plugin for RepeatWatch {
    fn mount(self, ctx: &Context) {
        ctx.around(BeforeRequest, move |header, next| async move {
            if play_back(next.context(), is_own).await?.is_some() {
                return next.run(header).await;
            }
            let session = next.context().session()?;
            if let Some(event) = self.judge(&session.state()) {
                session.append(event).await?;
            }
            next.run(header).await
        });
    }
}

/// A cancel is left out, since a replay plays each of those back by itself.
fn is_own(event: &Event) -> bool {
    matches!(event, Event::UserMessage(message) if message.source == SOURCE)
}

/// Other plugins may have added messages after the warning.
fn has_just_warned(state: &State) -> bool {
    let newest_first = state.surface().messages().iter().rev();
    let mut since_last_step = newest_first.take_while(|message| message.role == Role::User);
    since_last_step.any(|message| message.content == WARNING)
}
