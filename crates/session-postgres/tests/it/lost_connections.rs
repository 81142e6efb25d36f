//! Connections that break at the worst moment, through a relay of the test's own.

use crate::server::{TestDatabase, batch, id, stored};
use minidsh_session_api::Store;
use minidsh_session_postgres::PostgresStore;
use std::io;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// The relay cuts the connection at the statement that holds this text.
const MARK: &str = "the-marked-record";

/// Which half of an exchange does not arrive.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Loss {
    Request,
    Answer,
}

/// Stands between the store and the server.
#[derive(Clone, Default)]
struct Relay {
    /// What to lose of the next marked statement. It is taken out when that statement comes.
    planned_loss: Arc<Mutex<Option<Loss>>>,
}

impl Relay {
    /// A store whose connections all go through this relay.
    async fn store(&self, db: &TestDatabase) -> PostgresStore {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = db.url.replace(db.address(), &listener.local_addr().unwrap().to_string());
        tokio::spawn(self.clone().accept(listener, db.address().to_owned()));
        // Without TLS, so that the relay can see the mark.
        PostgresStore::connect(&format!("{url}&sslmode=disable")).await.unwrap()
    }

    async fn accept(self, listener: TcpListener, server_address: String) {
        while let Ok((client, _)) = listener.accept().await {
            let server = TcpStream::connect(&server_address).await.unwrap();
            tokio::spawn(self.clone().forward(client, server));
        }
    }

    /// Returning drops both connections.
    async fn forward(self, mut client: TcpStream, mut server: TcpStream) -> io::Result<()> {
        let mut from_client = [0; 8192];
        let mut from_server = [0; 8192];
        let mut loss = None;
        loop {
            tokio::select! {
                read = client.read(&mut from_client) => {
                    let length = read?;
                    let request = &from_client[..length];
                    if String::from_utf8_lossy(request).contains(MARK) {
                        loss = self.planned_loss.lock().unwrap().take();
                    }
                    if request.is_empty() || loss == Some(Loss::Request) {
                        return Ok(());
                    }
                    server.write_all(request).await?;
                }
                read = server.read(&mut from_server) => {
                    let length = read?;
                    let answer = &from_server[..length];
                    // The server sends nothing until it has committed.
                    if answer.is_empty() || loss == Some(Loss::Answer) {
                        return Ok(());
                    }
                    client.write_all(answer).await?;
                }
            }
        }
    }
}

async fn check_batch_is_stored_once(loss: Loss) {
    let db = TestDatabase::new().await;
    let relay = Relay::default();
    let store = relay.store(&db).await;
    let mut writer = store.open(&id("s")).await.unwrap();

    *relay.planned_loss.lock().unwrap() = Some(loss);
    writer.append(1, &batch(&["a", MARK]), true).await.unwrap();
    assert_eq!(*relay.planned_loss.lock().unwrap(), None, "the relay cut nothing");

    writer.append(3, &batch(&["b"]), true).await.unwrap();
    assert_eq!(stored(&store, "s").await, batch(&["a", MARK, "b"]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_is_stored_once_when_its_request_is_lost() {
    check_batch_is_stored_once(Loss::Request).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_is_stored_once_when_its_answer_is_lost() {
    check_batch_is_stored_once(Loss::Answer).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_batch_that_landed_unheard_is_not_taken_for_another() {
    let db = TestDatabase::new().await;
    let store = db.store().await;
    let mut writer = store.open(&id("s")).await.unwrap();
    // This is what an append leaves when it commits after its caller has given up.
    db.run(
        "update minidsh_sessions set last_seq = 1;
        insert into minidsh_records select key, 1, 'first' from minidsh_sessions",
    )
    .await;

    writer.append(1, &batch(&["other"]), true).await.unwrap_err();
    writer.append(1, &batch(&["first"]), true).await.unwrap();
    assert_eq!(stored(&store, "s").await, batch(&["first"]));
}
