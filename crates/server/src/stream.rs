//! A response of server-sent events, written by a task of its own.

use crate::server::Server;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use std::convert::Infallible;
use std::time::Duration;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{self, error::SendTimeoutError};

/// A reader that takes no event for this long is dropped.
const PATIENCE: Duration = Duration::from_secs(30);

/// How many events wait for a reader. The rest are still in the log.
const BUFFERED_EVENTS: usize = 8;

/// The reader has gone, or was dropped.
pub(crate) struct Gone;

pub(crate) struct Sink {
    events: mpsc::Sender<Event>,
    server: Server,
}

impl Sink {
    /// Sends `event` with `data` as its JSON, which is on one line whatever text it holds.
    pub(crate) async fn send(&self, event: Event, data: impl Serialize) -> Result<(), Gone> {
        let event = event.json_data(data).map_err(|_| Gone)?;
        let sent = self.events.send_timeout(event, PATIENCE).await;
        if let Err(SendTimeoutError::Timeout(_)) = sent {
            self.server.metrics.dropped_readers.inc();
        }
        sent.map_err(|_| Gone)
    }
}

/// Streams what `write` sends. The `place` is free again when that ends, or the reader hangs up.
pub(crate) fn respond<F>(
    server: &Server,
    place: OwnedSemaphorePermit,
    write: impl FnOnce(Sink) -> F,
) -> Response
where
    F: Future<Output = Result<(), Gone>> + Send + 'static,
{
    let (sender, mut receiver) = mpsc::channel(BUFFERED_EVENTS);
    let writing = write(Sink { events: sender.clone(), server: server.clone() });
    tokio::spawn(async move {
        let _place = place;
        tokio::select! {
            _ = writing => {}
            () = sender.closed() => {}
        }
    });
    let events = stream::poll_fn(move |cx| {
        receiver.poll_recv(cx).map(|event| event.map(Ok::<_, Infallible>))
    });
    // nginx would otherwise hold the events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
        .into_response()
}
