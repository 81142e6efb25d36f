//! Why a statement failed, and whether it is worth another try.

use deadpool_postgres::{HookError, PoolError};
use std::error::Error;
use std::{fmt, io};

/// The SQLSTATE codes, or classes of them, of failures that pass by themselves.
const TRANSIENT_STATES: &[&str] = &[
    "08",    // The connection broke.
    "40",    // The transaction was rolled back, as after a deadlock.
    "57P01", // The server is shutting down.
    "57P02", // The server has crashed.
    "57P03", // The server is starting.
    "57P05", // The server closed an idle connection.
    "53300", // The server has too many connections.
    "25006", // The server is read-only: it has become a replica.
];

pub(crate) enum Fault {
    Postgres(tokio_postgres::Error),
    Timeout,
    Other(String),
}

impl Fault {
    /// Whether the same statement might succeed later, on a new connection.
    pub(crate) fn is_transient(&self) -> bool {
        match self {
            Fault::Postgres(error) => match error.code() {
                Some(state) => is_transient_state(state.code()),
                None => is_network_failure(error),
            },
            Fault::Timeout => true,
            Fault::Other(_) => false,
        }
    }
}

fn is_transient_state(code: &str) -> bool {
    TRANSIENT_STATES.iter().any(|transient| code.starts_with(transient))
}

fn is_network_failure(error: &tokio_postgres::Error) -> bool {
    error.is_closed() || error.source().is_some_and(|cause| cause.is::<io::Error>())
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        Fault::Postgres(error)
    }
}

impl From<PoolError> for Fault {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => Fault::Postgres(error),
            PoolError::PostCreateHook(HookError::Backend(error)) => Fault::Postgres(error),
            PoolError::Timeout(_) => Fault::Timeout,
            other => Fault::Other(other.to_string()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Postgres(error) => describe(error, f)?,
            Fault::Timeout => f.write_str("the server did not answer in time")?,
            Fault::Other(cause) => f.write_str(cause)?,
        }
        if self.is_transient() {
            f.write_str("; check the URL and the server, then try again")?;
        }
        Ok(())
    }
}

fn describe(error: &tokio_postgres::Error, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if let Some(from_server) = error.as_db_error() {
        // Only the message, since the detail can quote a record.
        return f.write_str(from_server.message());
    }
    match error.source() {
        Some(cause) => write!(f, "{error}: {cause}"),
        None => write!(f, "{error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deadpool_postgres::TimeoutType;
    use tokio_postgres::error::SqlState;

    #[test]
    fn only_failures_that_pass_by_themselves_are_transient() {
        for (state, expected) in [
            (SqlState::CONNECTION_FAILURE, true),
            (SqlState::T_R_DEADLOCK_DETECTED, true),
            (SqlState::ADMIN_SHUTDOWN, true),
            (SqlState::CRASH_SHUTDOWN, true),
            (SqlState::CANNOT_CONNECT_NOW, true),
            (SqlState::IDLE_SESSION_TIMEOUT, true),
            (SqlState::TOO_MANY_CONNECTIONS, true),
            (SqlState::READ_ONLY_SQL_TRANSACTION, true),
            (SqlState::DATABASE_DROPPED, false),
            (SqlState::DISK_FULL, false),
            (SqlState::INVALID_PASSWORD, false),
            (SqlState::INSUFFICIENT_PRIVILEGE, false),
        ] {
            assert_eq!(is_transient_state(state.code()), expected, "{state:?}");
        }
    }

    #[test]
    fn only_a_transient_fault_advises_another_try() {
        let slow_login = Fault::from(PoolError::Timeout(TimeoutType::Create));
        assert_eq!(
            slow_login.to_string(),
            "the server did not answer in time; check the URL and the server, then try again"
        );
        assert_eq!(Fault::Other("upgrade minidsh".into()).to_string(), "upgrade minidsh");
    }
}
