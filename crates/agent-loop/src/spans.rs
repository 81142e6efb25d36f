//! The `tracing` spans of turns and steps, with OpenTelemetry's GenAI attribute names.

use minidsh_session_api::{SessionId, State, Turn};
use tracing::Span;

/// Subscribers filter by this name, so it does not follow this file's.
const TARGET: &str = "minidsh_agent_loop::driver";

/// The spans of the open step and turn. Dropping one closes it.
#[derive(Default)]
pub(crate) struct Spans {
    step: Option<Span>,
    turn: Option<Span>,
}

impl Spans {
    /// Opens and closes spans as the log opens and closes turns and steps. Returns the step's.
    ///
    /// The loop never ends one step or turn and starts the next in one batch, so no end is missed.
    pub(crate) fn follow(&mut self, session: &SessionId, state: &State) -> Span {
        let Some(turn) = state.turn() else {
            self.step = None;
            self.turn = None;
            return Span::none();
        };
        let parent = self.turn.get_or_insert_with(|| turn_span(session, turn));
        if state.step().is_none() {
            self.step = None;
            return Span::none();
        }
        self.step.get_or_insert_with(|| step_span(parent, turn)).clone()
    }
}

fn turn_span(session: &SessionId, turn: &Turn) -> Span {
    tracing::info_span!(
        target: TARGET,
        "invoke_agent",
        gen_ai.operation.name = "invoke_agent",
        gen_ai.conversation.id = session.as_str(),
        turn = turn.number,
    )
}

fn step_span(parent: &Span, turn: &Turn) -> Span {
    tracing::info_span!(target: TARGET, parent: parent, "step", step = turn.spent.steps)
}
