//! `session/list`, page by page.

use crate::errors::{failed, invalid};
use crate::service::{ListedSession, SessionList};
use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{ListSessionsRequest, ListSessionsResponse, SessionInfo};
use jiff::Timestamp;

const PAGE_SIZE: usize = 50;
const TITLE_CHARS: usize = 100;

/// A cursor is the count of the sessions on earlier pages.
pub(crate) async fn page(
    sessions: &dyn SessionList,
    request: ListSessionsRequest,
) -> Result<ListSessionsResponse> {
    let skipped: usize = match &request.cursor {
        Some(cursor) => cursor
            .parse()
            .map_err(|_| invalid(format!("{cursor:?} is no cursor of this agent's")))?,
        None => 0,
    };
    // One more than a page shows whether there is another.
    let listed = sessions.list(request.cwd.as_deref(), skipped, PAGE_SIZE + 1).await;
    let mut listed = listed.map_err(failed)?;
    let next =
        if listed.len() > PAGE_SIZE { Some((skipped + PAGE_SIZE).to_string()) } else { None };
    listed.truncate(PAGE_SIZE);
    Ok(ListSessionsResponse::new(listed.into_iter().map(info_of).collect()).next_cursor(next))
}

fn info_of(session: ListedSession) -> SessionInfo {
    let first_line = session.title.trim().lines().next().unwrap_or_default();
    let title: String = first_line.chars().take(TITLE_CHARS).collect();
    let modified = Timestamp::from_millisecond(session.modified.cast_signed()).ok();
    SessionInfo::new(session.id.to_string(), session.workspace)
        .title(title)
        .updated_at(modified.map(|time| time.to_string()))
}
