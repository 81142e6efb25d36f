//! The pool of connections, and statements that outlast a restart of the server.

use crate::connector::Connector;
use crate::fault::Fault;
use crate::settings::Settings;
use crate::tls;
use backon::{ExponentialBuilder, Retryable};
use deadpool_postgres::{Hook, HookError, Manager, ManagerConfig, Object, Pool, Runtime};
use minidsh_session_api::{SessionError, SessionId};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, timeout};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;
use tokio_postgres_rustls::MakeRustlsConnect;

/// How long a server may stay silent about one statement.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const LOGIN_TIMEOUT: Duration = Duration::from_secs(15);

/// How long after its first attempt a statement may be tried again.
const RETRY_PERIOD: Duration = Duration::from_secs(30);
const MIN_RETRY_DELAY: Duration = Duration::from_millis(10);
const MAX_RETRY_DELAY: Duration = Duration::from_millis(500);

/// Runs on every new connection.
///
/// Whatever the server's defaults, a commit must reach the disk and any synchronous standby, and a
/// statement that waited for a lock must see what it waited for. `synchronous_commit` is set even
/// where it is strong enough, or a reload of the server's settings could still weaken it.
/// [`Connector`] must get the server's warnings.
const SET_UP: &str = "set default_transaction_isolation = 'read committed';
    set client_min_messages = warning;
    select set_config('synchronous_commit', case when mode in ('off', 'local') then 'on' else mode end, false)
    from current_setting('synchronous_commit') mode";

pub(crate) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// What a statement is for. An error gives it after "failed to".
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// A whole phrase, such as "list sessions".
    General(&'a str),
    /// A verb, such as "append to", and its session.
    Session(&'a str, &'a SessionId),
}

impl fmt::Display for Purpose<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Purpose::General(phrase) => f.write_str(phrase),
            Purpose::Session(verb, id) => write!(f, "{verb} session {:?}", id.as_str()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Database {
    pool: Pool,
    /// The server and the database, as errors name them.
    address: Arc<str>,
}

impl Database {
    /// Makes the pool. Nothing connects until it is used.
    pub(crate) fn new(settings: Settings) -> Result<Self, SessionError> {
        let tls = tls::client_config(&settings.trust)
            .map_err(|cause| SessionError::store("set up TLS", cause))?;
        let connector = Connector(MakeRustlsConnect::new(tls));
        let manager = Manager::from_connect(settings.config, connector, ManagerConfig::default());
        let set_up = Hook::async_fn(|client, _| {
            Box::pin(async { client.batch_execute(SET_UP).await.map_err(HookError::Backend) })
        });
        let pool = Pool::builder(manager)
            .max_size(settings.pool_size)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(LOGIN_TIMEOUT))
            .post_create(set_up)
            .build()
            .map_err(|cause| SessionError::store("make a connection pool", cause))?;
        Ok(Database { pool, address: settings.address.into() })
    }

    /// A connection at the first attempt, so that a wrong URL is reported at once.
    pub(crate) async fn connection(&self) -> Result<Object, SessionError> {
        self.pool.get().await.map_err(|error| self.error(Purpose::General("connect"), error))
    }

    /// Runs one statement as a transaction of its own, and tries again after a transient fault.
    ///
    /// If an answer is lost the statement runs twice, so every statement must be safe to repeat.
    pub(crate) async fn query(
        &self,
        purpose: Purpose<'_>,
        sql: &str,
        params: Params<'_>,
    ) -> Result<Vec<Row>, SessionError> {
        let began = Instant::now();
        let should_retry = |fault: &Fault| fault.is_transient() && began.elapsed() < RETRY_PERIOD;
        let backoff = ExponentialBuilder::new()
            .with_min_delay(MIN_RETRY_DELAY)
            .with_max_delay(MAX_RETRY_DELAY)
            .without_max_times()
            .with_jitter();

        let attempt = || self.attempt(sql, params);
        let answer = attempt.retry(backoff).when(should_retry).await;
        answer.map_err(|fault| self.error(purpose, fault))
    }

    async fn attempt(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>, Fault> {
        let connection = within_timeout(self.pool.get()).await?;
        let answer = within_timeout(execute(&connection, sql, params)).await;
        if answer.as_ref().is_err_and(Fault::is_transient) {
            // It leaves the pool, since it may be stuck or lead to a server that is now a replica.
            drop(Object::take(connection));
        }
        answer
    }

    /// An error that says what failed, and on which server.
    pub(crate) fn error(&self, purpose: Purpose<'_>, cause: impl Into<Fault>) -> SessionError {
        let doing = format!("{purpose} (PostgreSQL at {})", self.address);
        SessionError::store(doing, cause.into().to_string())
    }
}

/// Only the address, since the pool's settings hold the password.
impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}

async fn execute(
    connection: &Object,
    sql: &str,
    params: Params<'_>,
) -> Result<Vec<Row>, tokio_postgres::Error> {
    let statement = connection.prepare_cached(sql).await?;
    connection.query(&statement, params).await
}

async fn within_timeout<T, E: Into<Fault>>(
    request: impl Future<Output = Result<T, E>>,
) -> Result<T, Fault> {
    match timeout(ANSWER_TIMEOUT, request).await {
        Ok(answer) => answer.map_err(Into::into),
        Err(_) => Err(Fault::Timeout),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Environment;

    /// No test here connects.
    fn database() -> Database {
        let url = "postgres://agents:sesame@127.0.0.1:1/shop";
        Database::new(Settings::parse(url, Environment::default()).unwrap()).unwrap()
    }

    #[test]
    fn an_error_names_the_action_the_session_and_the_server() {
        let id = "order-7".parse().unwrap();
        let error = database().error(Purpose::Session("read", &id), Fault::Other("why".into()));
        assert_eq!(
            error.to_string(),
            r#"the session store failed to read session "order-7" (PostgreSQL at 127.0.0.1:1/shop): why"#
        );
    }

    #[test]
    fn debug_shows_only_the_address() {
        assert_eq!(format!("{:?}", database()), "127.0.0.1:1/shop");
    }
}
