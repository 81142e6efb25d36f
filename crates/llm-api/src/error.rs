//! Why a model gave no reply.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;

/// The kind of a [`ModelError`], which decides what is worth trying next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// Too many requests or tokens for now.
    RateLimit,
    /// The account has no credit left.
    Quota,
    /// The provider is overloaded, or failed on its side.
    Overloaded,
    /// The request does not fit the model's window.
    ContextOverflow,
    /// The key is missing or was refused.
    Authentication,
    /// The provider does not take an image in the request.
    ImageRefused,
    /// The provider no longer accepts signed or encrypted reasoning in the request.
    ReasoningRefused,
    /// The provider refuses the request as it is.
    BadRequest,
    /// The connection failed, went quiet, or ended before the reply did.
    Transport,
    /// Anything else.
    Other,
}

impl ErrorKind {
    /// Whether the same request may succeed later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::RateLimit | Self::Overloaded | Self::Transport)
    }

    fn summary(self) -> &'static str {
        match self {
            Self::RateLimit => "the provider's rate limit was reached",
            Self::Quota => "the provider's quota is used up",
            Self::Overloaded => "the provider failed or is overloaded",
            Self::ContextOverflow => "the conversation does not fit the model's window",
            Self::Authentication => "the provider refused access",
            Self::ImageRefused => "the provider refused an image",
            Self::ReasoningRefused => "the provider refused its earlier reasoning",
            Self::BadRequest => "the provider refused the request",
            Self::Transport => "the connection to the provider failed",
            Self::Other => "the model call failed",
        }
    }
}

/// A failed model call. It is logged and shown, so it must never hold a key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelError {
    /// What went wrong.
    pub kind: ErrorKind,
    /// The provider's words, if it had any.
    pub message: String,
    /// The HTTP status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The provider's id for the request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// What the user can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// How long the provider asks to wait, in milliseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// Whether the provider's usage policy forbids the request. Nothing should then try it again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_policy: bool,
    /// The field that the server has refused, if it is one that the adapter can
    /// [leave out](crate::ModelConfig::left_out).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_field: Option<Box<str>>,
}

impl ModelError {
    /// An error with nothing but a kind and a message.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        ModelError {
            kind,
            message: message.into(),
            status: None,
            request_id: None,
            advice: None,
            retry_after_ms: None,
            by_policy: false,
            refused_field: None,
        }
    }

    /// Says what the user can do about it.
    #[must_use]
    pub fn with_advice(self, advice: impl Into<String>) -> Self {
        ModelError { advice: Some(advice.into()), ..self }
    }

    /// How long the provider asks to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after_ms.map(Duration::from_millis)
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind.summary(), self.message)?;
        if let Some(status) = self.status {
            write!(f, " (HTTP {status})")?;
        }
        if let Some(request_id) = &self.request_id {
            write!(f, " (request {request_id})")?;
        }
        if let Some(advice) = &self.advice {
            write!(f, "; {advice}")?;
        }
        Ok(())
    }
}

impl std::error::Error for ModelError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_failures_that_may_pass_are_transient() {
        let cases = [
            (ErrorKind::RateLimit, true),
            (ErrorKind::Overloaded, true),
            (ErrorKind::Transport, true),
            (ErrorKind::Quota, false),
            (ErrorKind::ContextOverflow, false),
            (ErrorKind::Authentication, false),
            (ErrorKind::ImageRefused, false),
            (ErrorKind::ReasoningRefused, false),
            (ErrorKind::BadRequest, false),
            (ErrorKind::Other, false),
        ];
        for (kind, is_transient) in cases {
            assert_eq!(kind.is_transient(), is_transient, "{kind:?}");
        }
    }

    #[test]
    fn an_error_prints_the_details_that_it_has() {
        let mut error = ModelError::new(ErrorKind::Authentication, "bad key");
        assert_eq!(error.to_string(), "the provider refused access: bad key");

        error.status = Some(401);
        error.request_id = Some("req_1".into());
        assert_eq!(
            error.with_advice("check the key").to_string(),
            "the provider refused access: bad key (HTTP 401) (request req_1); check the key"
        );
    }

    #[test]
    fn an_error_is_logged_without_its_unset_fields() {
        let error = ModelError::new(ErrorKind::RateLimit, "slow down");
        let logged = r#"{"kind":"rate_limit","message":"slow down"}"#;
        assert_eq!(serde_json::to_string(&error).unwrap(), logged);
        assert_eq!(serde_json::from_str::<ModelError>(logged).unwrap(), error);
    }
}
