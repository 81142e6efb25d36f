//! Taking off the surface what a provider refuses, so that the session can go on.
//!
//! Each function returns whether it changed anything. None can do so twice for the same message,
//! so a provider that keeps refusing ends the turn.

use minidsh_agent_api::{AgentError, Notice};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::ModelError;
use minidsh_message::{Block, Message, Role};
use minidsh_session_api::{Edit, SessionContext, State, Surface, SurfaceReplace};

const IMAGE_NOTE: &str = "[An image was left out here, because the provider refused it.]";
const DOCUMENT_NOTE: &str = "[A document was left out here, because the provider refused it.]";

/// Not every provider says "image" when it refuses one. These words hint at it.
const IMAGE_HINTS: [&str; 7] =
    ["base64", "media", "mime", "decod", "pixel", "dimension", "content"];
/// A server that knows no documents only says that it cannot read the message.
const DOCUMENT_HINTS: [&str; 5] = ["pdf", "document", "file", "message format", "part type"];

/// Takes out what a refusal that names no image may be about: the media that came after the model's
/// last reply, since it has accepted the others before. Or else, for a model that is new to the
/// conversation, every document.
pub(crate) async fn drop_hinted_media(
    ctx: &Context,
    error: &ModelError,
) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let surface = state.surface();
    let message = error.message.to_lowercase();
    let hints_at = |hints: &[&str]| hints.iter().any(|hint| message.contains(hint));

    let is_suspect = if hints_at(&IMAGE_HINTS) {
        Message::has_media
    } else if hints_at(&DOCUMENT_HINTS) {
        has_documents
    } else {
        return Ok(false);
    };
    let mut refused = entries_from(surface, after_last_reply(surface), is_suspect);
    if refused.is_empty() && !has_answered(&state) {
        refused = entries_from(surface, 0, has_documents);
    }
    drop_media(ctx, &refused, error).await
}

/// Takes out the new media, or all of them if none is new, as after a change of model.
pub(crate) async fn drop_images(ctx: &Context, error: &ModelError) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let surface = state.surface();
    let mut refused = entries_from(surface, after_last_reply(surface), Message::has_media);
    if refused.is_empty() {
        refused = entries_from(surface, 0, Message::has_media);
    }
    drop_media(ctx, &refused, error).await
}

/// Leaves each reply only its text and calls.
///
/// A signature can be bound to all that came before it, which a compaction or a new tool changes.
pub(crate) async fn drop_reasoning(ctx: &Context) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let surface = state.surface();
    let mut edits = Vec::new();
    for (message, place) in surface.messages().iter().zip(surface.places().iter()) {
        if message.role == Role::Assistant && !message.blocks.is_empty() {
            edits.push(Edit::strip(place.seq));
        }
    }
    apply(ctx, edits).await
}

/// The index of the first message that the model has not answered.
fn after_last_reply(surface: &Surface) -> usize {
    match surface.messages().iter().rposition(|message| message.role == Role::Assistant) {
        Some(last_reply) => last_reply + 1,
        None => 0,
    }
}

fn has_documents(message: &Message) -> bool {
    message.blocks.iter().any(|block| matches!(block, Block::Document { .. }))
}

/// Whether the last reply is of the model that the session has now.
fn has_answered(state: &State) -> bool {
    let last_origin =
        state.surface().messages().iter().rev().find_map(|message| message.origin.as_ref());
    last_origin == Some(&state.config().model.origin())
}

/// The `seq` and the message of each entry from the index `start` on for which `is_wanted` holds.
fn entries_from(
    surface: &Surface,
    start: usize,
    is_wanted: fn(&Message) -> bool,
) -> Vec<(u64, &Message)> {
    let seqs = surface.places().iter_from(start).map(|place| place.seq);
    seqs.zip(surface.messages().iter_from(start))
        .filter(|(_, message)| is_wanted(message))
        .collect()
}

/// Puts a note in place of the media of each of the `refused` messages, and tells the user.
async fn drop_media(
    ctx: &Context,
    refused: &[(u64, &Message)],
    error: &ModelError,
) -> Result<bool, AgentError> {
    let mut edits = Vec::new();
    let mut names = Vec::new();
    for (seq, message) in refused {
        let mut text = message.content.clone();
        if message.has_images() {
            text += &format!("\n{IMAGE_NOTE}");
        }
        if has_documents(message) {
            text += &format!("\n{DOCUMENT_NOTE}");
        }
        edits.push(Edit::rewrite(*seq, text));
        names.extend(message.blocks.iter().filter_map(name_for_the_user));
    }
    let has_changed = apply(ctx, edits).await?;
    if has_changed {
        let names = names.join(", ");
        ctx.emit(&Notice::new(format!(
            "left out {names}, which the provider refused: {}",
            error.message
        )));
    }
    Ok(has_changed)
}

fn name_for_the_user(block: &Block) -> Option<String> {
    match block {
        Block::Image { media_type, .. } => Some(format!("an {media_type}")),
        Block::Document { name, .. } => Some(name.clone()),
        _ => None,
    }
}

async fn apply(ctx: &Context, edits: Vec<Edit>) -> Result<bool, AgentError> {
    if edits.is_empty() {
        return Ok(false);
    }
    ctx.session()?.append(SurfaceReplace::new(edits)).await?;
    Ok(true)
}
