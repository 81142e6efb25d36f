//! Taking off the surface what a provider refuses, so that the session can go on.
//!
//! Each function returns whether it changed anything. None can do so twice for the same message,
//! so a provider that keeps refusing ends the turn.

use minidsh_agent_api::AgentError;
use minidsh_context::Context;
use minidsh_llm_api::ModelError;
use minidsh_message::Role;
use minidsh_session_api::{Edit, SessionContext, Surface, SurfaceReplace};

const IMAGE_NOTE: &str = "[An image was left out here, because the provider refused it.]";

/// Not every provider says "image" when it refuses one. These words hint at it.
const IMAGE_HINTS: [&str; 7] =
    ["base64", "media", "mime", "decod", "pixel", "dimension", "content"];

pub(crate) fn may_be_about_an_image(error: &ModelError) -> bool {
    let message = error.message.to_lowercase();
    IMAGE_HINTS.iter().any(|hint| message.contains(hint))
}

/// Takes out the images that came after the model's last reply. It has accepted the others before.
pub(crate) async fn drop_new_images(ctx: &Context) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let surface = state.surface();
    apply(ctx, image_edits(surface, after_last_reply(surface))).await
}

/// Takes out the new images, or all of them if none is new, as after a change of model.
pub(crate) async fn drop_images(ctx: &Context) -> Result<bool, AgentError> {
    let state = ctx.session()?.state();
    let surface = state.surface();
    let mut edits = image_edits(surface, after_last_reply(surface));
    if edits.is_empty() {
        edits = image_edits(surface, 0);
    }
    apply(ctx, edits).await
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

/// Edits that put a note in place of the images, in the messages from the index `start` on.
fn image_edits(surface: &Surface, start: usize) -> Vec<Edit> {
    let messages = surface.messages().iter_from(start);
    let places = surface.places().iter_from(start);
    let mut edits = Vec::new();
    for (message, place) in messages.zip(places) {
        if message.has_images() {
            edits.push(Edit::rewrite(place.seq, format!("{}\n{IMAGE_NOTE}", message.content)));
        }
    }
    edits
}

async fn apply(ctx: &Context, edits: Vec<Edit>) -> Result<bool, AgentError> {
    if edits.is_empty() {
        return Ok(false);
    }
    ctx.session()?.append(SurfaceReplace::new(edits)).await?;
    Ok(true)
}
