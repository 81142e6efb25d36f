//! Notices a model that makes the same calls and gets the same results, step after step. After the
//! third time the model is told so, and after the sixth the turn ends as
//! [stuck](EndReason::Stuck), from where it can be resumed.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_repeats::RepeatWatch;
//!
//! let ctx = Scope::new();
//! ctx.mount(RepeatWatch::default())?;
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

use minidsh_agent_api::BeforeRequest;
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_message::{Message, Role};
use minidsh_session_api::{EndReason, Event, SessionContext, State, TurnCancel, UserMessage};

const SOURCE: &str = "repeats";
const WARNING: &str = "You keep making the same call and getting the same result. Try something else, or say \
    what is in the way.";

/// The plugin.
#[derive(Debug, Clone, Copy)]
pub struct RepeatWatch {
    warn_at: usize,
    stop_at: usize,
}

impl RepeatWatch {
    /// Warns after `warn_at` steps that are alike, and stops after `stop_at`. Both are at least 2.
    pub fn new(warn_at: usize, stop_at: usize) -> Self {
        RepeatWatch { warn_at: warn_at.max(2), stop_at: stop_at.max(2) }
    }

    fn judge(&self, state: &State) -> Option<Event> {
        let warned = state.surface().messages().last()?.content == WARNING;
        match alike_steps(state, self.stop_at) {
            alike if alike >= self.stop_at => {
                Some(TurnCancel::new(SOURCE, EndReason::Stuck).into())
            }
            alike if alike == self.warn_at && !warned => {
                Some(UserMessage::new(WARNING, SOURCE).into())
            }
            _ => None,
        }
    }
}

impl Default for RepeatWatch {
    fn default() -> Self {
        Self::new(3, 6)
    }
}

impl Plugin for RepeatWatch {
    fn mount(self, ctx: &Context) {
        ctx.around(BeforeRequest, move |header, next| async move {
            let session = next.context().session()?;
            if let Some(event) = self.judge(&session.state()) {
                session.append(event).await?;
            }
            next.run(header).await
        });
    }
}

/// How many of the last steps are alike, since the user last spoke or resumed, up to `most`.
fn alike_steps(state: &State, most: usize) -> usize {
    let (surface, steps) =
        (state.surface(), state.turn().map_or(0, |turn| turn.spent.steps as usize));
    let entries = surface.messages().iter().zip(surface.places().iter()).rev();
    let since_user = entries.take_while(|(_, place)| !place.from_user).map(|(message, _)| message);
    let mut earlier = since_user.filter(|message| message.role != Role::User);
    let calls = earlier.clone().take_while(|message| message.role == Role::Tool).count();
    let last: Vec<&Message> = earlier.by_ref().take(calls + 1).collect();
    let mut alike = 1;
    while calls > 0
        && alike < most.min(steps.saturating_sub(1))
        && last.iter().all(|a| earlier.next().is_some_and(|b| same(a, b)))
    {
        alike += 1;
    }
    alike
}

/// Whether two replies make the same calls, or two results say the same.
fn same(a: &Message, b: &Message) -> bool {
    let mut calls = a.tool_calls.iter().zip(&b.tool_calls);
    match (a.role, b.role) {
        (Role::Tool, Role::Tool) => a.content == b.content && a.blocks == b.blocks,
        _ => {
            a.tool_calls.len() == b.tool_calls.len()
                && a.role == b.role
                && calls.all(|(a, b)| a.name == b.name && a.arguments == b.arguments)
        }
    }
}
