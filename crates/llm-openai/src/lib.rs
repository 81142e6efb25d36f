//! Adapters for OpenAI's two protocols: [`ChatCompletions`], which most other services speak too,
//! and [`Responses`]. A [`Preset`] holds what one service does differently.
//!
//! ```
//! use minidsh_context::Scope;
//! use minidsh_llm_api::LlmContext;
//! use minidsh_llm_openai::{ChatCompletions, Endpoint, Preset};
//!
//! let ctx = Scope::new();
//! let llama = Preset::named("llama.cpp").expect("a known preset");
//! ctx.add_adapter("local", ChatCompletions::new(Endpoint::new("http://127.0.0.1:8080/v1")?).with_preset(llama));
//! # Ok::<(), minidsh_llm_api::ModelError>(())
//! ```

mod chat;
mod chat_calls;
mod chat_stream;
mod presets;
mod responses;
mod responses_stream;

pub use chat::ChatCompletions;
pub use minidsh_llm_http::Endpoint;
pub use presets::Preset;
pub use responses::Responses;

use minidsh_llm_api::ChunkStream;
use minidsh_llm_http::{Body, Decoder};
use serde_json::Value;

fn post(endpoint: &Endpoint, route: &str, body: Body, decoder: impl Decoder) -> ChunkStream {
    let bearer = endpoint.key().map(|key| format!("Bearer {key}"));
    let authorization = bearer.as_deref().map(|bearer| ("authorization", bearer));
    endpoint.post(route, authorization.as_slice(), body, decoder)
}

/// A string field, where missing and null are empty.
fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

fn data_url(media_type: &str, base64: &str) -> String {
    format!("data:{media_type};base64,{base64}")
}
