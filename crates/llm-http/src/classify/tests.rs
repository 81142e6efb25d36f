use super::*;
use serde_json::json;

fn saying(message: &str) -> Value {
    json!({"error": {"message": message}})
}

/// Each case is a status, or 0 for an error inside a stream, and a body.
#[track_caller]
fn check(expected: ErrorKind, cases: &[(u16, Value)]) {
    for (status, body) in cases {
        let status = if *status == 0 { None } else { Some(*status) };
        assert_eq!(provider_error(status, body).kind, expected, "{status:?} {body}");
    }
}

#[test]
fn overflows() {
    let mistral =
        "Prompt contains 40000 tokens, too large for model with 32768 maximum context length";
    let gemini = "The input token count (2) exceeds the maximum number of tokens allowed (1).";
    let xai = "This model's maximum prompt length is 131072";
    let ollama = "the prompt is longer than the context length currently available";
    let llama_cpp = json!({"type": "exceed_context_size_error", "message": "too long"});
    let cases = [
        (400, saying("prompt is too long: 210000 tokens > 200000 maximum")),
        (400, json!({"object": "error", "message": mistral})),
        (400, json!({"code": "invalid", "error": xai})),
        (400, json!([saying(gemini)])),
        (400, json!({"error": llama_cpp})),
        (400, json!({"error": ollama})),
        (413, saying("no")),
    ];
    check(ErrorKind::ContextOverflow, &cases);
}

#[test]
fn rate_limits() {
    let cases = [
        (429, saying("Too many tokens per minute; reduce the length of the messages")),
        (429, saying("no")),
        (0, json!({"error": {"type": "rate_limit_error", "message": "no"}})),
        (0, json!({"error": {"code": 429, "message": "no"}})),
    ];
    check(ErrorKind::RateLimit, &cases);
}

#[test]
fn quotas() {
    let daily = json!({
        "code": 429,
        "message": "You exceeded your current quota",
        "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}],
    });
    let cases = [
        (413, saying("Request too large for model on tokens per minute (TPM)")),
        (429, json!({"error": {"code": "insufficient_quota", "message": "Check your plan"}})),
        (429, json!([{"error": daily}])),
        (402, saying("no")),
    ];
    check(ErrorKind::Quota, &cases);
}

#[test]
fn refused_keys() {
    let gemini = saying("API key not valid. Please pass a valid API key.");
    check(ErrorKind::Authentication, &[(400, gemini), (401, saying("no")), (403, saying("no"))]);
}

#[test]
fn refused_images() {
    let cases = [
        (500, saying("image input is not supported")),
        (404, saying("No endpoints found that support image input")),
    ];
    check(ErrorKind::ImageRefused, &cases);
}

#[test]
fn refused_reasoning() {
    check(ErrorKind::ReasoningRefused, &[(400, saying("Invalid `signature` in `thinking` block"))]);
}

#[test]
fn bad_requests() {
    let cases = [
        (404, saying("The model gpt-4-vision does not exist")),
        (500, saying("Jinja Exception: roles must alternate")),
        (0, json!({"type": "error", "error": {"type": "invalid_request_error", "message": "no"}})),
    ];
    check(ErrorKind::BadRequest, &cases);
}

#[test]
fn failures_on_the_providers_side() {
    let cases = [
        (408, saying("no")),
        (498, saying("no")),
        (503, saying("the image service is down")),
        (0, json!({"error": {"code": 502, "message": "upstream"}})),
        (0, json!({"error": {"type": "invalid_request_error", "code": "tool_use_failed"}})),
        (0, saying("no")),
    ];
    check(ErrorKind::Overloaded, &cases);
}

#[test]
fn the_message_is_found_in_any_shape() {
    let cases = [
        (saying("no"), "no"),
        (json!({"message": "no"}), "no"),
        (json!({"error": "no"}), "no"),
        (json!({"detail": "no"}), "no"),
        (json!("no"), "no"),
        (json!({"error": {"code": 7}}), r#"{"code":7}"#),
        (json!({"error": {"message": "no", "metadata": {"raw": "never"}}}), "no: never"),
    ];
    for (body, expected) in cases {
        assert_eq!(provider_error(Some(400), &body).message, expected, "{body}");
    }
}

#[test]
fn geminis_wait_is_read_from_the_details() {
    let body = json!({"error": {"message": "no", "details": [{}, {"retryDelay": "2.5s"}]}});
    assert_eq!(provider_error(Some(429), &body).retry_after_ms, Some(2500));
}

#[test]
fn the_code_and_the_status_decide_before_the_words() {
    use ErrorKind::*;
    let cases = [
        (Some(500), "server_error", "provisioning of this revision failed", Overloaded),
        (Some(400), "", "this revision is not provisioned", BadRequest),
        (Some(500), "", "the image of the worker could not be pulled", Overloaded),
        (None, "server_error", "the image service is down", Overloaded),
        (Some(401), "", "too many requests with a wrong key", Authentication),
        (Some(429), "project_spend_limit_exceeded", "Limit reached", Quota),
        (Some(429), "", "Your project has exceeded its monthly spending cap", Quota),
        (None, "invalid_base64_image", "That is no good", ImageRefused),
        (Some(400), "", "prompt token count of 9 exceeds the limit of 8", ContextOverflow),
        (Some(400), "", "Your request exceeded model token limit: 262144", ContextOverflow),
        (Some(400), "", "invalid params, context window exceeds limit (2013)", ContextOverflow),
    ];
    for (status, code, message, kind) in cases {
        let error = provider_error(status, &json!({"error": {"code": code, "message": message}}));
        assert_eq!(error.kind, kind, "{message}");
    }
}

#[test]
fn a_spend_limit_in_the_form_of_a_rate_limit_is_no_rate_limit() {
    let details = json!({"error_code": "enforced_spend_limit_reached"});
    let body = json!({"error": {"type": "rate_limit_error", "message": "No.", "details": details}});
    assert_eq!(provider_error(Some(429), &body).kind, ErrorKind::Quota);
}

#[test]
fn a_refusal_by_policy_is_final_and_keeps_its_explanation() {
    let body = json!({"error": {
        "code": "misalignment_policy_violation",
        "message": "Blocked",
        "misalignment": {"detailed_explanation": "it would delete the backups"},
    }});
    let error = provider_error(None, &body);
    assert!(error.by_policy && !error.kind.is_transient(), "{error:?}");
    assert_eq!(error.message, "Blocked: it would delete the backups");
}
