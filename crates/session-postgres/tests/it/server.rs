//! A database of its own for each test.

use futures_util::TryStreamExt;
use minidsh_session_api::{SessionId, Store};
use minidsh_session_postgres::PostgresStore;
use tokio_postgres::{Client, NoTls};

pub(crate) struct TestDatabase {
    pub(crate) name: String,
    /// Ends in an option, so more can follow after `&`.
    pub(crate) url: String,
    /// A connection that goes around the store.
    client: Client,
}

impl TestDatabase {
    pub(crate) async fn new() -> Self {
        Self::on_server("MINIDSH_TEST_POSTGRES").await
    }

    /// On the server whose URL is in `variable`.
    pub(crate) async fn on_server(variable: &str) -> Self {
        let server = std::env::var(variable).expect(variable);
        let name = format!("minidsh_test_{:x}", getrandom::u64().unwrap());
        let admin = connect(&server).await;
        admin.batch_execute(&format!("create database {name}")).await.unwrap();

        let separator = if server.contains('?') { '&' } else { '?' };
        let url = format!("{server}{separator}dbname={name}");
        let client = connect(&url).await;
        TestDatabase { name, url, client }
    }

    pub(crate) async fn store(&self) -> PostgresStore {
        PostgresStore::connect(&self.url).await.unwrap()
    }

    /// `HOST:PORT`.
    pub(crate) fn address(&self) -> &str {
        let (_, after_login) = self.url.split_once('@').unwrap();
        after_login.split(['/', '?']).next().unwrap()
    }

    pub(crate) async fn run(&self, sql: &str) {
        self.client.batch_execute(sql).await.unwrap();
    }

    /// Counts `rows`, which is what follows `from` in a query.
    pub(crate) async fn count(&self, rows: &str) -> i64 {
        let sql = format!("select count(*) from {rows}");
        self.client.query_one(&sql, &[]).await.unwrap().get(0)
    }
}

async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

pub(crate) fn id(name: &str) -> SessionId {
    name.parse().unwrap()
}

pub(crate) fn batch(records: &[&str]) -> Vec<Vec<u8>> {
    records.iter().map(|record| record.as_bytes().to_vec()).collect()
}

/// Makes the session `name`, with these records.
pub(crate) async fn write_session(store: &impl Store, name: &str, records: &[&str]) {
    let mut writer = store.open(&id(name)).await.unwrap();
    writer.append(1, &batch(records), true).await.unwrap();
}

/// All the records of the session `name`.
pub(crate) async fn stored(store: &impl Store, name: &str) -> Vec<Vec<u8>> {
    store.read(&id(name), 1).try_collect().await.unwrap()
}
