//! Connections that break at the worst moment, through a relay of the test's own.

use crate::server::{Scratch, batch, id, stored};
use minidsh_session_api::Store;
use minidsh_session_postgres::PostgresStore;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Lose {
    Request,
    Answer,
}

/// What to lose of the next statement that holds [`MARK`]. It is taken when that is done.
type Plan = Arc<Mutex<Option<Lose>>>;

const MARK: &str = "the-marked-record";

async fn through_a_relay(db: &Scratch) -> (PostgresStore, Plan) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = db.url.replace(db.address(), &listener.local_addr().unwrap().to_string());
    let (address, plan) = (db.address().to_owned(), Plan::default());
    let shared = plan.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let server = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(relay(client, server, shared.clone()));
        }
    });
    (PostgresStore::connect(&format!("{url}&sslmode=disable")).await.unwrap(), plan)
}

async fn relay(mut client: TcpStream, mut server: TcpStream, plan: Plan) -> std::io::Result<()> {
    let (mut up, mut down, mut lose) = ([0; 8192], [0; 8192], None);
    loop {
        tokio::select! {
            read = client.read(&mut up) => {
                let bytes = &up[..read?];
                if String::from_utf8_lossy(bytes).contains(MARK) {
                    lose = plan.lock().unwrap().take();
                }
                if bytes.is_empty() || lose == Some(Lose::Request) {
                    return Ok(());
                }
                server.write_all(bytes).await?;
            }
            read = server.read(&mut down) => {
                let bytes = &down[..read?];
                // The server sends nothing until it has committed.
                if bytes.is_empty() || lose == Some(Lose::Answer) {
                    return Ok(());
                }
                client.write_all(bytes).await?;
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_is_stored_once_whichever_half_of_the_exchange_is_lost() {
    let db = Scratch::new().await;
    let (store, plan) = through_a_relay(&db).await;
    for (name, lose) in [("request", Lose::Request), ("answer", Lose::Answer)] {
        let mut writer = store.open(&id(name)).await.unwrap();
        *plan.lock().unwrap() = Some(lose);
        writer.append(1, &batch(&["a", MARK]), true).await.unwrap();
        assert_eq!(*plan.lock().unwrap(), None, "the relay cut the connection");

        writer.append(3, &batch(&["b"]), true).await.unwrap();
        assert_eq!(stored(&store, name).await, batch(&["a", MARK, "b"]));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_that_landed_unheard_is_not_taken_for_another() {
    let db = Scratch::new().await;
    let store = db.store().await;
    let mut writer = store.open(&id("s")).await.unwrap();
    // What an append leaves that committed after its caller had given up.
    db.run(
        "update minidsh_sessions set last_seq = 1;
        insert into minidsh_records select key, 1, 'first' from minidsh_sessions",
    )
    .await;

    writer.append(1, &batch(&["other"]), true).await.unwrap_err();
    writer.append(1, &batch(&["first"]), true).await.unwrap();
    assert_eq!(stored(&store, "s").await, batch(&["first"]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn commits_are_durable_whatever_the_servers_default() {
    let db = Scratch::new().await;
    db.run(&format!("alter database {} set synchronous_commit = off", db.name)).await;
    let store = db.store().await;
    db.run(
        "alter table minidsh_records add mode text default current_setting('synchronous_commit')",
    )
    .await;

    store.open(&id("s")).await.unwrap().append(1, &batch(&["a"]), true).await.unwrap();
    assert_eq!(db.count("minidsh_records where mode = 'on'").await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn durability_is_the_connections_own_setting_which_no_reload_changes() {
    let db = Scratch::new().await;
    let store = db.store().await;
    db.run(
        "create function origin() returns text language sql
            as $$ select source from pg_settings where name = 'synchronous_commit' $$;
        alter table minidsh_records add origin text default origin()",
    )
    .await;

    store.open(&id("s")).await.unwrap().append(1, &batch(&["a"]), true).await.unwrap();
    assert_eq!(db.count("minidsh_records where origin = 'session'").await, 1);
}
