//! Taking a session over, and appending behind the fence.
//!
//! A session's row holds a random *token*, and the `seq` of its last record. Opening the session
//! replaces the token. An append commits only if the row still has the writer's own token and the
//! `seq` that the writer expects, so an earlier writer can add nothing.

use crate::database::{Database, Purpose};
use async_trait::async_trait;
use minidsh_session_api::{SessionError, SessionId, Writer};

/// Half of what PostgreSQL takes in one message.
const MAX_BATCH_BYTES: usize = 512 << 20;

/// Makes the session `$1`, or gives it a new token.
///
/// It waits for the row's lock, so `last_seq` counts every append that the old writer will ever make.
const OPEN: &str = "insert into minidsh_sessions (id) values ($1)
    on conflict (id) do update set writer = excluded.writer
    returning key, writer::text, last_seq";

/// Appends the batch `$4` to the session with the key `$1`, if it has the token `$2` and ends at
/// the `seq` `$3`. It gives a row if it did.
///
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

/// With the parameters of [`APPEND`], gives a row if this writer still holds a log that ends in
/// exactly this batch.
///
/// It writes, though it changes nothing. A commit that was waiting for its standby becomes visible
/// when the server restarts, with no standby having it. A read would report that as landed, but a
/// write waits until the standby has it and all before it.
const LANDED: &str = "update minidsh_sessions set last_seq = last_seq
    where key = $1 and writer = $2::text::uuid and last_seq = $3::bigint + cardinality($4::bytea[])
    and $4 = array(select record from minidsh_records where session = $1 and seq > $3 order by seq)
    returning key";

/// Keeps the cache `$3` of the session with the key `$1`, if that still has the token `$2`.
const KEEP_CACHE: &str = "insert into minidsh_caches
    select key, $3, sha256($3) from minidsh_sessions where key = $1 and writer = $2::text::uuid
    on conflict (session) do update set cache = excluded.cache, checksum = excluded.checksum";

const READ_CACHE: &str =
    "select cache from minidsh_caches where session = $1 and checksum = sha256(cache)";

pub(crate) struct FencedWriter {
    database: Database,
    id: SessionId,
    key: i64,
    token: String,
    last_seq: i64,
}

impl FencedWriter {
    pub(crate) async fn open(database: Database, id: SessionId) -> Result<Self, SessionError> {
        let rows = database.query(Purpose::Session("open", &id), OPEN, &[&id.as_str()]).await?;
        let Some(row) = rows.first() else {
            return Err(SessionError::NotFound(id.to_string()));
        };
        Ok(FencedWriter { database, id, key: row.get(0), token: row.get(1), last_seq: row.get(2) })
    }

    /// Stores the batch, and says whether it is in the log as this writer's.
    async fn store(&self, batch: &[Vec<u8>]) -> Result<bool, SessionError> {
        if self.gives_a_row(APPEND, batch).await? {
            return Ok(true);
        }
        // An append misses when the writer is fenced. It also misses when an earlier attempt
        // committed and its answer was lost. Only the end of the log can tell the two apart.
        self.gives_a_row(LANDED, batch).await
    }

    async fn gives_a_row(&self, sql: &str, batch: &[Vec<u8>]) -> Result<bool, SessionError> {
        let Self { database, id, key, token, last_seq } = self;
        let purpose = Purpose::Session("append to", id);
        let rows = database.query(purpose, sql, &[key, token, last_seq, &batch]).await?;
        Ok(!rows.is_empty())
    }

    fn fenced(&self) -> SessionError {
        SessionError::Fenced(self.id.to_string())
    }
}

#[async_trait]
impl Writer for FencedWriter {
    fn last_seq(&self) -> u64 {
        self.last_seq as u64
    }

    async fn keep_cache(&mut self, cache: Vec<u8>) {
        let purpose = Purpose::Session("keep the cache of", &self.id);
        // Without it, the session is only slower to open.
        _ = self.database.query(purpose, KEEP_CACHE, &[&self.key, &self.token, &cache]).await;
    }

    async fn take_cache(&mut self) -> Option<Vec<u8>> {
        let purpose = Purpose::Session("read the cache of", &self.id);
        let rows = self.database.query(purpose, READ_CACHE, &[&self.key]).await.ok()?;
        rows.first().map(|row| row.get(0))
    }

    /// Every commit is synchronous, whether or not the caller asks for that.
    async fn append(
        &mut self,
        seq: u64,
        batch: &[Vec<u8>],
        _sync: bool,
    ) -> Result<(), SessionError> {
        let bytes: usize = batch.iter().map(Vec::len).sum();
        if bytes > MAX_BATCH_BYTES {
            let doing = format!("append to {:?}", self.id.as_str());
            let cause = format!("the batch is larger than {} MiB", MAX_BATCH_BYTES >> 20);
            return Err(SessionError::store(doing, cause));
        }
        if seq != self.last_seq() + 1 {
            return Err(self.fenced());
        }

        let is_stored = self.store(batch).await?;
        if !is_stored {
            return Err(self.fenced());
        }
        self.last_seq += batch.len() as i64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Environment, Settings};
    use tokio::net::TcpSocket;

    /// A writer of a log of three records. Its server is a socket that refuses connections, so
    /// whatever it answers, it has decided by itself.
    fn writer_without_a_server() -> (FencedWriter, TcpSocket) {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let url = format!("postgres://agents@{}/shop", socket.local_addr().unwrap());
        let settings = Settings::parse(&url, Environment::default()).unwrap();
        let writer = FencedWriter {
            database: Database::new(settings).unwrap(),
            id: "s".parse().unwrap(),
            key: 1,
            token: String::new(),
            last_seq: 3,
        };
        (writer, socket)
    }

    #[tokio::test]
    async fn a_batch_that_would_not_follow_the_last_record_is_not_sent() {
        let (mut writer, _socket) = writer_without_a_server();
        for seq in [3, 5] {
            let error = writer.append(seq, &[b"a".to_vec()], true).await.unwrap_err();
            assert!(matches!(error, SessionError::Fenced(_)), "at {seq}: {error}");
        }
        assert_eq!(writer.last_seq(), 3);
    }

    #[tokio::test]
    async fn a_batch_past_the_limit_is_not_sent() {
        let (mut writer, _socket) = writer_without_a_server();
        let error = writer.append(4, &[vec![0; 512 << 20], vec![0]], true).await.unwrap_err();
        assert_eq!(
            error.to_string(),
            r#"the session store failed to append to "s": the batch is larger than 512 MiB"#
        );
    }
}
