//! The adapter for Anthropic's Messages. Cache breakpoints move with the history, and signed
//! reasoning goes back to the model that wrote it.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_llm_anthropic::{Anthropic, Endpoint};
//! use minidsh_llm_api::LlmContext;
//!
//! let ctx = Scope::new();
//! let gateway = Endpoint::new("http://127.0.0.1:4000/v1")?.with_key_from("GATEWAY_KEY");
//! ctx.add_adapter("anthropic", Anthropic::new(gateway));
//! # Ok::<(), minidsh_llm_api::ModelError>(())
//! ```

mod request;
mod schema;
mod stream;

pub use minidsh_llm_http::Endpoint;

use minidsh_llm_api::{ChunkStream, LlmAdapter, Request};
use minidsh_llm_http::Body;
use serde_json::Value;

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
    pub fn from_env() -> Self {
        Anthropic(
            Endpoint::new(Self::BASE_URL).expect("a valid URL").with_key_from(Self::KEY_VARIABLE),
        )
    }
}

impl LlmAdapter for Anthropic {
    fn stream(&self, request: Request) -> ChunkStream {
        let body = Body::render(&request, "", |out| request::Turns::begin(out, request.header()));
        let mut headers = vec![("anthropic-version", "2023-06-01")];
        headers.extend(self.0.key().map(|key| ("x-api-key", key)));
        self.0.post("messages", &headers, body, stream::MessagesDecoder::default())
    }
}

/// A string field, where missing and null are empty.
fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}
