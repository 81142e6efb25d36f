//! The route that follows a session.

use crate::error::ApiError;
use crate::extract::{Path, Query};
use crate::internals::make_public;
use crate::server::{Access, Server};
use crate::sessions::InSession;
use crate::stream::{self, Gone, Sink};
use axum::http::HeaderMap;
use axum::response::{Response, sse};
use futures_util::TryStreamExt;
use minidsh_host::{Update, Updates};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Options {
    /// Begin after the record of this number. The header `Last-Event-ID` beats it.
    after: Option<u64>,
    /// With `true`, withhold nothing. The caller must be allowed that.
    internals: Option<bool>,
    /// With `false`, end at the log's present end.
    follow: Option<bool>,
}

/// Follow a session, as server-sent events.
///
/// Each `record` has its `seq` as its id. One that holds internals, such as the system prompt, comes
/// with only `seq`, `time`, `type` and `"withheld": true`. A `text` is more of the reply that is being
/// written, and `discard` voids that text. The server sends `end`, with the reason, before it ends a
/// stream that would have gone on.
#[utoipa::path(get, path = "/sessions/{session}/events", params(
    InSession, Options,
    ("Last-Event-ID" = Option<u64>, Header, description = "Go on after the record of this number."),
), responses(
    (status = OK, description = "The events.", content_type = "text/event-stream"),
    (status = "default", description = "Why it failed.", body = ApiError),
))]
pub(crate) async fn follow(
    access: Access,
    Path(InSession { session }): Path<InSession>,
    Query(options): Query<Options>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let shows_internals = options.internals == Some(true);
    if shows_internals {
        access.check_sees_internals()?;
    }
    let after = last_event_id(&headers)?.or(options.after).unwrap_or(0);
    let place = access.server.streams.take("open streams")?;
    let updates = access.host.follow(session.as_str(), after.saturating_add(1)).await?;
    let mut last = u64::MAX;
    if after > 0 || options.follow == Some(false) {
        let end = access.host.summary(session.as_str()).await?.seq;
        if after > end {
            let message =
                format!("the log ends at record {end}; the id may name another session by now");
            return Err(ApiError::bad_request(message));
        }
        if options.follow == Some(false) {
            last = end;
        }
    }

    let feed = Feed { server: access.server.clone(), updates, shows_internals, seq: after, last };
    Ok(stream::respond(&access.server, place, |sink| feed.write(sink)))
}

fn last_event_id(headers: &HeaderMap) -> Result<Option<u64>, ApiError> {
    let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) else {
        return Ok(None);
    };
    let seq = id.to_str().ok().and_then(|id| id.parse().ok());
    seq.map(Some)
        .ok_or_else(|| ApiError::bad_request("Last-Event-ID is not the number of a record"))
}

struct Feed {
    server: Server,
    updates: Updates,
    shows_internals: bool,
    /// The last record that the reader has.
    seq: u64,
    /// The last that they want.
    last: u64,
}

impl Feed {
    async fn write(mut self, sink: Sink) -> Result<(), Gone> {
        let named = |name| sse::Event::default().event(name);
        while self.seq < self.last {
            match self.server.while_open(self.updates.try_next()).await {
                Ok(Some(Update::Record(mut record))) => {
                    self.seq = record.seq;
                    let event = named("record").id(record.seq.to_string());
                    if self.shows_internals || make_public(&mut record) {
                        sink.send(event, record).await?;
                    } else {
                        let kind = record.event.kind();
                        let stub = json!({"seq": record.seq, "time": record.time, "type": kind, "withheld": true});
                        sink.send(event, stub).await?;
                    }
                }
                Ok(Some(Update::Text(text))) => {
                    sink.send(named("text"), json!({"text": text})).await?
                }
                Ok(Some(Update::Discard)) => sink.send(named("discard"), json!({})).await?,
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(error) => return sink.send(named("end"), ApiError::from(error)).await,
            }
        }
        Ok(())
    }
}
