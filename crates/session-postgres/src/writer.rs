//! Taking a session over, and appending behind the fence.

use crate::database::Database;
use async_trait::async_trait;
use minidsh_session_api::{SessionError, SessionId, Writer};

/// Half of what PostgreSQL takes in one message.
const MAX_BATCH_BYTES: usize = 512 << 20;

/// Waits for the row's lock, so `last_seq` counts every append that the old writer will ever make.
const OPEN: &str = "insert into minidsh_sessions (id) values ($1)
    on conflict (id) do update set writer = excluded.writer
    returning key, writer::text, last_seq";

/// The fence is the `where`. A statement that waited for the row's lock tests it again.
const APPEND: &str = "with head as (
        update minidsh_sessions
        set last_seq = last_seq + cardinality($4::bytea[]),
            modified = case when cardinality($4) = 0 then modified else now() end
        where key = $1 and writer = $2::text::uuid and last_seq = $3
        returning key
    ), added as (
        insert into minidsh_records
        select key, $3 + n, record from head, unnest($4) with ordinality batch (record, n)
    )
    select from head";

/// Whether this writer still holds a log that ends in exactly this batch.
const LANDED: &str = "select from minidsh_sessions
    where key = $1 and writer = $2::text::uuid and last_seq = $3::bigint + cardinality($4::bytea[])
    and $4 = array(select record from minidsh_records where session = $1 and seq > $3 order by seq)";

pub(crate) struct FencedWriter {
    database: Database,
    id: SessionId,
    key: i64,
    token: String,
    last_seq: i64,
}

impl FencedWriter {
    pub(crate) async fn open(database: Database, id: SessionId) -> Result<Self, SessionError> {
        let rows = database.query(("open", &id), OPEN, &[&id.as_str()]).await?;
        let row = rows.first().ok_or_else(|| SessionError::NotFound(id.to_string()))?;
        Ok(FencedWriter { key: row.get(0), token: row.get(1), last_seq: row.get(2), database, id })
    }

    async fn finds_a_row(&self, sql: &str, batch: &[Vec<u8>]) -> Result<bool, SessionError> {
        let Self { database, id, key, token, last_seq } = self;
        let rows = database.query(("append to", id), sql, &[key, token, last_seq, &batch]).await?;
        Ok(!rows.is_empty())
    }
}

#[async_trait]
impl Writer for FencedWriter {
    fn last_seq(&self) -> u64 {
        self.last_seq as u64
    }

    async fn append(&mut self, seq: u64, batch: &[Vec<u8>], _: bool) -> Result<(), SessionError> {
        if batch.iter().map(Vec::len).sum::<usize>() > MAX_BATCH_BYTES {
            let cause = format!("the batch is larger than {} MiB", MAX_BATCH_BYTES >> 20);
            return Err(SessionError::store(format!("append to {:?}", self.id.as_str()), cause));
        }
        // An attempt whose answer was lost makes the next one miss. Reading tells that from a fence.
        let appended = seq == self.last_seq() + 1
            && (self.finds_a_row(APPEND, batch).await? || self.finds_a_row(LANDED, batch).await?);
        if !appended {
            return Err(SessionError::Fenced(self.id.to_string()));
        }
        self.last_seq += batch.len() as i64;
        Ok(())
    }
}
