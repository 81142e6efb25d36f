//! A database of its own for each test.

use futures_util::TryStreamExt;
use minidsh_session_api::{SessionId, Store};
use minidsh_session_postgres::PostgresStore;
use tokio_postgres::{Client, NoTls};

pub(crate) struct Scratch {
    pub(crate) name: String,
    /// Ends in an option, so more can follow after `&`.
    pub(crate) url: String,
    pub(crate) sql: Client,
}

impl Scratch {
    pub(crate) async fn new() -> Self {
        let server = std::env::var("MINIDSH_TEST_POSTGRES").expect("MINIDSH_TEST_POSTGRES");
        let name = format!("minidsh_test_{:x}", getrandom::u64().unwrap());
        client(&server).await.batch_execute(&format!("create database {name}")).await.unwrap();
        let url = format!("{server}{}dbname={name}", if server.contains('?') { '&' } else { '?' });
        Scratch { name, sql: client(&url).await, url }
    }

    pub(crate) async fn store(&self) -> PostgresStore {
        PostgresStore::connect(&self.url).await.unwrap()
    }

    /// `HOST:PORT`.
    pub(crate) fn address(&self) -> &str {
        self.url.split_once('@').unwrap().1.split(['/', '?']).next().unwrap()
    }

    pub(crate) async fn run(&self, sql: &str) {
        self.sql.batch_execute(sql).await.unwrap();
    }

    pub(crate) async fn count(&self, rows: &str) -> i64 {
        self.sql.query_one(&format!("select count(*) from {rows}"), &[]).await.unwrap().get(0)
    }
}

async fn client(url: &str) -> Client {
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

pub(crate) async fn stored(store: &impl Store, name: &str) -> Vec<Vec<u8>> {
    store.read(&id(name), 1).try_collect().await.unwrap()
}
