//! What the user can do about an error.

use minidsh_llm_api::{ErrorKind, ModelError};

/// Advice for `error`. `key_name` is what to call the key, and `has_key` says whether one was sent.
pub(crate) fn for_error(error: &ModelError, key_name: &str, has_key: bool) -> Option<String> {
    let advice = match error.kind {
        _ if error.by_policy => "its policy forbids this; rewind, or begin another session",
        ErrorKind::Authentication if has_key => return Some(format!("check {key_name}")),
        ErrorKind::Authentication => return Some(format!("set {key_name}")),
        ErrorKind::Quota => "add credit or raise the quota, then resume",
        ErrorKind::RateLimit | ErrorKind::Overloaded => "resume in a while",
        ErrorKind::ContextOverflow => "compact the session, or use a model with a larger window",
        // With these statuses the server has read the request, so the URL is right.
        ErrorKind::BadRequest if matches!(error.status, Some(400 | 422)) => {
            "check the model's name and settings"
        }
        ErrorKind::BadRequest => {
            "check the model's name, and the base URL, which often ends in /v1"
        }
        _ => return None,
    };
    Some(advice.to_owned())
}
