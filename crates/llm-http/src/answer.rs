//! What an HTTP answer says, apart from its events.

use crate::classify::{json_or_text, provider_error};
use crate::retry_after;
use minidsh_llm_api::ModelError;
use reqwest::Response;

/// How much of an error's body is read.
const MAX_ERROR_BYTES: usize = 64 << 10;

/// The headers in which providers give their id for a request.
const REQUEST_ID_HEADERS: [&str; 4] =
    ["x-request-id", "request-id", "mistral-correlation-id", "x-ds-trace-id"];

pub(crate) fn request_id(response: &Response) -> Option<String> {
    let id = REQUEST_ID_HEADERS.iter().find_map(|name| header(response, name))?;
    Some(id.to_owned())
}

/// Any success counts as a stream, unless it says that it is a document or a page.
pub(crate) fn is_event_stream(response: &Response) -> bool {
    let content_type = header(response, "content-type").unwrap_or_default();
    !content_type.starts_with("application/json") && !content_type.starts_with("text/html")
}

/// The error for an answer whose status is no success.
pub(crate) async fn into_error(response: Response) -> ModelError {
    let status = response.status().as_u16();
    let wait = wait_ms(&response);
    let body = json_or_text(&read_start(response).await);

    let mut error = provider_error(Some(status), &body);
    error.retry_after_ms = wait.or(error.retry_after_ms);
    error
}

fn wait_ms(response: &Response) -> Option<u64> {
    let precise = header(response, "retry-after-ms").and_then(retry_after::from_millis);
    let standard = header(response, "retry-after").and_then(retry_after::from_seconds_or_date);
    precise.or(standard)
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The start of the body. If the connection fails meanwhile, what has come is still worth showing.
async fn read_start(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}
