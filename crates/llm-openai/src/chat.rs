//! The adapter for Chat Completions.

mod calls;
mod field;
mod reasoning;
mod request;
mod settings;
mod stream;

use crate::conventions::{offered_models, post};
use crate::optional;
use crate::presets::{OPENAI, Preset};
use minidsh_llm_api::{ChunkStream, Inquiry, LlmAdapter, Request};
use minidsh_llm_http::{Body, Endpoint, name_refused_field};
use request::ChatRenderer;
use stream::ChatDecoder;

/// The adapter for Chat Completions, from OpenAI or any server that speaks it.
///
/// Its [`Preset`] decides how requests are written. Replies are read the same way for every service.
#[derive(Debug, Clone)]
pub struct ChatCompletions {
    endpoint: Endpoint,
    preset: Preset,
}

impl ChatCompletions {
    /// Talks to `endpoint` as to OpenAI, and sends a model back whatever reasoning it sent.
    pub fn new(endpoint: Endpoint) -> Self {
        ChatCompletions { endpoint, preset: OPENAI }
    }

    /// Allows for the differences of `preset`. The endpoint stays as it is.
    #[must_use]
    pub fn with_preset(self, preset: Preset) -> Self {
        ChatCompletions { preset, ..self }
    }
}

/// The service at its usual address, with the key from its variable.
impl From<Preset> for ChatCompletions {
    fn from(preset: Preset) -> Self {
        ChatCompletions { endpoint: preset.endpoint(), preset }
    }
}

impl LlmAdapter for ChatCompletions {
    fn stream(&self, request: Request) -> ChunkStream {
        let body = Body::render(&request, self.preset.name(), |out| {
            ChatRenderer::begin(out, request.header(), self.preset)
        });
        let chunks = post(&self.endpoint, "chat/completions", body, ChatDecoder::default());
        name_refused_field(chunks, &request, optional::IN_CHAT)
    }

    fn offered_models(&self) -> Inquiry<Vec<String>> {
        offered_models(self.endpoint.clone())
    }

    fn served_window(&self, model: &str) -> Inquiry<u64> {
        let ChatCompletions { endpoint, preset } = self.clone();
        let model = model.to_owned();
        Box::pin(async move {
            let Some(server) = preset.local else { return Ok(None) };
            Ok(Some(server.window(&endpoint, &model).await?))
        })
    }
}
