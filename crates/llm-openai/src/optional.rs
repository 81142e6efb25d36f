//! The fields that are sent unless a server has refused them.

use minidsh_llm_http::OptionalField;

pub(crate) const CACHE_KEY: OptionalField = OptionalField::new("prompt_cache_key");
pub(crate) const CACHE_MARKS: OptionalField = OptionalField::new("cache_control");
pub(crate) const STREAM_OPTIONS: OptionalField =
    OptionalField::new("stream_options").or(&["include_usage"]);
/// The model's own reasoning, in the replies that go back to it.
pub(crate) const OWN_REASONING: OptionalField =
    OptionalField::new("reasoning").or(&["reasoning_content", "reasoning_details"]);
/// The preset's name for the limit on a reply. The protocol's other name then takes its place.
pub(crate) const LIMIT_NAME: OptionalField =
    OptionalField::new("max_tokens").or(&["max_completion_tokens"]);
/// OpenAI gives summaries only to organisations that it has verified.
pub(crate) const SUMMARY: OptionalField =
    OptionalField::new("reasoning.summary").or(&["summary", "reasoning summaries"]);
pub(crate) const ENCRYPTED_REASONING: OptionalField =
    OptionalField::new("include").or(&["encrypted content", "encrypted_content"]);

pub(crate) const IN_CHAT: &[OptionalField] =
    &[CACHE_KEY, CACHE_MARKS, STREAM_OPTIONS, OWN_REASONING, LIMIT_NAME];
pub(crate) const IN_RESPONSES: &[OptionalField] = &[CACHE_KEY, SUMMARY, ENCRYPTED_REASONING];
