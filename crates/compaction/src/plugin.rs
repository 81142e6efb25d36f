//! When to compact, and what size to aim for.

use crate::history::{HeldBack, was_compacted};
use crate::in_vain::LastSummary;
use crate::plan::{self, Extent};
use crate::refused;
use crate::size::Size;
use crate::summary;
use crate::this_step::{Stage, ThisStep};
use minidsh_agent_api::front_end::{Action, Invocation, SlashCommand};
use minidsh_agent_api::{AgentError, BeforeRequest, RequestFailed};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{ErrorKind, Header, ModelError};
use minidsh_session_api::{Event, SessionContext, State, play_back};
use minidsh_tools_api::BoxError;

const CANNOT_HELP: &str = "compaction cannot make it fit; send a shorter request, offer fewer \
    tools, or use a model with a larger window";

/// The plugin that keeps a conversation within the model's window.
///
/// It reads the window from the session's settings, and assumes 128,000 tokens if they name none.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Compaction;

impl Compaction {
    /// Summarises the whole conversation of `ctx`, which is an agent's context, between turns.
    ///
    /// Returns whether the conversation was replaced. It stays as it is if the summary would save
    /// less than a tenth of it.
    ///
    /// # Errors
    ///
    /// Fails if `ctx` has no session or no model, if the log cannot be appended to, or if the summary
    /// fails or comes back empty or cut off. The conversation is then unchanged.
    pub async fn compact_now(ctx: &Context) -> Result<bool, AgentError> {
        compact_everything(ctx, "").await
    }

    /// The slash command `/compact [GUIDANCE]`, which does [`compact_now`](Self::compact_now). The
    /// guidance says what the summary should keep. Add it to an agent that has a person in front of it.
    pub fn command() -> SlashCommand {
        SlashCommand::new("compact", "summarise the conversation, to make room", compact_on_command)
            .with_arguments("[WHAT TO KEEP]")
            .cancellable()
    }
}

async fn compact_on_command(call: Invocation) -> Result<Action, BoxError> {
    if call.agent.session().state().turn().is_some() {
        return Err("a turn is open; /resume it first".into());
    }
    let is_shorter = compact_everything(call.agent.context(), &call.arguments).await?;
    // A compaction that worked has said what it freed.
    let text =
        if is_shorter { "" } else { "a summary would free too little, so nothing was changed" };
    Ok(Action::Show(text.to_owned()))
}

async fn compact_everything(ctx: &Context, guidance: &str) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let header = current_header(&state);
    let size = Size::of(&state, &header);
    let target = size.in_estimated_tokens(size.budget / 2);
    plan::compact(ctx, &header, target, Extent::Everything { guidance }).await
}

impl Plugin for Compaction {
    fn mount(self, ctx: &Context) {
        ctx.around(BeforeRequest, |header, next| async move {
            let agent = next.context();
            // Read first, so that it tells only of what happened before a crash.
            let stage = agent.session()?.project(|step: &ThisStep| step.stage).await?;
            // The other handlers go first, since they may add to the request.
            let mut header = next.run(header).await?;
            let search = HeldBack::take(agent, &mut header).await?;
            make_room(agent, &header, stage).await?;
            // At once, so that the request is the same as if a crash had followed the compaction.
            if let Some(search) = search
                && was_compacted(agent).await?
            {
                search.put_back(&mut header);
            }
            Ok(header)
        });
        ctx.around(RequestFailed, |mut error, next| async move {
            let mended = mend(next.context(), &error).await?;
            if mended {
                return Ok(());
            }
            if error.kind == ErrorKind::ContextOverflow {
                error = error.with_advice(CANNOT_HELP);
            }
            next.run(error).await
        });
    }
}

/// Compacts if the request that is about to be sent is over its budget.
async fn make_room(ctx: &Context, header: &Header, stage: Stage) -> Result<(), AgentError> {
    if play_back(ctx, is_own).await?.is_some() {
        return Ok(());
    }
    let session = ctx.session()?;
    let before = Size::of(&session.state(), header);
    if before.tokens <= before.budget {
        return Ok(());
    }

    match stage {
        Stage::Begun => {}
        Stage::Summarised if before.tokens > before.window => return Err(too_large(&before).into()),
        Stage::Summarised | Stage::Reminded => return Ok(()),
    }

    // What was tried in vain is not paid for again at every step, but only when nothing else helps.
    let was_in_vain = session.project(|last: &LastSummary| *last == LastSummary::InVain).await?;
    if was_in_vain && before.tokens <= before.window {
        return Ok(());
    }

    // Half, so that many steps can follow before the next compaction.
    let target = before.in_estimated_tokens(before.budget / 2);
    let compacted = plan::compact(ctx, header, target, Extent::AsNeeded).await;

    let after = Size::of(&session.state(), header);
    let fits = after.tokens <= after.window;
    match compacted {
        Ok(_) if fits => Ok(()),
        Ok(_) => Err(too_large(&after).into()),
        // A summary that failed changed nothing, and a request over its budget may still fit.
        Err(AgentError::Model(_)) if fits => Ok(()),
        Err(error) => Err(error),
    }
}

fn too_large(size: &Size) -> ModelError {
    let Size { tokens, window, .. } = size;
    let why = format!("the request has about {tokens} tokens, and the window is {window}");
    ModelError::new(ErrorKind::ContextOverflow, why).with_advice(CANNOT_HELP)
}

/// Removes the cause of a failed request from the surface. Returns whether it changed anything.
async fn mend(ctx: &Context, error: &ModelError) -> Result<bool, AgentError> {
    if let Some(events) = play_back(ctx, is_own).await? {
        return Ok(events.iter().any(|event| matches!(event, Event::SurfaceReplace(_))));
    }
    match error.kind {
        _ if error.by_policy => Ok(false),
        ErrorKind::ContextOverflow => shrink_after_overflow(ctx).await,
        ErrorKind::ImageRefused => refused::drop_images(ctx, error).await,
        ErrorKind::ReasoningRefused => refused::drop_reasoning(ctx).await,
        ErrorKind::BadRequest if error.refused_field.is_none() => {
            refused::drop_hinted_media(ctx, error).await
        }
        _ => Ok(false),
    }
}

/// The window is smaller than the settings say, so this aims at half of what was sent.
async fn shrink_after_overflow(ctx: &Context) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let header = current_header(&state);
    let size = Size::of(&state, &header);
    let sent = size.tokens.min(size.budget);
    let target = size.in_estimated_tokens(sent / 2);
    plan::compact(ctx, &header, target, Extent::AsNeeded).await
}

/// Whether this plugin appends events like `event`.
fn is_own(event: &Event) -> bool {
    match event {
        Event::SurfaceReplace(_) => true,
        Event::ModelCall(call) => call.purpose == summary::PURPOSE,
        _ => false,
    }
}

/// The last request's prompt and tools, with the model that the session's settings name.
fn current_header(state: &State) -> Header {
    let mut header = Header::clone(state.header());
    header.model = state.config().model.clone();
    header
}
