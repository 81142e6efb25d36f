//! From the bytes of an event stream to chunks, within limits.

use crate::classify::{json_or_text, provider_error, transport_error};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use minidsh_llm_api::{Chunk, ChunkStream, Delta, ErrorKind, ModelError, ModelResponse};
use minidsh_message::json_size::{self, MAX_VALUES};
use minidsh_message::serde::Deserialize;
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const MIB: usize = 1 << 20;
const MAX_EVENT_BYTES: usize = 32 * MIB;
/// Text, reasoning and arguments together.
pub(crate) const MAX_REPLY_BYTES: usize = 64 * MIB;
/// All the events, which are mostly framing.
const MAX_STREAM_BYTES: usize = 512 * MIB;

/// How long to wait, after the last event, for the body to end.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(50);

/// Reads one reply's events, in one protocol.
///
/// A decoder gets each event that is a JSON object, in order. Errors in the usual shapes, keep-alives
/// and `[DONE]` are dealt with before it. It must not panic, whatever a server sends, and should pass
/// over events that it does not know.
///
/// ```
/// use minidsh_llm_http::futures_util::{TryStreamExt, stream};
/// use minidsh_llm_http::llm_api::{Chunk, Delta, ModelError, ModelResponse};
/// use minidsh_llm_http::{Decoder, decode, message::Message, serde_json::Value};
///
/// #[derive(Default)]
/// struct Words(String);
///
/// impl Decoder for Words {
///     fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
///         if let Some(word) = event["word"].as_str() {
///             self.0.push_str(word);
///             deltas.push(Delta::Text(word.to_owned()));
///         }
///         Ok(false)
///     }
///
///     fn finish(&mut self, closed: bool) -> Option<ModelResponse> {
///         if !closed {
///             return None;
///         }
///         Some(Message::assistant(&self.0).into())
///     }
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), ModelError> {
/// let bytes = stream::iter([Ok("data: {\"word\": \"Hi\"}\n\n"), Ok("data: [DONE]\n\n")]);
/// let chunks: Vec<Chunk> = decode(bytes, Words::default()).try_collect().await?;
/// assert_eq!(chunks[0], Chunk::Delta(Delta::Text("Hi".into())));
/// assert_eq!(chunks[1], Chunk::Done(Box::new(Message::assistant("Hi").into())));
/// # Ok(()) }
/// ```
pub trait Decoder: Send + 'static {
    /// Takes in an event, and adds to `deltas` what is new in it. Returns whether it was the last.
    ///
    /// # Errors
    ///
    /// Fails if the event says that the reply has failed. The stream then ends in that error.
    fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError>;

    /// Like [`event`](Self::event), for an event that is not parsed yet. A reply has thousands, so it
    /// may pay to read each with [`parse_event`] into a type that borrows from `json`.
    ///
    /// # Errors
    ///
    /// As for [`event`](Self::event), and if `json` is not valid.
    fn event_text(&mut self, json: &str, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        self.event(parse_event(json)?, deltas)
    }

    /// The reply, or `None` if it is not complete. This is called once, when no more events will come.
    ///
    /// `closed` says that the stream ended with `[DONE]` or a last event, and did not just stop.
    fn finish(&mut self, closed: bool) -> Option<ModelResponse>;

    /// The events that would have streamed `body`, for a server that answers with the whole reply as
    /// one JSON document. By default there are none, and such an answer is an error.
    fn events_of(&self, body: Value) -> Vec<Value> {
        _ = body;
        Vec::new()
    }
}

/// Parses the JSON of one event.
///
/// # Errors
///
/// If it is not valid. That counts as a fault of the transport, so the request is tried again.
pub fn parse_event<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(json).map_err(|error| transport_error(&error))
}

/// Reads a stream of server-sent events with `decoder`.
///
/// The chunks are any number of deltas, and then the reply or an error. It is an error if an event is
/// larger than 32 MiB, the reply's text and arguments than 64 MiB, or the whole stream than 512 MiB.
pub fn decode<B>(
    bytes: impl Stream<Item = Result<B, ModelError>> + Send + 'static,
    decoder: impl Decoder,
) -> ChunkStream
where
    B: Into<Bytes> + Send,
{
    // The state is `None` once the reply has ended, which lets go of the connection.
    let reader = Some(Reader::new(bytes, decoder));
    let batches = stream::unfold(reader, async |reader| {
        let mut reader = reader?;
        let mut deltas = Vec::new();
        let end = reader.read_event(&mut deltas).await.transpose();
        let reader = if end.is_some() { None } else { Some(reader) };
        Some((chunks(deltas, end), reader))
    });
    batches.flatten().boxed()
}

/// The chunks for one event: its deltas, and the end of the reply if it has come.
fn chunks(
    deltas: Vec<Delta>,
    end: Option<Result<ModelResponse, ModelError>>,
) -> impl Stream<Item = Result<Chunk, ModelError>> {
    let deltas = deltas.into_iter().map(Chunk::Delta).map(Ok);
    let end = end.map(|ended| ended.map(Box::new).map(Chunk::Done));
    stream::iter(deltas.chain(end))
}

struct Reader<D> {
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    decoder: D,
    /// The bytes since the last event. The parser buffers without limit, so they are counted before it.
    pending_bytes: Arc<AtomicUsize>,
    stream_bytes: usize,
    reply_bytes: usize,
}

impl<D: Decoder> Reader<D> {
    fn new<B: Into<Bytes> + Send>(
        bytes: impl Stream<Item = Result<B, ModelError>> + Send + 'static,
        decoder: D,
    ) -> Self {
        let pending_bytes = Arc::new(AtomicUsize::new(0));
        let counter = pending_bytes.clone();
        let counted = bytes.map(move |piece| {
            let piece: Bytes = piece?.into();
            let pending_before = counter.fetch_add(piece.len(), Ordering::Relaxed);
            if pending_before > MAX_EVENT_BYTES {
                return Err(too_large("an event", MAX_EVENT_BYTES));
            }
            Ok(piece)
        });
        // Some servers leave out the blank line after the last event.
        let blank_line = stream::iter([Ok(Bytes::from_static(b"\n\n"))]);
        let events = SseByteStream::new(counted.chain(blank_line).boxed()).boxed();
        Reader { events, decoder, pending_bytes, stream_bytes: 0, reply_bytes: 0 }
    }

    /// Reads one event, and returns the reply if that was the last.
    async fn read_event(
        &mut self,
        deltas: &mut Vec<Delta>,
    ) -> Result<Option<ModelResponse>, ModelError> {
        let event = match self.events.next().await {
            Some(Ok(event)) => event,
            // A connection that drops after the reply has ended has lost nothing that matters.
            Some(Err(error)) => return self.finish(false, || stream_error(&error)),
            None => return self.finish(false, ended_early),
        };
        let is_last = self.decode_event(&event, deltas)?;
        self.check_limits(deltas)?;
        if !is_last {
            return Ok(None);
        }
        // Only a connection that is read to its end can carry the next request.
        _ = tokio::time::timeout(DRAIN_TIMEOUT, self.events.next()).await;
        self.finish(true, ended_early)
    }

    /// Returns whether the event was the last.
    fn decode_event(&mut self, event: &Sse, deltas: &mut Vec<Delta>) -> Result<bool, ModelError> {
        let data = event.data.as_deref().unwrap_or_default().trim();
        if data == "[DONE]" {
            return Ok(true);
        }
        if !json_size::fits(data) {
            let why = format!("an event of the reply has more than {MAX_VALUES} JSON values");
            return Err(ModelError::new(ErrorKind::Other, why));
        }
        if event.event.as_deref() == Some("error") {
            return Err(provider_error(None, &json_or_text(data)));
        }
        // Anything but an object is a keep-alive.
        if !data.starts_with('{') {
            return Ok(false);
        }
        // Every shape of error has this word, and few other events do.
        if data.contains(r#""error""#) {
            let object = parse_event(data)?;
            if is_error(&object) {
                return Err(provider_error(None, &object));
            }
        }
        self.decoder.event_text(data, deltas)
    }

    /// Counts the event that has just been read, which gave `deltas`.
    fn check_limits(&mut self, deltas: &[Delta]) -> Result<(), ModelError> {
        self.stream_bytes += self.pending_bytes.swap(0, Ordering::Relaxed);
        self.reply_bytes += deltas.iter().map(text_bytes).sum::<usize>();
        if self.reply_bytes > MAX_REPLY_BYTES {
            return Err(too_large("the reply", MAX_REPLY_BYTES));
        }
        if self.stream_bytes > MAX_STREAM_BYTES {
            return Err(too_large("the reply's stream", MAX_STREAM_BYTES));
        }
        Ok(())
    }

    fn finish(
        &mut self,
        closed: bool,
        if_incomplete: impl FnOnce() -> ModelError,
    ) -> Result<Option<ModelResponse>, ModelError> {
        match self.decoder.finish(closed) {
            Some(reply) => Ok(Some(reply)),
            None => Err(if_incomplete()),
        }
    }
}

pub(crate) fn is_error(event: &Value) -> bool {
    !event["error"].is_null() || event["type"] == "error" || event["object"] == "error"
}

fn text_bytes(delta: &Delta) -> usize {
    match delta {
        Delta::Text(text) | Delta::Reasoning(text) | Delta::Arguments { text, .. } => text.len(),
        _ => 0,
    }
}

/// The parser wraps an error of the stream of bytes in its own. This takes it out again.
fn stream_error(error: &sse_stream::Error) -> ModelError {
    match error.source().and_then(|cause| cause.downcast_ref::<ModelError>()) {
        Some(cause) => cause.clone(),
        None => transport_error(error),
    }
}

fn ended_early() -> ModelError {
    ModelError::new(ErrorKind::Transport, "the stream ended before the reply did")
}

pub(crate) fn too_large(what: &str, limit: usize) -> ModelError {
    let why = format!("{what} is larger than the limit of {} MiB", limit / MIB);
    ModelError::new(ErrorKind::Other, why)
}

#[cfg(test)]
pub(crate) mod tests;
