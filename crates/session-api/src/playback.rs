//! How minidsh's own plugins give way to the log in a replay of another release.

use crate::{Event, SessionContext, SessionError, SessionId};
use minidsh_context::Context;
use minidsh_message::Release;
use serde_json::Value;

/// The service that a replay provides, and a live agent does not have. It is used through
/// [`play_back`].
pub trait Playback: Send + Sync + 'static {
    /// The release that recorded the open step of `session`, or none if it is not being replayed.
    fn release(&self, session: &SessionId) -> Option<Release>;

    /// Takes the recorded events that come next in `session` and for which `is_own` holds.
    fn take(&self, session: &SessionId, is_own: fn(&Event) -> bool) -> Vec<Event>;

    /// The data of the custom records of this `name` that the recording of `session` has in the
    /// open step, up to its next reply or its end.
    fn notes(&self, _session: &SessionId, _name: &str) -> Vec<Value> {
        Vec::new()
    }

    /// Why a person was asked about the recording of `call`, if one was.
    fn reason_to_ask(&self, _session: &SessionId, _call: &str) -> Option<String> {
        None
    }
}

/// Whether `ctx` replays what a release before `release` recorded. One of minidsh's own parts that
/// has changed what it decides since then keeps to the old way.
pub fn replays_release_before(ctx: &Context, release: Release) -> bool {
    let Ok(playback) = ctx.get::<dyn Playback>() else { return false };
    let recorded = ctx.session().ok().and_then(|session| playback.release(session.id()));
    recorded.is_some_and(|recorded| recorded < release)
}

/// Whether `ctx` belongs to a replay. A handler with an effect outside the log asks this first.
pub fn is_replay(ctx: &Context) -> bool {
    ctx.get::<dyn Playback>().is_ok()
}

/// Lets one of minidsh's own plugins repeat what another release of it did at this point.
///
/// In a replay of another release's log, this appends the recorded events that `is_own` picks, and
/// returns them. The plugin must then do nothing itself. At any other time it returns none.
///
/// A user's plugin has no need of it: a replay is there to notice when that changes.
///
/// # Errors
///
/// If the log cannot be appended to.
pub async fn play_back(
    ctx: &Context,
    is_own: fn(&Event) -> bool,
) -> Result<Option<Vec<Event>>, SessionError> {
    let Ok(playback) = ctx.get::<dyn Playback>() else { return Ok(None) };
    let Ok(session) = ctx.session() else { return Ok(None) };
    let Some(release) = playback.release(session.id()) else { return Ok(None) };
    if release == Release::CURRENT {
        return Ok(None);
    }
    let events = playback.take(session.id(), is_own);
    for event in &events {
        session.append(event.clone()).await?;
    }
    Ok(Some(events))
}
