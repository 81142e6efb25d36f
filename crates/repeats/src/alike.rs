//! Counting the last steps that are alike.

use minidsh_message::{Message, Role, ToolCall};
use minidsh_session_api::{State, Surface};

/// How many of the last steps repeat with this `period`: each is like the one `period` steps later.
/// The last `period` steps count without more.
///
/// It looks no further back than `limit` steps, so its cost does not grow with the history.
pub(crate) fn count_alike_steps(state: &State, period: usize, limit: usize) -> usize {
    let mut earlier = replies_and_results_backwards(state.surface());
    let mut later = earlier.clone();
    for _ in 0..period {
        if next_step(&mut earlier).is_none() {
            return 0;
        }
    }

    let limit = limit.min(finished_steps(state));
    let mut alike = period;
    while alike < limit
        && let Some(step) = next_step(&mut later)
        && goes_on_with(&mut earlier, &step)
    {
        alike += 1;
    }
    alike
}

/// Takes a step's results, and the reply that asked for them. None if the next reply made no calls.
fn next_step<'a>(messages: &mut impl Iterator<Item = &'a Message>) -> Option<Vec<&'a Message>> {
    let mut step = Vec::new();
    for message in messages {
        step.push(message);
        if message.role != Role::Tool {
            break;
        }
    }
    if step.len() > 1 { Some(step) } else { None }
}

/// The steps of the open turn before the one that is beginning. A resumed turn counts afresh.
fn finished_steps(state: &State) -> usize {
    match state.turn() {
        Some(turn) => (turn.spent.steps as usize).saturating_sub(1),
        None => 0,
    }
}

/// The replies and results since the user last spoke, newest first.
fn replies_and_results_backwards(surface: &Surface) -> impl Iterator<Item = &Message> + Clone {
    let entries = surface.messages().iter().zip(surface.places().iter());
    entries
        .rev()
        .take_while(|(_, place)| !place.from_user)
        .map(|(message, _)| message)
        // A plugin's message, such as the warning, does not interrupt a run of steps.
        .filter(|message| message.role != Role::User)
}

/// Takes one step's worth of `messages`, and says whether they are like `step`.
fn goes_on_with<'a>(messages: &mut impl Iterator<Item = &'a Message>, step: &[&Message]) -> bool {
    for expected in step {
        let Some(message) = messages.next() else {
            return false;
        };
        if !is_alike(message, expected) {
            return false;
        }
    }
    true
}

/// Whether two results say the same, or two replies make the same calls in whatever words.
fn is_alike(a: &Message, b: &Message) -> bool {
    if a.role != b.role {
        return false;
    }
    if a.role == Role::Tool {
        return a.content == b.content && a.blocks == b.blocks;
    }
    same_calls(&a.tool_calls, &b.tool_calls)
}

/// Ids are not compared, since every call has its own.
fn same_calls(a: &[ToolCall], b: &[ToolCall]) -> bool {
    a.len() == b.len()
        && a.iter().zip(b).all(|(a, b)| a.name == b.name && a.arguments == b.arguments)
}
