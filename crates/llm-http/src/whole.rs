//! An answer that is one JSON document, and not a stream.

use crate::classify::{json_or_text, provider_error, transport_error};
use crate::events::{Decoder, MAX_REPLY_BYTES, is_error, too_large};
use minidsh_llm_api::{Chunk, ErrorKind, ModelError};
use minidsh_message::json_size::{self, MAX_VALUES};
use reqwest::Response;
use serde_json::Value;

/// Reads the body of a successful answer. It is a string if it is no JSON.
pub(crate) async fn read(mut response: Response) -> Result<Value, ModelError> {
    let mut bytes = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| transport_error(&error.without_url()))?
    {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_REPLY_BYTES {
            return Err(too_large("the answer", MAX_REPLY_BYTES));
        }
    }
    let text = String::from_utf8_lossy(&bytes);
    if !json_size::fits(&text) {
        let why = format!("the answer has more than {MAX_VALUES} JSON values");
        return Err(ModelError::new(ErrorKind::Other, why));
    }
    let body = json_or_text(&text);
    if is_error(body.get(0).unwrap_or(&body)) {
        // The status says that all is well, and so tells nothing about the error.
        return Err(provider_error(None, &body));
    }
    Ok(body)
}

/// The chunks that a stream of the same reply would have given.
pub(crate) fn decode(body: &Value, mut decoder: impl Decoder) -> Result<Vec<Chunk>, ModelError> {
    let no_reply = || {
        let text = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
        ModelError::new(ErrorKind::BadRequest, format!("the answer is not an event stream: {text}"))
    };
    let events = decoder.events_of(body.clone());
    if events.is_empty() {
        return Err(no_reply());
    }
    let mut deltas = Vec::new();
    for event in events {
        decoder.event(event, &mut deltas)?;
    }
    let reply = decoder.finish(true).ok_or_else(no_reply)?;
    let mut chunks: Vec<Chunk> = deltas.into_iter().map(Chunk::Delta).collect();
    chunks.push(Chunk::Done(Box::new(reply)));
    Ok(chunks)
}
