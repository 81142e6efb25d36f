//! Connections that do not pass off an unreplicated commit as done.
//!
//! If a commit is cancelled while it waits for its standby, as by `pg_cancel_backend`, PostgreSQL
//! sends a warning and then reports success. These connections close at that warning, so the
//! statement fails and is tried again like any whose answer was lost.

use deadpool_postgres::Connect;
use futures_util::future::BoxFuture;
use std::future::poll_fn;
use tokio::task::JoinHandle;
use tokio_postgres::{AsyncMessage, Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

/// The server's function that waits for standbys. Unlike its warning, this is never translated.
const WAITS_FOR_STANDBY: &str = "SyncRepWaitForLSN";

pub(crate) struct Connector(pub(crate) MakeRustlsConnect);

impl Connect for Connector {
    fn connect(&self, config: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let config = config.clone();
        Box::pin(async move {
            let (client, mut connection) = config.connect(self.0.clone()).await?;
            // However this task ends, the client finds its connection closed.
            let task = tokio::spawn(async move {
                while let Some(Ok(message)) = poll_fn(|cx| connection.poll_message(cx)).await {
                    if gave_up_on_standby(&message) {
                        break;
                    }
                }
            });
            Ok((client, task))
        })
    }
}

fn gave_up_on_standby(message: &AsyncMessage) -> bool {
    matches!(message, AsyncMessage::Notice(notice) if notice.routine() == Some(WAITS_FOR_STANDBY))
}
