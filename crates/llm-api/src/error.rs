//! Why a model gave no reply.

use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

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
}

impl ModelError {
    /// An error with nothing but a kind and a message.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (status, request_id, advice, retry_after_ms) = Default::default();
        ModelError { kind, message: message.into(), status, request_id, advice, retry_after_ms }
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
        f.write_str(match self.kind {
            ErrorKind::RateLimit => "the provider's rate limit was reached",
            ErrorKind::Quota => "the provider's quota is used up",
            ErrorKind::Overloaded => "the provider failed or is overloaded",
            ErrorKind::ContextOverflow => "the conversation does not fit the model's window",
            ErrorKind::Authentication => "the provider refused access",
            ErrorKind::ImageRefused => "the provider refused an image",
            ErrorKind::ReasoningRefused => "the provider refused its earlier reasoning",
            ErrorKind::BadRequest => "the provider refused the request",
            ErrorKind::Transport => "the connection to the provider failed",
            ErrorKind::Other => "the model call failed",
        })?;
        write!(f, ": {}", self.message)?;
        self.status.iter().try_for_each(|status| write!(f, " (HTTP {status})"))?;
        self.request_id.iter().try_for_each(|id| write!(f, " (request {id})"))?;
        self.advice.iter().try_for_each(|advice| write!(f, "; {advice}"))
    }
}

impl std::error::Error for ModelError {}
