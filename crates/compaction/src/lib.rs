//! Keeps a conversation within the model's window, by appending edits of the surface to the log.
//!
//! First old tool results are shortened; if that is not enough, the older part is summarised. The
//! user's current request stays word for word, and a call is never parted from its result. This
//! happens before the window is full, and again if a provider reports an overflow. Images and
//! reasoning that a provider refuses are taken out the same way.
//!
//! ```
//! use minidsh_compaction::Compaction;
//! use minidsh_context::Scope;
//!
//! let ctx = Scope::new();
//! ctx.mount(Compaction::default())?;
//! # Ok::<(), minidsh_context::MissingService>(())
//! ```

mod plan;
mod size;
mod summary;

use minidsh_agent_api::{AgentError, BeforeRequest, RequestFailed};
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{ErrorKind, Header, ModelError};
use minidsh_message::Role;
use minidsh_session_api::{Edit, SessionContext, SurfaceReplace};
use size::Size;

/// The plugin. It reads the window from the session's settings, and assumes 128,000 tokens if
/// they name none.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Compaction;

impl Compaction {
    /// Summarises all of the conversation of `ctx` now, between turns. Returns whether that made it
    /// any shorter.
    pub async fn compact_now(ctx: &Context) -> Result<bool, AgentError> {
        let state = ctx.session()?.state();
        let mut header = Header::clone(state.header());
        header.model = state.config().model.clone();
        let size = Size::of(&state, &header);
        plan::compact(ctx, &header, size.scaled(size.budget / 2), true).await
    }
}

impl Plugin for Compaction {
    fn mount(self, ctx: &Context) {
        ctx.around(BeforeRequest, |header, next| async move {
            // Last, since the other handlers may add to the request.
            let header = next.run(header).await?;
            make_room(next.context(), &header).await?;
            Ok(header)
        });
        ctx.around(RequestFailed, |error, next| async move {
            let ctx = next.context();
            let mended = match error.kind {
                ErrorKind::ContextOverflow => after_overflow(ctx).await?,
                ErrorKind::ImageRefused => drop_images(ctx, true).await?,
                ErrorKind::ReasoningRefused => drop_reasoning(ctx).await?,
                // Not every provider uses the word. An image that it has not seen before may be the cause.
                ErrorKind::BadRequest
                    if MEDIA.iter().any(|word| error.message.to_lowercase().contains(word)) =>
                {
                    drop_images(ctx, false).await?
                }
                _ => false,
            };
            match error.kind {
                _ if mended => Ok(()),
                ErrorKind::ContextOverflow => next.run(error.with_advice(CANNOT_HELP)).await,
                _ => next.run(error).await,
            }
        });
    }
}

const MEDIA: [&str; 7] = ["base64", "media", "mime", "decod", "pixel", "dimension", "content"];
const CANNOT_HELP: &str = "compaction cannot make it fit; send a shorter request, offer fewer tools, or use a model \
    with a larger window";

async fn make_room(ctx: &Context, header: &Header) -> Result<(), AgentError> {
    let session = ctx.session()?;
    let size = Size::of(&session.state(), header);
    if size.tokens <= size.budget {
        return Ok(());
    }
    let compacted = plan::compact(ctx, header, size.scaled(size.budget / 2), false).await;
    let Size { tokens, window, .. } = Size::of(&session.state(), header);
    match compacted {
        // A summary that failed changed nothing, and the request may still fit.
        Ok(_) | Err(AgentError::Model(_)) if tokens <= window => Ok(()),
        Ok(_) => {
            let why = format!("the request has about {tokens} tokens, and the window is {window}");
            Err(ModelError::new(ErrorKind::ContextOverflow, why).with_advice(CANNOT_HELP).into())
        }
        Err(error) => Err(error),
    }
}

/// The window is smaller than was thought, so aims at half of what was sent.
async fn after_overflow(ctx: &Context) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let mut header = Header::clone(state.header());
    header.model = state.config().model.clone();
    let size = Size::of(&state, &header);
    plan::compact(ctx, &header, size.scaled(size.tokens.min(size.budget) / 2), false).await
}

/// Takes out the images that the model has not answered yet, or if there are none and `any`, all.
async fn drop_images(ctx: &Context, any: bool) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let entries = || state.surface().messages().iter().zip(state.surface().places().iter());
    let unanswered =
        entries().rposition(|(message, _)| message.role == Role::Assistant).map_or(0, |at| at + 1);
    let from = |start| {
        Vec::from_iter(entries().skip(start).filter(|(message, _)| message.has_images()).map(
            |(message, place)| {
                let content = format!(
                    "{}\n[An image was left out here, because the provider refused it.]",
                    message.content
                );
                Edit::rewrite(place.seq, content)
            },
        ))
    };
    let edits =
        Some(from(unanswered)).filter(|new| !new.is_empty() || !any).unwrap_or_else(|| from(0));
    apply(ctx, edits).await
}

/// A signature can be bound to all that came before it, which compaction or a new tool changes.
async fn drop_reasoning(ctx: &Context) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let entries = state.surface().messages().iter().zip(state.surface().places().iter());
    let signed = entries
        .filter(|(message, _)| message.role == Role::Assistant && !message.blocks.is_empty());
    apply(ctx, signed.map(|(_, place)| Edit::strip(place.seq)).collect()).await
}

async fn apply(ctx: &Context, edits: Vec<Edit>) -> Result<bool, AgentError> {
    if edits.is_empty() {
        return Ok(false);
    }
    ctx.session()?.append(SurfaceReplace::new(edits)).await?;
    Ok(true)
}
