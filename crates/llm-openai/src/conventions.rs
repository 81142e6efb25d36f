//! What OpenAI's two protocols do alike.

use crate::field::{list, text};
use crate::optional::CACHE_KEY;
use minidsh_llm_api::{ChunkStream, Inquiry, ModelConfig, ModelError};
use minidsh_llm_http::{Body, Decoder, Endpoint};
use serde_json::Value;

/// Posts with the endpoint's key as a bearer token. A local server often needs none.
pub(crate) fn post(
    endpoint: &Endpoint,
    route: &str,
    body: Body,
    decoder: impl Decoder,
) -> ChunkStream {
    match endpoint.key_header("authorization") {
        Some((name, value)) => endpoint.post(route, &[(name, &value)], body, decoder),
        None => endpoint.post(route, &[], body, decoder),
    }
}

/// Fetches a document, with the key likewise.
pub(crate) async fn fetch(
    endpoint: &Endpoint,
    route: &str,
    body: Option<Value>,
) -> Result<Value, ModelError> {
    match endpoint.key_header("authorization") {
        Some((name, value)) => endpoint.fetch(route, &[(name, &value)], body).await,
        None => endpoint.fetch(route, &[], body).await,
    }
}

pub(crate) fn offered_models(endpoint: Endpoint) -> Inquiry<Vec<String>> {
    Box::pin(async move {
        let listed = fetch(&endpoint, "models", None).await?;
        let names = list(&listed["data"]).iter().map(|model| text(&model["id"]).to_owned());
        Ok(Some(names.collect()))
    })
}

/// The key of the prompt cache, if there is one to send.
pub(crate) fn cache_key(model: &ModelConfig) -> Option<&str> {
    model.cache_key.as_deref().filter(|_| CACHE_KEY.is_taken_by(model))
}

/// An image or a document as it is sent.
pub(crate) fn data_url(media_type: &str, base64: &str) -> String {
    format!("data:{media_type};base64,{base64}")
}
