//! Choosing what to shorten and what to summarise.

use crate::size::{self, ends};
use crate::summary;
use minidsh_agent_api::AgentError;
use minidsh_context::Context;
use minidsh_llm_api::Header;
use minidsh_message::{Message, Role};
use minidsh_session_api::{Edit, SessionContext, SurfaceReplace};

/// What is left of an old result.
const SHORT_BYTES: usize = 240;

pub(crate) struct Entry<'a> {
    pub(crate) seq: u64,
    pub(crate) message: &'a Message,
    /// Whether it is part of the user's current request.
    pinned: bool,
    tokens: u64,
    shortened: Option<String>,
}

impl Entry<'_> {
    fn shorten(&mut self, bytes: usize) {
        let message = self.message;
        let imageless = || {
            message
                .has_images()
                .then(|| format!("{}\n[An image was left out to save room.]", message.content))
        };
        if let Some(short) =
            ends(&message.content, bytes).or_else(imageless).filter(|_| message.role == Role::Tool)
        {
            (self.tokens, self.shortened) = (size::of_text(&short), Some(short));
        }
    }

    fn rewrite(&self) -> Option<Edit> {
        Some(Edit::rewrite(self.seq, self.shortened.as_ref()?))
    }
}

fn total<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> u64 {
    entries.into_iter().map(|entry| entry.tokens).sum()
}

/// Brings the request down to about `target` estimated tokens, or summarises `everything`.
///
/// Returns whether it did. Gaining less than a tenth counts as failing, so it cannot loop.
pub(crate) async fn compact(
    ctx: &Context,
    header: &Header,
    target: u64,
    everything: bool,
) -> Result<bool, AgentError> {
    let session = ctx.session()?;
    let state = session.state();
    let (surface, began) = (state.surface(), state.turn().map_or(u64::MAX, |turn| turn.began));
    let mut entries = Vec::from_iter(surface.messages().iter().zip(surface.places().iter()).map(
        |(message, place)| {
            let pinned = place.from_user && place.seq > began;
            Entry {
                seq: place.seq,
                message,
                pinned,
                tokens: size::of_message(message),
                shortened: None,
            }
        },
    ));
    let before = total(&entries);
    let fixed = total(entries.iter().filter(|entry| entry.pinned));
    // With a large header or request there is still some room to aim for.
    let room = target.saturating_sub(size::of_header(header) + fixed).max(target / 4);
    let recent_from = if everything { entries.len() } else { recent(&mut entries, room) };
    let (old, recent) = entries.split_at_mut(recent_from);
    old.iter_mut().for_each(|entry| entry.shorten(SHORT_BYTES));

    let (mut edits, mut after) =
        (Vec::from_iter(old.iter().filter_map(Entry::rewrite)), total(&*old) + total(&*recent));
    let loose = Vec::from_iter(old.iter().filter(|entry| !entry.pinned));
    let gain = total(loose.iter().copied());
    let worthwhile = |after: u64| after < before - before / 10;
    if gain > 0 && (everything || after > fixed + room * 3 / 2 && worthwhile(after - gain)) {
        let text = summary::write(ctx, header, &loose, target).await?;
        after = after - gain + size::of_text(&text);
        edits = collapse(old, text);
    }
    edits.extend(recent.iter().filter_map(Entry::rewrite));
    if worthwhile(after) {
        session.append(SurfaceReplace::new(edits)).await?;
    }
    Ok(worthwhile(after))
}

/// Where the recent steps begin, which are kept: as many as fit half the room, or else the last
/// one, with its results cut to fit.
fn recent(entries: &mut [Entry], room: u64) -> usize {
    let (mut from, mut tokens) = (entries.len(), 0);
    for (at, entry) in entries.iter().enumerate().rev() {
        tokens += if entry.pinned { 0 } else { entry.tokens };
        if entry.message.role != Role::Tool {
            if tokens > room / 2 && from < entries.len() {
                break;
            }
            from = at;
        }
    }
    let loose = |entries: &[Entry]| total(entries.iter().filter(|entry| !entry.pinned));
    if loose(&entries[from..]) > room {
        let share = (room * 3) as usize / (entries.len() - from);
        entries[from..].iter_mut().for_each(|entry| entry.shorten(share.max(SHORT_BYTES)));
    }
    // A step whose own words are too long can only be summarised.
    if loose(&entries[from..]) > 2 * room { entries.len() } else { from }
}

/// Takes out every run of entries that is not pinned. The summary stands in place of the last.
fn collapse(old: &[Entry], summary: String) -> Vec<Edit> {
    let runs =
        old.split(|entry| entry.pinned).filter_map(|run| Some((run.first()?.seq, run.last()?.seq)));
    let mut edits = Vec::from_iter(runs.map(|(first, last)| Edit::collapse(first, last, None)));
    if let Some(Edit::Collapse { content, .. }) = edits.last_mut() {
        *content = Some(summary);
    }
    edits
}
