//! Reading in pages, each a statement of its own, so that a slow reader holds no connection.

use crate::database::Database;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_session_api::{Listing, SessionError, SessionId, StoreStream};

/// The records from `$2` to `$3`, cut off after the one that passes a mebibyte.
const RECORDS: &str = "select seq, record from (
        select seq, record, sum(length(record)) over (order by seq) - length(record) as ahead
        from minidsh_records where session = $1 and seq between $2 and $3
    ) page where ahead < 1048576 order by seq";

const LISTINGS: &str = "select id, (extract(epoch from modified) * 1000)::bigint
    from minidsh_sessions where id > $1 order by id limit 500";

/// A session's key, and the `seq` of its last record.
pub(crate) async fn head(database: &Database, id: &SessionId) -> Result<(i64, i64), SessionError> {
    let sql = "select key, last_seq from minidsh_sessions where id = $1";
    let rows = database.query(("find", id), sql, &[&id.as_str()]).await?;
    let row = rows.first().ok_or_else(|| SessionError::NotFound(id.to_string()))?;
    Ok((row.get(0), row.get(1)))
}

/// Ends where the log ended when reading began, which is the end of a batch.
pub(crate) fn records(database: Database, id: SessionId, seq: u64) -> StoreStream<Vec<u8>> {
    let pages = async move {
        let (key, last) = head(&database, &id).await?;
        let next = seq.clamp(1, i64::MAX as u64) as i64;
        // The first page is small, for those who want only a log's head.
        let cursor = Cursor { database, id, key, next, last, rows: 16 };
        Ok::<_, SessionError>(stream::try_unfold(cursor, Cursor::page).try_flatten())
    };
    stream::once(pages).try_flatten().boxed()
}

struct Cursor {
    database: Database,
    id: SessionId,
    key: i64,
    next: i64,
    last: i64,
    rows: i64,
}

impl Cursor {
    async fn page(mut self) -> Result<Option<(StoreStream<Vec<u8>>, Self)>, SessionError> {
        let Cursor { database, id, key, next, last, rows } = &self;
        if next > last {
            return Ok(None);
        }
        let until = (next + rows - 1).min(*last);
        let found = database.query(("read", id), RECORDS, &[key, next, &until]).await?;
        let unbroken =
            found.iter().zip(*next..).take_while(|(row, at)| row.get::<_, i64>(0) == *at);
        let page: Vec<Vec<u8>> = unbroken.map(|(row, _)| row.get(1)).collect();
        if page.is_empty() {
            return Err(if head(database, id).await?.0 == *key {
                SessionError::damaged(*next as u64, "its row is missing")
            } else {
                SessionError::NotFound(id.to_string())
            });
        }
        self.next += page.len() as i64;
        self.rows = (page.len() as i64 * 8).min(1024);
        Ok(Some((stream::iter(page).map(Ok).boxed(), self)))
    }
}

pub(crate) fn listings(database: Database) -> StoreStream<Listing> {
    let pages = stream::try_unfold((database, String::new()), |(database, after)| async move {
        let rows = database.query("list sessions", LISTINGS, &[&after]).await?;
        let last = rows.last().map(|row| row.get(0));
        let page = stream::iter(rows).map(|row| {
            Ok(Listing::new(row.get::<_, &str>(0).parse()?, row.get::<_, i64>(1) as u64))
        });
        Ok::<_, SessionError>(last.map(|last| (page, (database, last))))
    });
    pages.try_flatten().boxed()
}
