//! Brings the tables up to this release's version.

use crate::database::{Database, Fault};
use minidsh_session_api::SessionError;
use tokio_postgres::{Client, Error, error::SqlState};

/// Version N is the first N of these. One that has been released never changes.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

/// The advisory lock under which the tables change: "minidsh" in ASCII.
const LOCK: i64 = 0x6d_69_6e_69_64_73_68;

pub(crate) async fn migrate(database: &Database) -> Result<(), SessionError> {
    let client = database.connection().await?;
    let found = version(&client).await.map_err(|e| database.failed("read its tables", e))?;
    let known = MIGRATIONS.len();
    if found > known {
        let cause = format!(
            "they are at version {found}, and this release knows only up to {known}; upgrade minidsh"
        );
        return Err(database.failed("use its tables", Fault::Other(cause)));
    }
    // With nothing to do, no right to create tables is needed.
    for (version, sql) in (1..).zip(MIGRATIONS).skip(found) {
        // One message is one transaction, which the server ends without waiting for this process.
        let script = format!(
            "select pg_advisory_xact_lock({LOCK});
            create table if not exists minidsh_migrations (version integer primary key);
            do $migration$ begin
                insert into minidsh_migrations values ({version}) on conflict do nothing;
                if found then {sql} end if;
            end $migration$"
        );
        client.batch_execute(&script).await.map_err(|e| database.failed("make its tables", e))?;
    }
    Ok(())
}

async fn version(client: &Client) -> Result<usize, Error> {
    match client.query_one("select coalesce(max(version), 0) from minidsh_migrations", &[]).await {
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(0),
        row => Ok(row?.try_get::<_, i32>(0)?.max(0) as usize),
    }
}
