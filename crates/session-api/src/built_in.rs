//! What a log says of minidsh's own parts, and how those parts give way to it in a replay.

use crate::{Event, SessionContext, SessionError, SessionId};
use minidsh_context::Context;
use minidsh_message::Release;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What minidsh itself put into a request. The default is what the first release's logs imply.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuiltIn {
    /// The release that made the request.
    pub release: Release,
    /// The text of each built-in section of the system prompt, by the section's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sections: BTreeMap<String, String>,
}

impl BuiltIn {
    /// The mark of this release, with the text of its sections.
    pub fn current(sections: BTreeMap<String, String>) -> Self {
        BuiltIn { release: Release::CURRENT, sections }
    }
}

/// The service that a replay provides, and a live agent does not have. It is used through
/// [`play_back`].
pub trait Playback: Send + Sync + 'static {
    /// The release that recorded the open step of `session`, or none if it is not being replayed.
    fn release(&self, session: &SessionId) -> Option<Release>;

    /// Takes the recorded events that come next in `session` and for which `is_own` holds.
    fn take(&self, session: &SessionId, is_own: fn(&Event) -> bool) -> Vec<Event>;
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
