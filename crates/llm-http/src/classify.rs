//! From a provider's way of saying no to a typed error.

mod phrases;

use crate::retry_after;
use minidsh_llm_api::{ErrorKind, ModelError};
use serde_json::Value;
use std::error::Error;

/// Reads an error that a provider sent, in any of the usual shapes.
///
/// `body` is the body of an answer with this HTTP `status`, or an event of a stream, which has none.
/// Statuses alone say too little, so the kind also depends on the provider's words.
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
    let kind = kind(status.or(report.status()), &report.words(&message));

    let mut error = ModelError::new(kind, message);
    error.status = status;
    error.retry_after_ms = report.wait_ms();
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
        message
    }

    /// The HTTP status that an error inside a stream may give as its code.
    fn status(&self) -> Option<u16> {
        match self.fields["code"].as_u64()? {
            code @ 400..600 => Some(code as u16),
            _ => None,
        }
    }

    /// All that may tell the kind, in the form in which [`phrases`] are written.
    fn words(&self, message: &str) -> String {
        let mut words = String::new();
        for key in ["code", "type", "status"] {
            let code = self.fields[key].as_str().or(self.body[key].as_str());
            words.push_str(code.unwrap_or_default());
            words.push(' ');
        }
        for detail in self.details() {
            if let Some(quota) = detail["violations"][0]["quotaId"].as_str() {
                words.push_str(quota);
            }
        }
        words.push(' ');
        words.push_str(message);
        words.to_lowercase().replace('`', "")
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

/// The first rule that applies decides, so their order matters.
fn kind(status: Option<u16>, words: &str) -> ErrorKind {
    let says = |phrase: &str| words.contains(phrase);
    let says_any = |phrases: &[&str]| phrases.iter().any(|phrase| says(phrase));

    if status == Some(402) || says_any(phrases::QUOTA) {
        return ErrorKind::Quota;
    }
    // Groq: one request above the limit for a whole minute never gets through, however long it waits.
    if says("request too large") && says("(tpm)") {
        return ErrorKind::Quota;
    }
    // Before overflow, since a limit on tokens a minute is worded much like one.
    if status == Some(429) || says_any(phrases::RATE) {
        return ErrorKind::RateLimit;
    }
    if status == Some(413) || says_any(phrases::OVERFLOW) {
        return ErrorKind::ContextOverflow;
    }
    if matches!(status, Some(401 | 403)) || says_any(phrases::KEY) {
        return ErrorKind::Authentication;
    }
    if matches!(status, Some(400) | None) && says_any(phrases::REASONING) {
        return ErrorKind::ReasoningRefused;
    }
    // A chat template has refused the conversation. Whatever the status, it would do so again.
    if says("jinja exception") {
        return ErrorKind::BadRequest;
    }

    let may_refuse_an_image = match status {
        // This may also be about a missing model that has "vision" in its name.
        Some(404) => says("support"),
        // llama.cpp says that it takes no images with a 500.
        Some(400..=500) | None => true,
        Some(_) => false,
    };
    if may_refuse_an_image && says_any(phrases::IMAGE) {
        return ErrorKind::ImageRefused;
    }

    match status {
        // 498 is Groq's status for a tier that is at capacity.
        Some(408 | 409 | 498..) => ErrorKind::Overloaded,
        Some(_) => ErrorKind::BadRequest,
        // The model wrote a call that the provider could not read, and may do better next time.
        None if says("tool_use_failed") => ErrorKind::Overloaded,
        None if says("invalid_request") || says("invalid_prompt") => ErrorKind::BadRequest,
        // The request was accepted and the stream had begun, so the fault is the provider's.
        None => ErrorKind::Overloaded,
    }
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
