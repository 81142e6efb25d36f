//! How providers word their errors. Each phrase is whole words in lower case, with no backticks.

/// No credit is left, or a limit for the day is reached.
pub(super) const QUOTA: &[&str] = &[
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
    "spend limit",
    "spend cap",
    "spending cap",
    "monthly usage limit",
    "budget has been exceeded",
];

/// Too many requests or tokens for now.
pub(super) const RATE: &[&str] = &[
    "rate_limit",
    "rate limit",
    "rate limits",
    "rate limited",
    "resource_exhausted",
    "too many requests",
    "per minute",
];

/// The request does not fit the window.
pub(super) const OVERFLOW: &[&str] = &[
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
    "prompt token count of",                  // Copilot
    "exceeded model token limit",             // Kimi
    "context window exceeds limit",           // MiniMax
    "context window exceeded",                // LiteLLM
    "range of input length should be",        // Alibaba
    "prompt exceeds max length",              // Z.ai
    "context length is only",                 // vLLM
];

/// The key is refused.
pub(super) const KEY: &[&str] = &[
    "authentication_error",
    "invalid_api_key",
    "api key not valid",
    "incorrect api key",
    "valid api key",
];

/// An image is refused.
pub(super) const IMAGE: &[&str] =
    &["image", "images", "vision", "multimodal", "multi-modal", "content must be a string"];

/// The same from a server that says it with a 500, where a mere mention of images tells nothing.
pub(super) const NO_IMAGES: &[&str] = &[
    "image input is not supported", // llama.cpp
    "failed to load image",         // llama.cpp
    "required for image input",     // Ollama
    "image: unknown format",        // Ollama
];

/// A chat template has refused the conversation. Whatever the status, it would do so again.
pub(super) const TEMPLATE: &str = "jinja exception";

/// Codes that put the fault with the request.
pub(super) const INVALID: &[&str] = &["invalid_request", "invalid_prompt"];

/// Codes that put it with the server.
pub(super) const SERVER: &[&str] = &["server_error", "api_error", "overloaded_error"];

/// Signed or encrypted reasoning is refused.
pub(super) const REASONING: &[&str] = &[
    "invalid signature",
    "bound to a different conversation",
    "invalid_encrypted_content",
    "thought signature",
    "the encrypted content",
];
