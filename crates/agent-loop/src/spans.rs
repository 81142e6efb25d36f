//! The `tracing` spans of turns and steps, with OpenTelemetry's GenAI attribute names.

use minidsh_session_api::{EndReason, SessionId, State, Turn};
use tracing::Span;
use tracing::field::Empty;

/// Subscribers filter by this name, so it does not follow this file's.
const TARGET: &str = "minidsh_agent_loop::driver";

/// The spans of the open step and turn. Dropping one closes it.
#[derive(Default)]
pub(crate) struct Spans {
    /// With the step's number in its turn.
    step: Option<(u64, Span)>,
    turn: Option<Span>,
}

impl Spans {
    /// Opens and closes spans as the log opens and closes turns and steps. Returns the step's.
    ///
    /// One batch may end a step and start the next. None does so with turns, so no end is missed.
    pub(crate) fn follow(&mut self, session: &SessionId, state: &State) -> Span {
        let Some(turn) = state.turn() else {
            self.step = None;
            if let Some(span) = self.turn.take()
                && let Some(error_type) = state.last_turn().and_then(error_type)
            {
                span.record("otel.status_code", "error");
                span.record("error.type", error_type);
            }
            return Span::none();
        };
        let parent = self.turn.get_or_insert_with(|| turn_span(session, turn));
        if state.step().is_none() {
            self.step = None;
            return Span::none();
        }
        let number = turn.spent.steps;
        self.step.take_if(|(open, _)| *open != number);
        let (_, span) = self.step.get_or_insert_with(|| (number, step_span(parent, turn)));
        span.clone()
    }
}

fn turn_span(session: &SessionId, turn: &Turn) -> Span {
    tracing::info_span!(
        target: TARGET,
        "invoke_agent",
        gen_ai.operation.name = "invoke_agent",
        gen_ai.conversation.id = session.as_str(),
        turn = signed(turn.number),
        otel.status_code = Empty,
        "error.type" = Empty,
    )
}

fn step_span(parent: &Span, turn: &Turn) -> Span {
    tracing::info_span!(target: TARGET, parent: parent, "step", step = signed(turn.spent.steps))
}

/// Why a turn that has ended counts as failed, if it does.
fn error_type(turn: &Turn) -> Option<String> {
    let end = turn.end.as_ref()?;
    if let Some(error) = &end.error {
        // The same word as in the span of the request.
        return Some(format!("{:?}", error.kind));
    }
    match end.reason {
        // A refusal is an answer, and an interruption was asked for.
        EndReason::Done | EndReason::Refused | EndReason::Interrupted => None,
        reason => Some(format!("{reason:?}")),
    }
}

/// OpenTelemetry has no unsigned integers, so a `u64` would be exported as a string.
fn signed(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
