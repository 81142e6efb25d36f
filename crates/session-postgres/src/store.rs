//! The public face of the crate: the [`Store`] itself.

use crate::database::{ANSWER_TIMEOUT, Database, Purpose};
use crate::fault::Fault;
use crate::settings::{Environment, Settings};
use crate::writer::FencedWriter;
use crate::{drafts, pages, schema, summaries};
use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_session_api::{
    Draft, Listing, SessionError, SessionId, SessionPage, SessionQuery, Store, StoreStream,
    Summary, Writer,
};
use std::sync::Arc;
use tokio::time::timeout;

const DELETE: &str = "delete from minidsh_sessions where key = $1";

/// Keeps sessions in PostgreSQL. Mounting it provides it as the [`Store`].
///
/// Clones share one pool of connections. While the server is away, as in a restart, each operation
/// keeps trying for 30 seconds. A batch may hold up to 512 MiB.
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
    /// or `Debug` output shows the password.
    ///
    /// The URL takes libpq's common options, such as `options` and `target_session_attrs`, and these:
    ///
    /// | Option | Meaning |
    /// |---|---|
    /// | `sslmode` | `disable`, `prefer` (the default), `require`, `verify-ca` or `verify-full` |
    /// | `sslrootcert` | a PEM file of authorities to trust instead of the system's |
    /// | `pool_size` | the most connections to hold; 16 by default |
    ///
    /// As in libpq, `prefer` and `require` do not check who the server is unless there is an
    /// `sslrootcert`, and only `verify-full` checks its name.
    ///
    /// # Errors
    ///
    /// Gives [`SessionError::Store`] if the URL or the `sslrootcert` file cannot be read, if the
    /// server cannot be reached or refuses the login, if the tables cannot be made, or if a later
    /// release made them. This first connection is not retried, so a wrong URL is reported at once.
    ///
    /// ```
    /// use minidsh_session_postgres::PostgresStore;
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() {
    /// let url = "postgres://agents:hunter2@127.0.0.1/agents?pool_size=0";
    /// let error = PostgresStore::connect(url).await.unwrap_err().to_string();
    /// assert!(error.ends_with("pool_size must be from 1 to 1000"));
    /// assert!(!error.contains("hunter2"));
    /// # }
    /// ```
    pub async fn connect(url: &str) -> Result<PostgresStore, SessionError> {
        let settings = Settings::parse(url, Environment::of_process())
            .map_err(|cause| SessionError::store("read the PostgreSQL URL", cause))?;
        let database = Database::new(settings)?;

        let Ok(migrated) = timeout(ANSWER_TIMEOUT, schema::migrate(&database)).await else {
            return Err(database.error(Purpose::General("connect"), Fault::Timeout));
        };
        migrated?;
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
        let writer = FencedWriter::open(self.database.clone(), id.clone()).await?;
        Ok(Box::new(writer))
    }

    fn read(&self, id: &SessionId, seq: u64) -> StoreStream<Vec<u8>> {
        pages::records(self.database.clone(), id.clone(), seq)
    }

    fn list(&self) -> StoreStream<Listing> {
        pages::listings(self.database.clone())
    }

    async fn delete(&self, id: &SessionId) -> Result<(), SessionError> {
        // The statement may run twice. Since it goes by key and not by id, the second run neither
        // reports the session missing nor deletes a new one of the same name.
        let head = pages::head(&self.database, id).await?;
        self.database.query(Purpose::Session("delete", id), DELETE, &[&head.key]).await?;
        Ok(())
    }

    async fn find(&self, query: &SessionQuery) -> Result<SessionPage, SessionError> {
        summaries::find(self, &self.database, query).await
    }

    async fn keep_summary(&self, summary: &Summary) -> Result<(), SessionError> {
        summaries::keep(&self.database, summary).await
    }

    async fn keep_draft(&self, id: &SessionId, draft: &Draft) -> Result<(), SessionError> {
        drafts::keep(&self.database, id, draft).await
    }

    async fn draft(&self, id: &SessionId) -> Result<Option<Draft>, SessionError> {
        drafts::read(&self.database, id).await
    }
}
