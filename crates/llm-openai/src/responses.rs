//! The adapter for Responses.
//!
//! In this protocol a conversation is a flat list of *items*. One reply is several of them: its
//! reasoning, its messages, and each of its calls.

mod request;
mod settings;
mod stream;

use crate::conventions::{offered_models, post};
use crate::optional;
use minidsh_llm_api::{ChunkStream, Inquiry, LlmAdapter, Request};
use minidsh_llm_http::{Body, Endpoint, name_refused_field};
use request::ResponsesRenderer;
use stream::ResponsesDecoder;

/// The adapter for OpenAI's Responses.
///
/// The provider is told to store nothing. Reasoning comes back encrypted, is kept in the session, and
/// is sent along with the history.
#[derive(Debug, Clone)]
pub struct Responses(Endpoint);

impl Responses {
    /// Talks to `endpoint`. For OpenAI itself, that is the [endpoint](crate::Preset::endpoint) of the
    /// preset `openai`.
    pub fn new(endpoint: Endpoint) -> Self {
        Responses(endpoint)
    }
}

impl LlmAdapter for Responses {
    fn stream(&self, request: Request) -> ChunkStream {
        let body = Body::render(&request, "", |out| {
            settings::write(out, request.header());
            ResponsesRenderer::default()
        });
        let chunks = post(&self.0, "responses", body, ResponsesDecoder::default());
        name_refused_field(chunks, &request, optional::IN_RESPONSES)
    }

    fn offered_models(&self) -> Inquiry<Vec<String>> {
        offered_models(self.0.clone())
    }
}
