//! The adapter, which joins the writing of a request to the reading of its reply.

use crate::field::text;
use crate::request::MessagesRenderer;
use crate::stream::MessagesDecoder;
use crate::{optional, settings};
use minidsh_llm_api::{ChunkStream, Inquiry, LlmAdapter, Request};
use minidsh_llm_http::{Body, Endpoint, SdkVariables, name_refused_field};
use serde_json::json;

const VERSION_HEADER: (&str, &str) = ("anthropic-version", "2023-06-01");
const VERSION_ON_VERTEX: &str = "vertex-2023-10-16";

/// The adapter for Anthropic's Messages.
#[derive(Debug, Clone)]
pub struct Anthropic {
    endpoint: Endpoint,
    is_on_vertex: bool,
}

impl Anthropic {
    /// Where the service usually is.
    pub const BASE_URL: &str = "https://api.anthropic.com/v1";
    /// The environment variable that holds its key.
    pub const KEY_VARIABLE: &str = "ANTHROPIC_API_KEY";
    /// The other variables that its official SDK reads.
    pub const SDK_VARIABLES: SdkVariables =
        SdkVariables::with_url("ANTHROPIC_BASE_URL", "/v1").or_token("ANTHROPIC_AUTH_TOKEN");

    /// Talks to `endpoint`.
    pub fn new(endpoint: Endpoint) -> Self {
        Anthropic { endpoint, is_on_vertex: false }
    }

    /// Talks to Google's Vertex AI, which has the model's name in the URL. The endpoint's URL ends in
    /// `/publishers/anthropic`, and its key is an access token.
    pub fn on_vertex(endpoint: Endpoint) -> Self {
        Anthropic { endpoint: endpoint.with_key_as_bearer(), is_on_vertex: true }
    }

    /// The service at the address in `ANTHROPIC_BASE_URL`, or else at its usual one, with the key
    /// from `ANTHROPIC_API_KEY` or else `ANTHROPIC_AUTH_TOKEN`.
    ///
    /// If there is no key, the first request fails with an error that names its variable.
    pub fn from_env() -> Self {
        Anthropic::new(Self::SDK_VARIABLES.endpoint(Self::BASE_URL, Self::KEY_VARIABLE))
    }

    fn render(&self, request: &Request) -> Body {
        let header = request.header();
        let (variant, addressing) = if self.is_on_vertex {
            ("vertex", json!({"anthropic_version": VERSION_ON_VERTEX}))
        } else {
            ("", json!({"model": header.model.name}))
        };
        Body::render(request, variant, |out| {
            settings::write(out, header, addressing);
            MessagesRenderer::new(&header.model)
        })
    }

    fn route(&self, model: &str) -> String {
        if self.is_on_vertex {
            format!("models/{model}:streamRawPredict")
        } else {
            "messages".into()
        }
    }
}

impl LlmAdapter for Anthropic {
    fn stream(&self, request: Request) -> ChunkStream {
        let route = self.route(&request.header().model.name);
        let key = self.endpoint.key_header("x-api-key");
        let body = self.render(&request);
        let chunks = self.endpoint.post(&route, &headers(&key), body, MessagesDecoder::default());
        name_refused_field(chunks, &request, optional::of(&request.header().model))
    }

    fn offered_models(&self) -> Inquiry<Vec<String>> {
        let Anthropic { endpoint, is_on_vertex } = self.clone();
        Box::pin(async move {
            if is_on_vertex {
                return Ok(None);
            }
            let key = endpoint.key_header("x-api-key");
            // The largest page, which has room for many times the models that there are.
            let listed = endpoint.fetch("models?limit=1000", &headers(&key), None).await?;
            let models = listed["data"].as_array().into_iter().flatten();
            Ok(Some(models.map(|model| text(&model["id"]).to_owned()).collect()))
        })
    }
}

fn headers<'a>(key: &'a Option<(&'static str, String)>) -> Vec<(&'static str, &'a str)> {
    let mut headers = vec![VERSION_HEADER];
    if let Some((name, value)) = key {
        headers.push((name, value));
    }
    headers
}
