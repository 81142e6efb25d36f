//! From a provider's way of saying no to a typed error.

use minidsh_llm_api::{ErrorKind, ModelError};
use serde_json::Value;
use std::time::SystemTime;

const QUOTA: &[&str] = &[
    "insufficient_quota",
    "billing_hard_limit",
    "billing_error",
    "credit balance is too low",
    "insufficient balance",
    "insufficient credits",
    "usage_limit_reached",
    "specified api usage limits",
    "spending limit",
    "credits are depleted",
    "key limit exceeded",
    "have any credits",
    "perday",
];
const RATE: &[&str] =
    &["rate_limit", "rate limit", "resource_exhausted", "too many requests", "per minute"];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",                // OpenAI, Groq
    "exceeds the context window",             // OpenAI Responses
    "maximum context length",                 // DeepSeek, OpenRouter, Mistral, vLLM
    "prompt is too long",                     // Anthropic
    "exceed context limit",                   // Anthropic, counting the room for the reply
    "exceeds the maximum number of tokens",   // Gemini
    "reduce the length of the messages",      // Groq
    "maximum prompt length",                  // xAI
    "exceed_context_size",                    // llama.cpp
    "exceeds the available context size",     // llama.cpp
    "context size has been exceeded",         // llama.cpp, while generating
    "longer than the context length",         // Ollama
    "maximum allowed input length",           // OpenRouter
    "longer than the model's context length", // Together
    "greater than the context length",        // LM Studio
    "input is too long",                      // Bedrock
    "prompt too long",                        // Ollama
    "exceeded max context length",            // Ollama
    "exceeds the context length",             // Ollama
    "longer than the maximum model length",   // vLLM
    "context length is only",                 // vLLM
];
const KEY: &[&str] = &[
    "authentication_error",
    "invalid_api_key",
    "api key not valid",
    "incorrect api key",
    "valid api key",
];
const IMAGE: &[&str] =
    &["image", "vision", "multimodal", "multi-modal", "content must be a string"];
const REASONING: &[&str] = &[
    "invalid signature",
    "bound to a different conversation",
    "invalid_encrypted_content",
    "thought signature",
    "the encrypted content",
];

/// Reads an error that a provider sent as a body or as an event, in any of the usual shapes.
pub fn provider_error(status: Option<u16>, body: &Value) -> ModelError {
    // Gemini wraps the error in a list.
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| error.is_object()).unwrap_or(body);
    let said = [&error["message"], &body["error"], &body["detail"], body]
        .into_iter()
        .find_map(Value::as_str);
    let mut message = said.map_or_else(|| error.to_string(), String::from);
    // OpenRouter passes the upstream provider's words along here.
    message.extend(error["metadata"]["raw"].as_str().map(|raw| format!(": {raw}")));
    let codes = ["code", "type", "status"]
        .map(|key| error[key].as_str().or(body[key].as_str()).unwrap_or_default());
    // Gemini names the quota and the wait only in the details.
    let details = || error["details"].as_array().into_iter().flatten();
    let quotas = details().filter_map(|detail| detail["violations"][0]["quotaId"].as_str());
    let wait = retry_after(
        None,
        details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s')),
    );
    let words = format!("{} {} {message}", codes.join(" "), String::from_iter(quotas))
        .to_lowercase()
        .replace('`', "");
    let inner_status = error["code"].as_u64().filter(|code| (400..600).contains(code));
    let mut error = ModelError::new(kind(status.map(u64::from).or(inner_status), &words), message);
    (error.status, error.retry_after_ms) = (status, wait);
    error
}

fn kind(status: Option<u64>, words: &str) -> ErrorKind {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        _ if status == Some(402) || says(QUOTA) => ErrorKind::Quota,
        // One request above the limit for a whole minute never gets through, however long it waits.
        _ if says(&["request too large"]) && says(&["(tpm)"]) => ErrorKind::Quota,
        // Before overflow, since a limit on tokens a minute is worded much like one.
        _ if status == Some(429) || says(RATE) => ErrorKind::RateLimit,
        _ if status == Some(413) || says(OVERFLOW) => ErrorKind::ContextOverflow,
        _ if matches!(status, Some(401 | 403)) || says(KEY) => ErrorKind::Authentication,
        Some(400) | None if says(REASONING) => ErrorKind::ReasoningRefused,
        _ if says(&["jinja exception"]) => ErrorKind::BadRequest,
        // llama.cpp says that it takes no images with a 500.
        Some(400..=500) | None if says(IMAGE) && (status != Some(404) || says(&["support"])) => {
            ErrorKind::ImageRefused
        }
        Some(408 | 409 | 498..) => ErrorKind::Overloaded,
        Some(_) => ErrorKind::BadRequest,
        None if says(&["invalid_request", "invalid_prompt"]) && !says(&["tool_use_failed"]) => {
            ErrorKind::BadRequest
        }
        None => ErrorKind::Overloaded,
    }
}

/// The error for an answer that is not an event stream.
pub(crate) fn whole_body_error(status: u16, text: &str) -> ModelError {
    let body = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.trim()));
    if status >= 300 || body.get("error").is_some() {
        return provider_error(Some(status).filter(|status| *status >= 300), &body);
    }
    ModelError::new(ErrorKind::BadRequest, format!("the answer is not an event stream: {text}"))
}

/// In milliseconds. `Retry-After` is a number of seconds, or a date.
pub(crate) fn retry_after(millis: Option<&str>, plain: Option<&str>) -> Option<u64> {
    let number = |text: Option<&str>| text?.trim().parse::<f64>().ok();
    let until_date =
        || httpdate::parse_http_date(plain?).ok()?.duration_since(SystemTime::now()).ok();
    let seconds = number(plain).or_else(|| Some(until_date()?.as_secs_f64()));
    number(millis).or(seconds.map(|seconds| seconds * 1000.0)).map(|millis| millis.ceil() as u64)
}

/// A failed connection, with all its causes.
pub(crate) fn transport(error: &(dyn std::error::Error + 'static)) -> ModelError {
    let causes = std::iter::successors(Some(error), |error| error.source());
    ModelError::new(
        ErrorKind::Transport,
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
    )
}
