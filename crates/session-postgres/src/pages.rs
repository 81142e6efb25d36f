//! Reading in pages. Each is a statement of its own, so that a slow reader holds no connection.

use crate::database::{Database, Purpose};
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_session_api::{Listing, SessionError, SessionId, StoreStream};
use tokio_postgres::Row;

const HEAD: &str = "select key, last_seq from minidsh_sessions where id = $1";

/// The records from `$2` to `$3`, cut off after the one that passes a mebibyte.
const RECORDS: &str = "select seq, record from (
        select seq, record, sum(length(record)) over (order by seq) - length(record) as ahead
        from minidsh_records where session = $1 and seq between $2 and $3
    ) page where ahead < 1048576 order by seq";

/// The next sessions after the id `$1`.
const LISTINGS: &str = "select id, (extract(epoch from modified) * 1000)::bigint
    from minidsh_sessions where id > $1 order by id limit 500";

/// The first page is small, for those who want only the start of a log.
const FIRST_PAGE_ROWS: i64 = 16;
/// Each later page asks for this many times the rows that the last one had.
const PAGE_GROWTH: i64 = 8;
const MAX_PAGE_ROWS: i64 = 1024;

/// Where a session's log stands.
pub(crate) struct Head {
    /// The session's row. A session that is deleted and made again has the same id but a new key.
    pub(crate) key: i64,
    last_seq: i64,
}

pub(crate) async fn head(database: &Database, id: &SessionId) -> Result<Head, SessionError> {
    let rows = database.query(Purpose::Session("find", id), HEAD, &[&id.as_str()]).await?;
    let Some(row) = rows.first() else {
        return Err(SessionError::NotFound(id.to_string()));
    };
    Ok(Head { key: row.get(0), last_seq: row.get(1) })
}

/// The records from `seq` to where the log ended when reading began, which is the end of a batch.
pub(crate) fn records(database: Database, id: SessionId, seq: u64) -> StoreStream<Vec<u8>> {
    let cursor = stream::once(RecordCursor::open(database, id, seq));
    cursor.map_ok(RecordCursor::into_stream).try_flatten().boxed()
}

struct RecordCursor {
    database: Database,
    id: SessionId,
    head: Head,
    next_seq: i64,
    page_rows: i64,
}

impl RecordCursor {
    async fn open(database: Database, id: SessionId, seq: u64) -> Result<Self, SessionError> {
        let head = head(&database, &id).await?;
        let next_seq = i64::try_from(seq).unwrap_or(i64::MAX).max(1);
        Ok(RecordCursor { database, id, head, next_seq, page_rows: FIRST_PAGE_ROWS })
    }

    fn into_stream(self) -> StoreStream<Vec<u8>> {
        let pages = stream::try_unfold(self, |mut cursor| async move {
            let page = cursor.next_page().await?;
            Ok::<_, SessionError>(page.map(|records| (records, cursor)))
        });
        pages.map_ok(|records| stream::iter(records).map(Ok)).try_flatten().boxed()
    }

    async fn next_page(&mut self) -> Result<Option<Vec<Vec<u8>>>, SessionError> {
        if self.next_seq > self.head.last_seq {
            return Ok(None);
        }
        let from = self.next_seq;
        let to = (from + self.page_rows - 1).min(self.head.last_seq);
        let purpose = Purpose::Session("read", &self.id);
        let rows = self.database.query(purpose, RECORDS, &[&self.head.key, &from, &to]).await?;

        // A page ends before a missing row, so the reader gets all that precedes the damage.
        let mut records = Vec::new();
        for row in &rows {
            let seq: i64 = row.get(0);
            if seq != self.next_seq {
                break;
            }
            records.push(row.get(1));
            self.next_seq += 1;
        }
        if records.is_empty() {
            return Err(self.explain_missing_row().await);
        }

        self.page_rows = (records.len() as i64 * PAGE_GROWTH).min(MAX_PAGE_ROWS);
        Ok(Some(records))
    }

    /// A missing row is damage, unless the session was deleted while it was being read.
    async fn explain_missing_row(&self) -> SessionError {
        match head(&self.database, &self.id).await {
            Ok(current) if current.key == self.head.key => {
                SessionError::damaged(self.next_seq as u64, "its row is missing")
            }
            Ok(_) => SessionError::NotFound(self.id.to_string()),
            Err(error) => error,
        }
    }
}

/// Every session, in the order of their ids.
pub(crate) fn listings(database: Database) -> StoreStream<Listing> {
    let cursor = ListingCursor { database, last_id: String::new() };
    let pages = stream::try_unfold(cursor, |mut cursor| async move {
        let page = cursor.next_page().await?;
        Ok::<_, SessionError>(page.map(|rows| (rows, cursor)))
    });
    pages.map_ok(|rows| stream::iter(rows).map(listing)).try_flatten().boxed()
}

struct ListingCursor {
    database: Database,
    last_id: String,
}

impl ListingCursor {
    async fn next_page(&mut self) -> Result<Option<Vec<Row>>, SessionError> {
        let purpose = Purpose::General("list sessions");
        let rows = self.database.query(purpose, LISTINGS, &[&self.last_id]).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        self.last_id = last.get(0);
        Ok(Some(rows))
    }
}

fn listing(row: Row) -> Result<Listing, SessionError> {
    let id: SessionId = row.get::<_, &str>(0).parse()?;
    let modified_ms: i64 = row.get(1);
    Ok(Listing::new(id, modified_ms as u64))
}
