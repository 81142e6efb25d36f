//! A [`Store`] in PostgreSQL 13 or later, for sessions that move between machines.
//!
//! Whoever opens a session takes it over, and the writer before is fenced: its next append fails,
//! however long it has slept. Every batch is one transaction, and is on disk when `append` returns.
//! No lock outlasts a statement, so a frozen process holds up no one.
//!
//! ```no_run
//! use minidsh_context::Scope;
//! use minidsh_session::SessionLog;
//! use minidsh_session_postgres::PostgresStore;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let ctx = Scope::new();
//! ctx.mount(PostgresStore::connect("postgres://agents@db/agents?sslmode=verify-full").await?)?;
//! ctx.mount(SessionLog)?;
//! # Ok(()) }
//! ```

mod database;
mod pages;
mod schema;
mod settings;
mod tls;
mod writer;

use async_trait::async_trait;
use database::{ANSWER_TIMEOUT, Database, Fault};
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{Listing, SessionError, SessionId, Store, StoreStream, Writer};
use std::sync::Arc;

/// Keeps sessions in PostgreSQL. Clones share one pool, and mounting one provides it as the [`Store`].
///
/// While the server is away, as in a restart, each operation keeps trying for 30 seconds.
/// A batch may hold up to 512 MiB.
#[derive(Debug, Clone)]
pub struct PostgresStore {
    database: Database,
}

impl PostgresStore {
    /// Connects to `postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE&…`, and makes or
    /// upgrades the tables, whose names begin with `minidsh_`. Any number of processes may do so at
    /// once.
    ///
    /// What the URL leaves out is taken from `PGPASSWORD`, `PGSSLMODE` and `PGSSLROOTCERT`. No error
    /// or `Debug` output shows the password. Beside libpq's common options, such as `options` and `target_session_attrs`:
    ///
    /// | Option | Meaning |
    /// |---|---|
    /// | `sslmode` | `disable`, `prefer` (the default), `require`, `verify-ca` or `verify-full` |
    /// | `sslrootcert` | a PEM file of authorities to trust instead of the system's |
    /// | `pool_size` | the most connections to hold; 16 by default |
    ///
    /// As in libpq, `prefer` and `require` do not check who the server is unless there is an
    /// `sslrootcert`, and only `verify-full` checks its name.
    pub async fn connect(url: &str) -> Result<PostgresStore, SessionError> {
        let database = Database::new(settings::parse(url)?)?;
        let migrated = tokio::time::timeout(ANSWER_TIMEOUT, schema::migrate(&database)).await;
        migrated.map_err(|_| database.failed("connect", Fault::Silent))??;
        Ok(PostgresStore { database })
    }
}

impl Plugin for PostgresStore {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Store>(Arc::new(self));
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn open(&self, id: &SessionId) -> Result<Box<dyn Writer>, SessionError> {
        Ok(Box::new(writer::FencedWriter::open(self.database.clone(), id.clone()).await?))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        pages::records(self.database.clone(), id.clone(), seq)
    }

    fn list(&self) -> StoreStream<Listing> {
        pages::listings(self.database.clone())
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        // By key, so that a second attempt neither reports it missing nor deletes a successor.
        let (key, _) = pages::head(&self.database, id).await?;
        let delete = "delete from minidsh_sessions where key = $1";
        self.database.query(("delete", id), delete, &[&key]).await.map(drop)
    }
}
