//! The plugin that does not let a turn end on a reply that is no answer.

use crate::call_as_text::is_call;
use minidsh_agent_api::{AgentError, BeforeDone, Ending, Notice};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_session_api::{
    Delivery, EndReason, InputQueued, SessionContext, State, Turn, TurnCancel, play_back,
};

/// The name under which the log has this plugin's records.
const SOURCE: &str = "send-back";

/// A way in which a reply is no answer.
struct Fault {
    for_the_model: &'static str,
    for_the_user: &'static str,
}

const EMPTY: Fault = Fault {
    for_the_model: "Your reply had no answer and no call. Go on with the work, or give your answer.",
    for_the_user: "the model's reply was empty",
};
const CALL_AS_TEXT: Fault = Fault {
    for_the_model: "You wrote a call as text, so nothing ran. Make it as a real tool call, or give your answer.",
    for_the_user: "the model wrote a call as text, so nothing ran",
};

/// The plugin that sends back a reply which is empty, or is a call written as text.
///
/// If the next reply is no better, the turn ends as [`Stuck`](EndReason::Stuck), and can be resumed.
/// The user is told of both by a [`Notice`].
#[derive(Debug, Clone, Copy)]
pub struct SendBack;

impl Plugin for SendBack {
    fn mount(self, ctx: &Context) {
        ctx.around(BeforeDone, |ending, next| async move {
            judge(next.context(), &ending).await?;
            next.run(ending).await
        });
    }
}

async fn judge(ctx: &Context, ending: &Ending) -> Result<(), AgentError> {
    // A replay plays inputs and cancels back by itself, so there is nothing to pick.
    if play_back(ctx, |_| false).await?.is_some() {
        return Ok(());
    }
    let session = ctx.session()?;
    let state = session.state();
    let Some(fault) = fault_of(&state, &ending.turn) else { return Ok(()) };
    let what = fault.for_the_user;

    // A turn that has just been resumed has had no step yet, and gets another try.
    let was_in_vain = ending.turn.spent.steps > 0 && was_just_sent_back(&state);
    if was_in_vain || !ending.can_go_on {
        ctx.emit(&Notice::new(format!(
            "{what}; the model, or its server's chat template, may not support tools"
        )));
        session.append(TurnCancel::new(SOURCE, EndReason::Stuck).detail(what.to_owned())).await?;
        return Ok(());
    }
    ctx.emit(&Notice::new(format!("{what}; asking again")));
    let id = format!("{SOURCE}-{}", state.seq());
    let input = InputQueued::new(id, fault.for_the_model, Delivery::NextStep);
    session.append(input.source(SOURCE.to_owned())).await?;
    Ok(())
}

fn fault_of(state: &State, turn: &Turn) -> Option<Fault> {
    let text = &turn.reply.as_ref()?.content;
    if text.trim().is_empty() {
        return Some(EMPTY);
    }
    // An answer that must follow a schema is JSON by request.
    if turn.output_schema.is_none() && is_call(text, &state.header().tools) {
        return Some(CALL_AS_TEXT);
    }
    None
}

/// Whether the last reply is itself the answer to being sent back.
fn was_just_sent_back(state: &State) -> bool {
    let mut backwards = state.surface().messages().iter().rev();
    let asked = backwards.find(|message| message.origin.is_none());
    let complaints = [EMPTY.for_the_model, CALL_AS_TEXT.for_the_model];
    asked.is_some_and(|message| complaints.contains(&message.content.as_str()))
}
