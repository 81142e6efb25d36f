//! The routes that list, show and delete sessions.

use crate::error::ApiError;
use crate::extract::{Path, Query};
use crate::outcome::AwaitedSchema;
use crate::server::Access;
use axum::Json;
use axum::http::StatusCode;
use minidsh_host::session_api::{Cursor, SessionId};
use minidsh_host::{Awaited, SessionQuery, SessionStatus, Summary};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

const MAX_PAGE_SIZE: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub(crate) struct InSession {
    /// The session's id.
    #[param(value_type = String, pattern = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$")]
    pub(crate) session: SessionId,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    /// Only those with this status. Empty for all.
    #[serde(default)]
    #[param(
        pattern = "^(idle|running|suspended|done|stopped|failed|unreadable)?$",
        required = false
    )]
    pub(crate) status: String,
    /// Only those whose id or title holds this text, in any letter case.
    #[serde(default)]
    #[param(required = false)]
    pub(crate) search: String,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    after: Option<Cursor>,
    /// The most sessions on a page. It is 100 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

impl Filter {
    pub(crate) fn to_query(&self) -> Result<SessionQuery, ApiError> {
        let mut query = SessionQuery::new();
        if !self.status.is_empty() {
            let status = self.status.to_lowercase().parse();
            query.status =
                Some(status.map_err(|error| ApiError::bad_request(format!("status: {error}")))?);
        }
        if !self.search.is_empty() {
            query = query.containing(&self.search);
        }
        query.after.clone_from(&self.after);
        match self.limit {
            None => Ok(query),
            Some(size @ 1..=MAX_PAGE_SIZE) => Ok(query.with_page_size(size)),
            Some(_) => {
                Err(ApiError::bad_request(format!("limit: it is from 1 to {MAX_PAGE_SIZE}")))
            }
        }
    }
}

/// Where a session stands.
#[derive(Serialize, ToSchema)]
pub(crate) struct Session {
    id: String,
    /// `idle`, `running`, `suspended`, `done`, `stopped`, `failed` or `unreadable`.
    #[schema(value_type = String)]
    status: SessionStatus,
    /// The start of its first input.
    title: String,
    /// The tenant whose it is.
    owner: Option<String>,
    /// The number of its last record.
    seq: u64,
    /// The time of that record, in milliseconds since 1970.
    updated: u64,
    /// The earliest deadline that it waits for, likewise.
    deadline: Option<u64>,
    tokens: u64,
    /// It is null until something has been spent at known prices.
    cost: Option<f64>,
    /// What it waits for. A list leaves this out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<AwaitedSchema>>)]
    waiting: Option<Vec<Awaited>>,
}

impl From<Summary> for Session {
    fn from(summary: Summary) -> Self {
        let Summary { id, status, title, owner, seq, updated, deadline, tokens, cost, .. } =
            summary;
        Session {
            id: id.to_string(),
            status,
            title,
            owner,
            seq,
            updated,
            deadline,
            tokens,
            cost: (cost > 0.0).then_some(cost),
            waiting: None,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Page {
    /// Those that changed last come first.
    sessions: Vec<Session>,
    /// Give this as `after` for the next page. The last page has none.
    next: Option<String>,
}

/// List the caller's sessions, in pages.
#[utoipa::path(get, path = "/sessions", params(Filter), responses(
    (status = OK, description = "A page.", body = Page),
    (status = "default", description = "Why it failed.", body = ApiError),
))]
pub(crate) async fn list(
    access: Access,
    Query(filter): Query<Filter>,
) -> Result<Json<Page>, ApiError> {
    let page = access.host.list(filter.to_query()?).await?;
    let sessions = page.sessions.into_iter().map(Session::from).collect();
    Ok(Json(Page { sessions, next: page.next.map(String::from) }))
}

/// Say where a session stands, and what it waits for.
#[utoipa::path(get, path = "/sessions/{session}", params(InSession), responses(
    (status = OK, description = "The session.", body = Session),
    (status = "default", description = "Why it failed.", body = ApiError),
))]
pub(crate) async fn show(
    access: Access,
    Path(InSession { session }): Path<InSession>,
) -> Result<Json<Session>, ApiError> {
    let summary = access.host.summary(session.as_str()).await?;
    let waiting = match summary.status {
        SessionStatus::Unreadable => Vec::new(),
        _ => access.host.awaited(session.as_str()).await?,
    };
    Ok(Json(Session { waiting: Some(waiting), ..summary.into() }))
}

/// Stop a session's work, and delete it with its subagents and saved files.
#[utoipa::path(delete, path = "/sessions/{session}", params(InSession), responses(
    (status = NO_CONTENT, description = "It is gone."),
    (status = "default", description = "Why it failed.", body = ApiError),
))]
pub(crate) async fn delete(
    access: Access,
    Path(InSession { session }): Path<InSession>,
) -> Result<StatusCode, ApiError> {
    access.host.delete(session.as_str()).await?;
    Ok(StatusCode::NO_CONTENT)
}
