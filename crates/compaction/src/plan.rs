//! Choosing what to shorten and what to summarise.
//!
//! The surface is split in two. The *recent* steps are kept. In the *old* part before them, results
//! are cut to their ends, and if that is not enough the whole part gives way to a summary. All
//! figures here are estimated tokens.

use crate::entry::Entry;
use crate::{size, summary};
use minidsh_agent_api::{AgentError, BeforeSummary, RoomMade, SummaryCause};
use minidsh_context::Context;
use minidsh_eventbus::EventBus;
use minidsh_llm_api::Header;
use minidsh_session_api::{Edit, SessionContext, SurfaceReplace};

/// How much is left of an old result.
const OLD_RESULT_BYTES: usize = 240;

/// What a recent result may keep for each token of its share. It is less than a token's four bytes,
/// which leaves room for the calls and the notes.
const KEPT_BYTES_PER_TOKEN: u64 = 3;

/// How much of the conversation to compact.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent<'a> {
    /// Keep the recent steps, and summarise only if shortening is not enough.
    AsNeeded,
    /// Summarise all that is not pinned, with any wishes that the user has for the summary.
    Everything { guidance: &'a str },
}

/// Brings the request down to about `target` tokens, and returns whether it edited the surface.
pub(crate) async fn compact(
    ctx: &Context,
    header: &Header,
    target: u64,
    extent: Extent<'_>,
) -> Result<bool, AgentError> {
    let session = ctx.session()?;
    let state = session.state();
    let mut entries = Entry::all_of(&state);
    let before = tokens(&entries);
    let pinned = before - unpinned_tokens(&entries);

    // The room for what is not pinned. A large header or request still leaves some to aim for.
    let room = target.saturating_sub(size::of_header(header) + pinned).max(target / 4);
    let recent_start = match extent {
        Extent::AsNeeded => fit_recent_steps(&mut entries, room),
        Extent::Everything { .. } => entries.len(),
    };
    let (old, recent) = entries.split_at_mut(recent_start);

    for entry in old.iter_mut() {
        entry.shorten(OLD_RESULT_BYTES);
    }
    let mut after = tokens(old) + tokens(recent);

    // A summary costs requests and loses detail, so being a little over is not reason enough.
    let summarisable = unpinned_tokens(old);
    let far_over = after > pinned + room * 3 / 2;
    let summary_helps = far_over && is_worthwhile(before, after - summarisable);
    let summarise = summarisable > 0 && (extent != Extent::AsNeeded || summary_helps);

    if summarise && !may_summarise(ctx, extent).await? {
        return Ok(false);
    }
    let mut edits = if summarise {
        let guidance = match extent {
            Extent::Everything { guidance } => guidance,
            Extent::AsNeeded => "",
        };
        let summary = summary::write(ctx, header, old, target, guidance).await?;
        after = after - summarisable + size::of_text(&summary);
        collapse(old, summary)
    } else {
        old.iter().filter_map(Entry::edit).collect()
    };
    edits.extend(recent.iter().filter_map(Entry::edit));

    if !is_worthwhile(before, after) {
        return Ok(false);
    }
    session.append(SurfaceReplace::new(edits)).await?;
    ctx.emit(&RoomMade::new(before, after));
    Ok(true)
}

async fn may_summarise(ctx: &Context, extent: Extent<'_>) -> Result<bool, AgentError> {
    let cause = match extent {
        Extent::Everything { .. } => SummaryCause::Asked,
        Extent::AsNeeded => SummaryCause::Full,
    };
    ctx.waterfall(BeforeSummary, cause, async |_| Ok(true)).await
}

/// A compaction must save a tenth. Otherwise a request that cannot fit would be compacted and tried
/// again without end.
fn is_worthwhile(before: u64, after: u64) -> bool {
    after < before - before / 10
}

/// Chooses the steps to keep, and returns the index at which they begin.
///
/// They are as many as fit half of `room`, or else the last one, with its results cut to fit.
fn fit_recent_steps(entries: &mut [Entry], room: u64) -> usize {
    let start = start_of_last_steps(entries, room / 2);
    let recent = &mut entries[start..];
    if unpinned_tokens(recent) > room {
        let share = (room * KEPT_BYTES_PER_TOKEN) as usize / recent.len();
        for entry in recent.iter_mut() {
            entry.shorten(share.max(OLD_RESULT_BYTES));
        }
    }
    // A step whose own words are far too long can only be summarised.
    if unpinned_tokens(recent) > 2 * room {
        return entries.len();
    }
    start
}

/// Where the last steps begin that fit `limit` together. The very last counts even if it does not.
fn start_of_last_steps(entries: &[Entry], limit: u64) -> usize {
    let mut start = None;
    let mut total = 0;
    for (index, entry) in entries.iter().enumerate().rev() {
        if !entry.pinned {
            total += entry.tokens;
        }
        // Beginning at a result would part it from its call.
        if entry.is_result() {
            continue;
        }
        if total > limit && start.is_some() {
            break;
        }
        start = Some(index);
    }
    start.unwrap_or(entries.len())
}

/// Takes out every run of entries that are not pinned. The summary stands in place of the last run.
fn collapse(old: &[Entry], summary: String) -> Vec<Edit> {
    let mut edits = Vec::new();
    for run in old.split(|entry| entry.pinned) {
        if let (Some(first), Some(last)) = (run.first(), run.last()) {
            edits.push(Edit::collapse(first.seq, last.seq, None));
        }
    }
    if let Some(Edit::Collapse { content, .. }) = edits.last_mut() {
        *content = Some(summary);
    }
    edits
}

fn tokens(entries: &[Entry]) -> u64 {
    entries.iter().map(|entry| entry.tokens).sum()
}

fn unpinned_tokens(entries: &[Entry]) -> u64 {
    entries.iter().filter(|entry| !entry.pinned).map(|entry| entry.tokens).sum()
}
