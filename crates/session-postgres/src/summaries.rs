//! Lists of sessions, from the summary in each one's row.
//!
//! A writer that is no host leaves a summary stale, and so does the migration that added them. A
//! list first works those out from their logs.

use crate::PostgresStore;
use crate::database::{Database, Params, Purpose};
use minidsh_session_api::{
    SessionError, SessionId, SessionPage, SessionQuery, SessionStatus, Summary,
};
use tokio_postgres::Row;

const STALE: &str =
    "select id from minidsh_sessions where is_stale and id > $1 order by id limit 500";

/// A summary never takes the place of a later one.
const KEEP: &str = "update minidsh_sessions
    set summary_seq = $2, status = $3, owner = $4, updated = $5, deadline = $6, is_subagent = $7,
        title = $8, search_text = $9, tokens = $10, cost = $11
    where id = $1 and summary_seq <= $2 and $2 <= last_seq";

const FIND: &str = "select id, summary_seq, status, owner, updated, deadline, title, tokens, cost
    from minidsh_sessions
    where status is not null and not is_subagent
    and ($1::text is null or status = $1)
    and ($2::text is null or owner = $2)
    and updated >= $3 and updated < $4
    and (updated, id) < ($5, $6)
    and ($8::text is null or strpos(search_text, $8) > 0)
    and (not $9 or deadline is not null)
    order by updated desc, id desc limit $7";

pub(crate) async fn keep(database: &Database, summary: &Summary) -> Result<(), SessionError> {
    let params: Params = &[
        &summary.id.as_str(),
        &to_bigint(summary.seq),
        &summary.status.to_string(),
        &summary.owner,
        &to_bigint(summary.updated),
        &summary.deadline.map(to_bigint),
        &summary.is_subagent,
        &summary.title,
        &summary.search_text(),
        &to_bigint(summary.tokens),
        &summary.cost,
    ];
    let purpose = Purpose::Session("keep the summary of", &summary.id);
    database.query(purpose, KEEP, params).await?;
    Ok(())
}

pub(crate) async fn find(
    store: &PostgresStore,
    database: &Database,
    query: &SessionQuery,
) -> Result<SessionPage, SessionError> {
    let unkept = refresh(store, database).await?;

    // One more than a page shows whether there is another. Rows that are out of date do not count.
    let limit = to_bigint((query.page_size() + 1 + unkept.len()) as u64);
    let status = query.status.map(|status| status.to_string());
    let since = query.since.map_or(0, to_bigint);
    let before = query.before.map_or(i64::MAX, to_bigint);
    let after_time = query.after.as_ref().map_or(i64::MAX, |cursor| to_bigint(cursor.updated));
    let after_id = query.after.as_ref().map_or("", |cursor| cursor.id.as_str());
    let params: Params = &[
        &status,
        &query.owner,
        &since,
        &before,
        &after_time,
        &after_id,
        &limit,
        &query.search,
        &query.has_deadline,
    ];
    let rows = database.query(Purpose::General("list sessions"), FIND, params).await?;

    let mut found = rows.iter().map(summary_of).collect::<Result<Vec<_>, _>>()?;
    found.retain(|kept| unkept.iter().all(|fresh| fresh.id != kept.id));
    found.extend(unkept);
    Ok(query.page_of(&found))
}

/// Brings the stale summaries up to date, and returns those that cannot be kept.
async fn refresh(store: &PostgresStore, database: &Database) -> Result<Vec<Summary>, SessionError> {
    let mut unkept = Vec::new();
    let mut last_id = String::new();
    loop {
        let rows = database.query(Purpose::General("list sessions"), STALE, &[&last_id]).await?;
        let Some(last) = rows.last() else { return Ok(unkept) };
        last_id = last.get(0);

        for row in &rows {
            let id: SessionId = row.get::<_, &str>(0).parse()?;
            let summary = match Summary::read(store, &id).await {
                Ok(summary) => summary,
                // It was deleted meanwhile.
                Err(SessionError::NotFound(_)) => continue,
                Err(error) => return Err(error),
            };
            match summary.status {
                // No host would say when it rests, and a later release may be able to read it.
                SessionStatus::Running | SessionStatus::Unreadable => unkept.push(summary),
                _ => keep(database, &summary).await?,
            }
        }
    }
}

fn summary_of(row: &Row) -> Result<Summary, SessionError> {
    let mut summary = Summary::new(row.get::<_, &str>(0).parse()?);
    summary.seq = row.get::<_, i64>(1) as u64;
    // A later release may have kept a status that this one does not know.
    summary.status = row.get::<_, &str>(2).parse().unwrap_or(SessionStatus::Unreadable);
    summary.owner = row.get(3);
    summary.updated = row.get::<_, i64>(4) as u64;
    summary.deadline = row.get::<_, Option<i64>>(5).map(|deadline| deadline as u64);
    summary.title = row.get(6);
    summary.tokens = row.get::<_, i64>(7) as u64;
    summary.cost = row.get(8);
    Ok(summary)
}

pub(crate) fn to_bigint(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
