//! The adapter, which joins the writing of a request to the reading of its reply.

use crate::request::MessagesRenderer;
use crate::stream::MessagesDecoder;
use crate::{optional, settings};
use minidsh_llm_api::{ChunkStream, LlmAdapter, Request};
use minidsh_llm_http::{Body, Endpoint, name_refused_field};

const PROTOCOL_VERSION: &str = "2023-06-01";

/// The adapter for Anthropic's Messages.
#[derive(Debug, Clone)]
pub struct Anthropic(Endpoint);

impl Anthropic {
    /// Where the service usually is.
    pub const BASE_URL: &str = "https://api.anthropic.com/v1";
    /// The environment variable that holds its key.
    pub const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";

    /// Talks to `endpoint`.
    pub fn new(endpoint: Endpoint) -> Self {
        Anthropic(endpoint)
    }

    /// The service at its usual address, with the key from its variable.
    ///
    /// If that is not set, the first request fails with an error that names it.
    pub fn from_env() -> Self {
        let endpoint = Endpoint::new(Self::BASE_URL).expect("a valid URL");
        Anthropic(endpoint.with_key_from(Self::KEY_VARIABLE))
    }
}

impl LlmAdapter for Anthropic {
    fn stream(&self, request: Request) -> ChunkStream {
        let Anthropic(endpoint) = self;
        let body = Body::render(&request, "", |out| {
            settings::write(out, request.header());
            MessagesRenderer::new(&request.header().model)
        });
        let mut headers = vec![("anthropic-version", PROTOCOL_VERSION)];
        if let Some(key) = endpoint.key() {
            headers.push(("x-api-key", key));
        }
        let chunks = endpoint.post("messages", &headers, body, MessagesDecoder::default());
        name_refused_field(chunks, &request, optional::ALL)
    }
}
