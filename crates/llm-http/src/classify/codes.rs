//! Providers' codes that leave no doubt. A broad one, such as `invalid_request_error`, is not here.

use minidsh_llm_api::ErrorKind;

pub(super) fn exact_kind(code: &str) -> Option<ErrorKind> {
    let kind = match code {
        "insufficient_quota"
        | "billing_error"
        | "billing_hard_limit_reached"
        | "credit_balance_exhausted"
        | "budget_exceeded" => ErrorKind::Quota,
        // Such as `project_spend_limit_exceeded`. They come with the status of a rate limit.
        _ if code.contains("spend_limit") || code.contains("usage_limit") => ErrorKind::Quota,
        "context_length_exceeded"
        | "exceed_context_size_error"
        | "model_max_prompt_tokens_exceeded" => ErrorKind::ContextOverflow,
        "invalid_api_key" => ErrorKind::Authentication,
        "invalid_encrypted_content" => ErrorKind::ReasoningRefused,
        "data_residency_mismatch" => ErrorKind::BadRequest,
        // Such as `invalid_image_format` and `image_too_large`.
        _ if code.split('_').any(|word| word == "image") => ErrorKind::ImageRefused,
        _ => return None,
    };
    Some(kind)
}

/// Whether the provider's rules forbid the request, so that it must not be sent again.
pub(super) fn is_about_policy(code: &str) -> bool {
    // The conversation can go on without the image.
    if code.starts_with("image_") {
        return false;
    }
    code.ends_with("_policy") || code.ends_with("policy_violation") || code == "content_filter"
}
