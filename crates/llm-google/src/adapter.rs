//! The adapter, which joins the writing of a request to the reading of its reply.

use crate::request::ContentsRenderer;
use crate::settings::{self, MODELS_PREFIX};
use crate::stream::CandidateDecoder;
use minidsh_llm_api::{ChunkStream, Inquiry, LlmAdapter, Request};
use minidsh_llm_http::{Body, Endpoint, SdkVariables, name_refused_field};
use serde_json::Value;

const KEY_HEADER: &str = "x-goog-api-key";

/// The adapter for Gemini's `generateContent`.
#[derive(Debug, Clone)]
pub struct Google(Endpoint);

impl Google {
    /// Where the service usually is.
    pub const BASE_URL: &str = "https://generativelanguage.googleapis.com/v1beta";
    /// The environment variable that holds its key.
    pub const KEY_VARIABLE: &str = "GEMINI_API_KEY";
    /// The other variables that its official SDK reads.
    pub const SDK_VARIABLES: SdkVariables =
        SdkVariables::with_url("GOOGLE_GEMINI_BASE_URL", "/v1beta").or_key("GOOGLE_API_KEY");

    /// Talks to `endpoint`, whose URL is the part before `/models`.
    pub fn new(endpoint: Endpoint) -> Self {
        Google(endpoint)
    }

    /// The service at the address in `GOOGLE_GEMINI_BASE_URL`, or else at its usual one, with the key
    /// from `GEMINI_API_KEY` or else `GOOGLE_API_KEY`.
    ///
    /// If there is no key, the first request fails with an error that names its variable.
    pub fn from_env() -> Self {
        Google(Self::SDK_VARIABLES.endpoint(Self::BASE_URL, Self::KEY_VARIABLE))
    }
}

impl LlmAdapter for Google {
    fn stream(&self, request: Request) -> ChunkStream {
        let Google(endpoint) = self;
        let header = request.header();
        let body = Body::render(&request, "", |out| {
            settings::write(out, header);
            ContentsRenderer::new(&header.model)
        });
        let model = header.model.name.trim_start_matches(MODELS_PREFIX);
        let route = format!("{MODELS_PREFIX}{model}:streamGenerateContent?alt=sse");
        let key = endpoint.key_header(KEY_HEADER);
        let chunks = endpoint.post(&route, &headers(&key), body, CandidateDecoder::default());
        name_refused_field(chunks, &request, &[settings::THOUGHTS])
    }

    fn offered_models(&self) -> Inquiry<Vec<String>> {
        let Google(endpoint) = self.clone();
        Box::pin(async move {
            let key = endpoint.key_header(KEY_HEADER);
            // The largest page, which has room for many times the models that there are.
            let listed = endpoint.fetch("models?pageSize=1000", &headers(&key), None).await?;
            let models = listed["models"].as_array().into_iter().flatten();
            Ok(Some(models.filter_map(name_if_it_converses).collect()))
        })
    }
}

fn headers<'a>(key: &'a Option<(&'static str, String)>) -> Vec<(&'static str, &'a str)> {
    key.iter().map(|(name, value)| (*name, value.as_str())).collect()
}

/// The list has models for embeddings and video too.
fn name_if_it_converses(model: &Value) -> Option<String> {
    let methods = model["supportedGenerationMethods"].as_array();
    if methods.is_some_and(|methods| !methods.contains(&"generateContent".into())) {
        return None;
    }
    Some(model["name"].as_str()?.trim_start_matches(MODELS_PREFIX).to_owned())
}
