//! Brings the tables up to this release's version.

use crate::database::{Database, Purpose};
use crate::fault::Fault;
use minidsh_session_api::SessionError;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};

/// Version N is the first N of these. One that has been released never changes.
const MIGRATIONS: &[&str] =
    &[include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")];

/// The advisory lock under which the tables change: "minidsh" in ASCII.
const LOCK: i64 = 0x6d_69_6e_69_64_73_68;

const VERSION: &str = "select coalesce(max(version), 0) from minidsh_migrations";

pub(crate) async fn migrate(database: &Database) -> Result<(), SessionError> {
    let client = database.connection().await?;
    let found = stored_version(&client)
        .await
        .map_err(|error| database.error(Purpose::General("read its tables"), error))?;

    let known = MIGRATIONS.len();
    if found > known {
        let cause = format!(
            "they are at version {found}, and this release knows only up to {known}; upgrade minidsh"
        );
        return Err(database.error(Purpose::General("use its tables"), Fault::Other(cause)));
    }

    // Up-to-date tables are only read, so a role needs no right to create any.
    for version in found + 1..=known {
        client
            .batch_execute(&migration_script(version))
            .await
            .map_err(|error| database.error(Purpose::General("make its tables"), error))?;
    }
    Ok(())
}

/// The version of the tables, which is 0 in an empty database.
async fn stored_version(client: &Client) -> Result<usize, Error> {
    let row = match client.query_one(VERSION, &[]).await {
        Ok(row) => row,
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => return Ok(0),
        Err(error) => return Err(error),
    };
    let version: i32 = row.try_get(0)?;
    Ok(usize::try_from(version).unwrap_or(0))
}

/// Applies one migration, unless another process got there first.
///
/// It is sent as one message, and so is one transaction. The server ends that and frees the lock
/// without waiting for this process, which may have frozen meanwhile.
fn migration_script(version: usize) -> String {
    let sql = MIGRATIONS[version - 1];
    format!(
        "select pg_advisory_xact_lock({LOCK});
            create table if not exists minidsh_migrations (version integer primary key);
            do $migration$ begin
                insert into minidsh_migrations values ({version}) on conflict do nothing;
                if found then {sql} end if;
            end $migration$"
    )
}
