//! From the bytes of an event stream to chunks, within limits.

use crate::{classify::transport, provider_error};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use minidsh_llm_api::{Chunk, ChunkStream, Delta, ErrorKind, ModelError, ModelResponse};
use serde_json::Value;
use sse_stream::{Sse, SseByteStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const MAX_EVENT_BYTES: usize = 32 << 20;
/// Text, reasoning and arguments together.
const MAX_REPLY_BYTES: usize = 64 << 20;
/// All the events, which are mostly framing.
const MAX_STREAM_BYTES: usize = 512 << 20;

/// Reads one reply's events, in one protocol.
pub trait Decoder: Send + 'static {
    /// Takes in an event and adds its deltas. Returns whether it was the last.
    fn event(&mut self, event: Value, deltas: &mut Vec<Delta>) -> Result<bool, ModelError>;

    /// The reply, if it is complete. `closed` says that the stream ended with `[DONE]` or a last event.
    fn finish(&mut self, closed: bool) -> Option<ModelResponse>;
}

/// Reads a stream of server-sent events with `decoder`.
pub fn decode<B>(
    bytes: impl Stream<Item = Result<B, ModelError>> + Send + 'static,
    decoder: impl Decoder,
) -> ChunkStream
where
    B: Into<Bytes> + Send,
{
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counter = unparsed.clone();
    let counted = bytes.map(move |bytes| {
        let bytes: Bytes = bytes?.into();
        let within = counter.fetch_add(bytes.len(), Relaxed) <= MAX_EVENT_BYTES;
        if within { Ok(bytes) } else { Err(too_large("an event", MAX_EVENT_BYTES)) }
    });
    // Some servers leave out the blank line after the last event.
    let closed = counted.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])).boxed();
    let reader = Reader {
        events: SseByteStream::new(closed).boxed(),
        decoder,
        unparsed,
        streamed: 0,
        said: 0,
    };
    let batches = stream::unfold(Some(reader), async |reader| {
        let (mut reader, mut deltas) = (reader?, Vec::new());
        let end = reader.read(&mut deltas).await.transpose();
        let rest = end.is_none().then_some(reader);
        let end = end.map(|reply| reply.map(|reply| Chunk::Done(Box::new(reply))));
        Some((
            stream::iter(deltas.into_iter().map(|delta| Ok(Chunk::Delta(delta))).chain(end)),
            rest,
        ))
    });
    batches.flatten().boxed()
}

struct Reader<D> {
    events: stream::BoxStream<'static, Result<Sse, sse_stream::Error>>,
    decoder: D,
    unparsed: Arc<AtomicUsize>,
    streamed: usize,
    said: usize,
}

impl<D: Decoder> Reader<D> {
    /// Reads one event, and gives the reply if that was the last.
    async fn read(&mut self, deltas: &mut Vec<Delta>) -> Result<Option<ModelResponse>, ModelError> {
        let early =
            || ModelError::new(ErrorKind::Transport, "the stream ended before the reply did");
        let event = match self.events.next().await {
            Some(Ok(event)) => event,
            // A connection that drops after the reply has ended has lost nothing that matters.
            Some(Err(error)) => {
                return self.decoder.finish(false).map(Some).ok_or_else(|| broken(error));
            }
            None => return self.decoder.finish(false).map(Some).ok_or_else(early),
        };
        self.streamed += self.unparsed.swap(0, Relaxed);
        let last = match event.data.as_deref().map(str::trim).unwrap_or_default() {
            "[DONE]" => true,
            data if event.event.as_deref() == Some("error") => {
                return Err(provider_error(
                    None,
                    &serde_json::from_str(data).unwrap_or_else(|_| data.into()),
                ));
            }
            data if data.starts_with('{') => {
                let event: Value = serde_json::from_str(data).map_err(|e| transport(&e))?;
                if !event["error"].is_null()
                    || event["type"] == "error"
                    || event["object"] == "error"
                {
                    return Err(provider_error(None, &event));
                }
                self.decoder.event(event, deltas)?
            }
            _keep_alive => false,
        };
        self.count(deltas)?;
        if !last {
            return Ok(None);
        }
        // Read to its end, the connection can carry the next request.
        _ = tokio::time::timeout(Duration::from_millis(50), self.events.next()).await;
        self.decoder.finish(true).map(Some).ok_or_else(early)
    }

    fn count(&mut self, deltas: &[Delta]) -> Result<(), ModelError> {
        for delta in deltas {
            if let Delta::Text(text) | Delta::Reasoning(text) | Delta::Arguments { text, .. } =
                delta
            {
                self.said += text.len();
            }
        }
        match (self.said > MAX_REPLY_BYTES, self.streamed > MAX_STREAM_BYTES) {
            (true, _) => Err(too_large("the reply", MAX_REPLY_BYTES)),
            (_, true) => Err(too_large("the reply's stream", MAX_STREAM_BYTES)),
            _ => Ok(()),
        }
    }
}

fn broken(error: sse_stream::Error) -> ModelError {
    let cause =
        std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<ModelError>());
    cause.cloned().unwrap_or_else(|| transport(&error))
}

fn too_large(what: &str, limit: usize) -> ModelError {
    ModelError::new(
        ErrorKind::Other,
        format!("{what} is larger than the limit of {} MiB", limit >> 20),
    )
}
