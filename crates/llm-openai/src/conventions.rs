//! What OpenAI's two protocols do alike.

use crate::optional::CACHE_KEY;
use minidsh_llm_api::{ChunkStream, ModelConfig};
use minidsh_llm_http::{Body, Decoder, Endpoint};

/// Posts with the endpoint's key as a bearer token. A local server often needs none.
pub(crate) fn post(
    endpoint: &Endpoint,
    route: &str,
    body: Body,
    decoder: impl Decoder,
) -> ChunkStream {
    let Some(key) = endpoint.key() else {
        return endpoint.post(route, &[], body, decoder);
    };
    let bearer = format!("Bearer {key}");
    endpoint.post(route, &[("authorization", &bearer)], body, decoder)
}

/// The key of the prompt cache, if there is one to send.
pub(crate) fn cache_key(model: &ModelConfig) -> Option<&str> {
    model.cache_key.as_deref().filter(|_| CACHE_KEY.is_taken_by(model))
}

/// An image or a document as it is sent.
pub(crate) fn data_url(media_type: &str, base64: &str) -> String {
    format!("data:{media_type};base64,{base64}")
}
