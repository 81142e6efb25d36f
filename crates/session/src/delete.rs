//! Deleting a session with all that belongs to it.

use crate::decode;
use futures_util::StreamExt;
use minidsh_context::Context;
use minidsh_session_api::{
    Event, Record, SessionData, SessionError, SessionId, Store, SubagentLink,
};

/// Deletes the session `id` from the store of `ctx`, with the logs of its subagents, and all the
/// [`SessionData`] that `ctx` has for them. Its forks stay.
///
/// The session's own log goes last, so a delete that fails halfway can be tried again.
///
/// # Errors
///
/// - [`SessionError::NotFound`] if there is no such session.
/// - [`SessionError::InUse`] if a writer holds it, and the store can tell. Nothing is deleted then.
/// - [`SessionError::Store`] if something cannot be removed.
pub async fn delete(ctx: &Context, id: &SessionId) -> Result<(), SessionError> {
    let store = ctx.get::<dyn Store>()?;
    if let Some(Err(missing @ SessionError::NotFound(_))) = store.read(id, 1).next().await {
        return Err(missing);
    }
    // This refuses or fences a writer, who could start another subagent. Damage is no reason to stop.
    if let Err(error @ (SessionError::InUse(_) | SessionError::Store { .. })) = store.open(id).await
    {
        return Err(error);
    }

    let mut family = vec![id.clone()];
    let mut searched = 0;
    while let Some(parent) = family.get(searched).cloned() {
        for child in children(&*store, &parent).await? {
            if !family.contains(&child) {
                family.push(child);
            }
        }
        searched += 1;
    }
    for member in family.iter().rev() {
        for data in ctx.all::<dyn SessionData>() {
            data.delete(member).await?;
        }
        store.delete(member).await?;
    }
    Ok(())
}

/// The stored subagents that `parent` started, as far as its log can be read.
async fn children(store: &dyn Store, parent: &SessionId) -> Result<Vec<SessionId>, SessionError> {
    let mut children = Vec::new();
    let mut records = decode(store.read(parent, 1), 1);
    while let Some(record) = records.next().await {
        let link = match record {
            Ok(record) => SubagentLink::from_event(&record.event),
            Err(error @ SessionError::Store { .. }) => return Err(error),
            Err(_) => break,
        };
        let Some(child) = link.and_then(|link| link.session.parse().ok()) else { continue };
        // A fork has the links of its original, whose subagents they stay.
        if parent_of(store, &child).await?.as_deref() == Some(parent.as_str()) {
            children.push(child);
        }
    }
    Ok(children)
}

async fn parent_of(store: &dyn Store, id: &SessionId) -> Result<Option<String>, SessionError> {
    let first = decode(store.read(id, 1), 1).next().await;
    match first {
        Some(Ok(Record { event: Event::SessionStart(start), .. })) => Ok(start.parent),
        Some(Err(error @ SessionError::Store { .. })) => Err(error),
        // A log that is missing or damaged names no parent.
        _ => Ok(None),
    }
}
