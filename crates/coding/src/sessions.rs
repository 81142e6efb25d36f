//! Looking through the sessions of a store without loading their logs.
//!
//! [`Coding::store`](crate::Coding::store) gives the store.

use futures_util::{StreamExt, TryStreamExt};
use minidsh::session::decode;
use minidsh::session_api::{Event, Listing, SessionError, SessionId, SessionStart, Store};
use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

/// What a log says up to its first prompt.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Head {
    /// The first record, which names the workspace and a subagent's parent. An empty log has none.
    pub start: Option<SessionStart>,
    /// The text of the first prompt. It is empty if there has been none.
    pub prompt: String,
    /// A prompt may have no text, as when it is only an image.
    pub(crate) has_prompt: bool,
}

impl Head {
    /// Reads the head of the session `id`, however many records come before its first prompt.
    ///
    /// # Errors
    ///
    /// If there is no such session, or those records are damaged.
    pub async fn read(store: &dyn Store, id: &SessionId) -> Result<Head, SessionError> {
        let mut head = Head::default();
        let mut records = decode(store.read(id, 1), 1);
        while let Some(record) = records.try_next().await? {
            head.prompt = match record.event {
                Event::SessionStart(start) => {
                    head.start = Some(start);
                    continue;
                }
                Event::InputQueued(input) => input.content,
                // A history that was imported has messages that were never queued.
                Event::UserMessage(message) => message.content,
                _ => continue,
            };
            head.has_prompt = true;
            break;
        }
        Ok(head)
    }
}

/// The first record of the session `id`, if it can be read. Damage further on does not matter.
pub(crate) async fn start_of(store: &dyn Store, id: &SessionId) -> Option<SessionStart> {
    let first = decode(store.read(id, 1), 1).next().await?.ok()?;
    match first.event {
        Event::SessionStart(start) => Some(start),
        _ => None,
    }
}

/// All the sessions, those of subagents too. The one that changed last comes first.
///
/// # Errors
///
/// If the store cannot list them.
pub async fn newest_first(store: &dyn Store) -> Result<Vec<Listing>, SessionError> {
    let mut listings: Vec<Listing> = store.list().try_collect().await?;
    listings.sort_by(|a, b| b.modified.cmp(&a.modified).then_with(|| a.id.cmp(&b.id)));
    Ok(listings)
}

/// Which sessions of a store are subagents of which.
///
/// They are told by their ids, which begin with their parent's `uid`. So this works for a log that is
/// damaged further on, and does not claim the subagents that a fork's log mentions.
pub(crate) struct Families {
    children_by_uid: HashMap<String, Vec<SessionId>>,
}

impl Families {
    pub(crate) fn among(listings: &[Listing]) -> Families {
        let mut children_by_uid = HashMap::<String, Vec<SessionId>>::new();
        for Listing { id, .. } in listings {
            if let Some((uid, _)) = id.as_str().rsplit_once("-call_") {
                children_by_uid.entry(uid.to_owned()).or_default().push(id.clone());
            }
        }
        Families { children_by_uid }
    }

    /// The session `id`, then those of its subagents, then theirs.
    pub(crate) async fn of(&self, store: &dyn Store, id: &SessionId) -> Vec<SessionId> {
        let mut family = vec![id.clone()];
        let mut searched = 0;
        while searched < family.len() {
            let start = start_of(store, &family[searched]).await;
            searched += 1;
            let children = start.and_then(|start| self.children_by_uid.get(&start.uid));
            for child in children.into_iter().flatten() {
                if !family.contains(child) {
                    family.push(child.clone());
                }
            }
        }
        family
    }
}

pub(crate) async fn with_subagents(
    store: &dyn Store,
    id: &SessionId,
) -> Result<Vec<SessionId>, SessionError> {
    let listings = newest_first(store).await?;
    Ok(Families::among(&listings).of(store, id).await)
}

/// The session that `start` was forked from, then that one's origin, and so on while they are stored.
pub(crate) async fn origins(store: &dyn Store, start: Option<&SessionStart>) -> Vec<SessionId> {
    let mut origins = Vec::new();
    let mut next = start.and_then(|start| start.forked_from.clone());
    while let Some(name) = next
        && let Ok(id) = name.parse::<SessionId>()
    {
        // An id can be used again after a delete, so the chain could lead in a circle.
        if origins.contains(&id) {
            break;
        }
        next = start_of(store, &id).await.and_then(|start| start.forked_from);
        origins.push(id);
    }
    origins
}

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// How long ago `time` was, which is in milliseconds since 1970: such as `5m`, `3h` or `12d`.
pub fn age(time: u64) -> String {
    let then = UNIX_EPOCH + Duration::from_millis(time);
    rounded(then.elapsed().unwrap_or_default().as_secs())
}

fn rounded(seconds: u64) -> String {
    if seconds < HOUR {
        format!("{}m", seconds / MINUTE)
    } else if seconds < 2 * DAY {
        format!("{}h", seconds / HOUR)
    } else {
        format!("{}d", seconds / DAY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_in_hours_up_to_two_days() {
        let cases =
            [(59, "0m"), (HOUR - 1, "59m"), (HOUR, "1h"), (2 * DAY - 1, "47h"), (2 * DAY, "2d")];
        for (seconds, expected) in cases {
            assert_eq!(rounded(seconds), expected, "{seconds} s");
        }
    }
}
