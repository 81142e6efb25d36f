//! From a provider's way of saying no to a typed error.

mod codes;
mod phrases;

use crate::retry_after;
use crate::words::Words;
use minidsh_llm_api::{ErrorKind, ModelError};
use serde_json::Value;
use std::error::Error;

/// Reads an error that a provider sent, in any of the usual shapes.
///
/// `body` is the body of an answer with this HTTP `status`, or an event of a stream, which has none.
/// Its code decides the kind where it is exact. Otherwise its status does, and whole phrases of its
/// message where the status says too little.
///
/// ```
/// use minidsh_llm_http::{llm_api::ErrorKind, provider_error, serde_json::json};
///
/// let body = json!({"error": {"message": "prompt is too long: 210000 tokens"}});
/// let error = provider_error(Some(400), &body);
/// assert_eq!(error.kind, ErrorKind::ContextOverflow);
/// assert_eq!(error.message, "prompt is too long: 210000 tokens");
/// ```
pub fn provider_error(status: Option<u16>, body: &Value) -> ModelError {
    let report = Report::of(body);
    let message = report.message();
    let codes = report.codes();
    let words = Words::of(&format!("{} {message}", codes.join(" ")));
    let known_status = status.or(report.status());

    let is_by_policy = codes.iter().any(|code| codes::is_about_policy(code));
    let kind = if is_by_policy {
        ErrorKind::BadRequest
    } else if report.names_a_daily_quota() {
        ErrorKind::Quota
    } else if let Some(kind) = codes.iter().find_map(|code| codes::exact_kind(code)) {
        kind
    } else {
        kind(known_status, &words)
    };

    let mut error = ModelError::new(kind, message);
    error.status = status;
    error.by_policy = is_by_policy;
    error.retry_after_ms = report.wait_ms().or_else(|| retry_after::from_message(&error.message));
    error
}

/// An error as a provider sent it.
struct Report<'a> {
    body: &'a Value,
    /// The object with the error's fields: the body's `error`, or else the body itself.
    fields: &'a Value,
}

impl<'a> Report<'a> {
    fn of(body: &'a Value) -> Self {
        // Gemini wraps the error in a list.
        let body = body.get(0).unwrap_or(body);
        let fields = if body["error"].is_object() { &body["error"] } else { body };
        Report { body, fields }
    }

    fn message(&self) -> String {
        let Report { body, fields } = *self;
        let places = [&fields["message"], &body["error"], &body["detail"], body];
        let mut message = match places.into_iter().find_map(Value::as_str) {
            Some(text) => text.to_owned(),
            None => fields.to_string(),
        };
        // OpenRouter passes the upstream provider's words along here.
        if let Some(upstream) = fields["metadata"]["raw"].as_str() {
            message.push_str(": ");
            message.push_str(upstream);
        }
        if let Some(explanation) = fields["misalignment"]["detailed_explanation"].as_str() {
            message.push_str(": ");
            message.push_str(explanation);
        }
        message
    }

    /// The HTTP status that an error inside a stream may give as its code.
    fn status(&self) -> Option<u16> {
        match self.fields["code"].as_u64()? {
            code @ 400..600 => Some(code as u16),
            _ => None,
        }
    }

    /// The provider's names for the error, in lower case and the most exact first.
    fn codes(&self) -> Vec<String> {
        // Anthropic has a reached spend limit as a rate limit, with this detail.
        let mut fields = vec![&self.fields["details"]["error_code"]];
        for key in ["code", "type", "status"] {
            fields.extend([&self.fields[key], &self.body[key]]);
        }
        fields.into_iter().filter_map(Value::as_str).map(str::to_lowercase).collect()
    }

    /// Gemini has a limit for the day as a rate limit too, and tells them apart only by this id.
    fn names_a_daily_quota(&self) -> bool {
        let mut quotas =
            self.details().iter().filter_map(|detail| detail["violations"][0]["quotaId"].as_str());
        quotas.any(|quota| quota.contains("PerDay"))
    }

    fn wait_ms(&self) -> Option<u64> {
        let mut delays = self.details().iter().filter_map(|detail| detail["retryDelay"].as_str());
        let seconds = delays.find_map(|delay| delay.strip_suffix('s'))?;
        retry_after::from_seconds_or_date(seconds)
    }

    /// Gemini names the quota and the wait only here.
    fn details(&self) -> &'a [Value] {
        match &self.fields["details"] {
            Value::Array(details) => details,
            _ => &[],
        }
    }
}

/// The kind of an error that has no exact code. The status says which kinds are possible, and the
/// words choose among those.
fn kind(status: Option<u16>, words: &Words) -> ErrorKind {
    match status {
        Some(401) => ErrorKind::Authentication,
        Some(402) => ErrorKind::Quota,
        Some(403 | 429) if is_out_of_quota(words) => ErrorKind::Quota,
        Some(429) => ErrorKind::RateLimit,
        // 498 is Groq's status for a tier that is at capacity.
        Some(408 | 409 | 498) => ErrorKind::Overloaded,
        Some(499..) => kind_of_server_error(words),
        Some(status) => match kind_by_words(Some(status), words) {
            Some(kind) => kind,
            None if status == 413 => ErrorKind::ContextOverflow,
            None if status == 403 => ErrorKind::Authentication,
            None => ErrorKind::BadRequest,
        },
        None => kind_in_stream(words),
    }
}

/// Local servers and gateways also give a 500 for requests that can never succeed.
fn kind_of_server_error(words: &Words) -> ErrorKind {
    if is_out_of_quota(words) {
        ErrorKind::Quota
    } else if words.has_any(phrases::RATE) {
        ErrorKind::RateLimit
    } else if words.has_any(phrases::OVERFLOW) {
        ErrorKind::ContextOverflow
    } else if words.has(phrases::TEMPLATE) {
        ErrorKind::BadRequest
    } else if words.has_any(phrases::NO_IMAGES) {
        ErrorKind::ImageRefused
    } else {
        ErrorKind::Overloaded
    }
}

/// An error inside a stream has no status.
fn kind_in_stream(words: &Words) -> ErrorKind {
    if words.has_any(phrases::SERVER) {
        return kind_of_server_error(words);
    }
    match kind_by_words(None, words) {
        Some(kind) => kind,
        // The model wrote a call that the provider could not read, and may do better next time.
        None if words.has("tool_use_failed") => ErrorKind::Overloaded,
        None if words.has_any(phrases::INVALID) => ErrorKind::BadRequest,
        // The request was accepted and the stream had begun, so the fault is the provider's.
        None => ErrorKind::Overloaded,
    }
}

/// The first rule that applies decides, so their order matters.
fn kind_by_words(status: Option<u16>, words: &Words) -> Option<ErrorKind> {
    if is_out_of_quota(words) {
        return Some(ErrorKind::Quota);
    }
    // Before overflow, since a limit on tokens a minute is worded much like one.
    if words.has_any(phrases::RATE) {
        return Some(ErrorKind::RateLimit);
    }
    if words.has_any(phrases::OVERFLOW) {
        return Some(ErrorKind::ContextOverflow);
    }
    if words.has_any(phrases::KEY) {
        return Some(ErrorKind::Authentication);
    }
    if matches!(status, Some(400) | None) && words.has_any(phrases::REASONING) {
        return Some(ErrorKind::ReasoningRefused);
    }
    if words.has(phrases::TEMPLATE) {
        return Some(ErrorKind::BadRequest);
    }
    let may_refuse_an_image = match status {
        // This may also be about a missing model that has "vision" in its name.
        Some(404) => words.has_any(&["support", "supports", "supported"]),
        Some(..400 | 403 | 413) => false,
        _ => true,
    };
    if may_refuse_an_image && words.has_any(phrases::IMAGE) {
        return Some(ErrorKind::ImageRefused);
    }
    None
}

fn is_out_of_quota(words: &Words) -> bool {
    // Groq: one request above the limit for a whole minute never gets through, however long it waits.
    let can_never_pass = words.has("request too large") && words.has("(tpm)");
    can_never_pass || words.has_any(phrases::QUOTA)
}

/// The body of an error as JSON, or as a string if it is none.
pub(crate) fn json_or_text(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.trim()))
}

/// A failed connection, with all its causes.
pub(crate) fn transport_error(error: &(dyn Error + 'static)) -> ModelError {
    let mut message = error.to_string();
    let mut source = error.source();
    while let Some(cause) = source {
        message.push_str(&format!(": {cause}"));
        source = cause.source();
    }
    ModelError::new(ErrorKind::Transport, message)
}

#[cfg(test)]
mod tests;
