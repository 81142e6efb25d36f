//! Replies that are being written, for followers in other processes.

use crate::database::{Database, Purpose};
use crate::summaries::to_bigint;
use minidsh_session_api::{Draft, SessionError, SessionId};

const KEEP: &str =
    "insert into minidsh_drafts select key, $2, $3 from minidsh_sessions where id = $1
    on conflict (session) do update set seq = excluded.seq, text = excluded.text";

const READ: &str = "select seq, text from minidsh_drafts
    join minidsh_sessions on key = session where id = $1 and seq = last_seq";

pub(crate) async fn keep(
    database: &Database,
    id: &SessionId,
    draft: &Draft,
) -> Result<(), SessionError> {
    let purpose = Purpose::Session("keep the draft of", id);
    let seq = to_bigint(draft.seq);
    database.query(purpose, KEEP, &[&id.as_str(), &seq, &draft.text.as_bytes()]).await?;
    Ok(())
}

pub(crate) async fn read(
    database: &Database,
    id: &SessionId,
) -> Result<Option<Draft>, SessionError> {
    let purpose = Purpose::Session("read the draft of", id);
    let rows = database.query(purpose, READ, &[&id.as_str()]).await?;
    let Some(row) = rows.first() else { return Ok(None) };
    let seq: i64 = row.get(0);
    let text = String::from_utf8_lossy(row.get(1));
    Ok(Some(Draft::new(seq as u64, text)))
}
