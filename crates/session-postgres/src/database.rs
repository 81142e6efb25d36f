//! The pool, and statements that outlast a restart of the server.

use crate::{settings::Settings, tls};
use backon::{ExponentialBuilder, Retryable};
use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, PoolError, Runtime};
use minidsh_session_api::{SessionError, SessionId};
use std::{error::Error, fmt, io, sync::Arc, time::Duration};
use tokio::time::{Instant, timeout};
use tokio_postgres::{Row, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

/// How long after its first attempt a statement may be tried again.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a server may stay silent about one statement.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const LOGIN_TIMEOUT: Duration = Duration::from_secs(15);

/// Whatever the server's defaults, a commit must be durable and a lock's waiter must see what it
/// waited for. `synchronous_commit` is set even where it is strong enough, or a reload of the
/// server's settings could still turn it off.
const SET_UP: &str = "set default_transaction_isolation = 'read committed';
    select set_config('synchronous_commit',
        coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false)";

type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

#[derive(Clone)]
pub(crate) struct Database {
    pool: Pool,
    place: Arc<str>,
}

/// What a statement is for, in the words of its error.
pub(crate) trait Purpose: Send {
    fn words(self) -> String;
}

impl Purpose for &str {
    fn words(self) -> String {
        self.into()
    }
}

impl Purpose for (&str, &SessionId) {
    fn words(self) -> String {
        format!("{} session {:?}", self.0, self.1.as_str())
    }
}

impl Database {
    pub(crate) fn new(settings: Settings) -> Result<Self, SessionError> {
        let Settings { config, trust, pool_size, place } = settings;
        let tls = tls::config(&trust).map_err(|e| SessionError::store("set up TLS", e))?;
        let set_up = Hook::async_fn(|client, _| {
            Box::pin(async { client.batch_execute(SET_UP).await.map_err(HookError::Backend) })
        });
        let pool = Pool::builder(Manager::new(config, MakeRustlsConnect::new(tls)))
            .max_size(pool_size)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(LOGIN_TIMEOUT))
            .post_create(set_up)
            .build()
            .map_err(|e| SessionError::store("make a connection pool", e))?;
        Ok(Database { pool, place: place.into() })
    }

    /// A connection at the first attempt, so that a wrong URL is reported at once.
    pub(crate) async fn connection(&self) -> Result<Object, SessionError> {
        self.pool.get().await.map_err(|error| self.failed("connect", error))
    }

    /// Runs one statement as a transaction of its own. It may run twice, if an answer is lost.
    pub(crate) async fn query(
        &self,
        purpose: impl Purpose,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, SessionError> {
        let began = Instant::now();
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(10))
            .with_max_delay(Duration::from_millis(500))
            .without_max_times()
            .with_jitter();
        let attempts = (|| self.attempt(sql, params)).retry(backoff);
        let rows = attempts.when(|fault| fault.may_pass() && began.elapsed() < PATIENCE).await;
        rows.map_err(|fault| self.failed(purpose, fault))
    }

    async fn attempt(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>, Fault> {
        let client = timeout(ANSWER_TIMEOUT, self.pool.get()).await.or(Err(Fault::Silent))??;
        let answer = async { client.query(&client.prepare_cached(sql).await?, params).await };
        let rows = match timeout(ANSWER_TIMEOUT, answer).await {
            Ok(rows) => rows.map_err(Fault::from),
            Err(_) => Err(Fault::Silent),
        };
        if rows.as_ref().is_err_and(Fault::may_pass) {
            // It may be stuck, or lead to a server that is now a replica.
            drop(Object::take(client));
        }
        rows
    }

    pub(crate) fn failed(&self, purpose: impl Purpose, cause: impl Into<Fault>) -> SessionError {
        let doing = format!("{} (PostgreSQL at {})", purpose.words(), self.place);
        SessionError::store(doing, cause.into().to_string())
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place)
    }
}

pub(crate) enum Fault {
    Postgres(tokio_postgres::Error),
    Silent,
    Other(String),
}

impl Fault {
    fn may_pass(&self) -> bool {
        let Fault::Postgres(error) = self else { return matches!(self, Fault::Silent) };
        // A broken connection, a deadlock, a server that is stopping or starting, is full, or has
        // become a replica.
        let passing = ["08", "40", "57P01", "57P02", "57P03", "57P05", "53300", "25006"];
        match error.code() {
            Some(state) => passing.iter().any(|code| state.code().starts_with(code)),
            None => error.is_closed() || error.source().is_some_and(|e| e.is::<io::Error>()),
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        Fault::Postgres(error)
    }
}

impl From<PoolError> for Fault {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(e) | PoolError::PostCreateHook(HookError::Backend(e)) => e.into(),
            PoolError::Timeout(_) => Fault::Silent,
            other => Fault::Other(other.to_string()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Only the message: the detail can quote a record.
            Fault::Postgres(error) => match (error.as_db_error(), error.source()) {
                (Some(said), _) => f.write_str(said.message())?,
                (None, Some(cause)) => write!(f, "{error}: {cause}")?,
                (None, None) => write!(f, "{error}")?,
            },
            Fault::Silent => f.write_str("the server did not answer in time")?,
            Fault::Other(cause) => f.write_str(cause)?,
        }
        if self.may_pass() {
            f.write_str("; check the URL and the server, then try again")?;
        }
        Ok(())
    }
}
