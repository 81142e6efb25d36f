//! Errors as JSON.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use minidsh_host::HostError;
use minidsh_host::agent_api::AgentError;
use minidsh_host::session_api::SessionError;
use serde::Serialize;
use utoipa::ToSchema;

/// Why a request failed.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Error)]
pub(crate) struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// A word for programs, such as `not_found`, `refused` or `busy`.
    pub(crate) code: &'static str,
    /// The cause, for people.
    pub(crate) message: String,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl ToString) -> Self {
        ApiError { status, code, message: message.to_string() }
    }

    pub(crate) fn bad_request(message: impl ToString) -> Self {
        ApiError::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub(crate) fn unauthorized() -> Self {
        ApiError::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "the credentials are missing or wrong",
        )
    }

    pub(crate) fn forbidden(message: impl ToString) -> Self {
        ApiError::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub(crate) fn busy(message: impl ToString) -> Self {
        ApiError::new(StatusCode::TOO_MANY_REQUESTS, "busy", message)
    }

    pub(crate) fn internal(message: impl ToString) -> Self {
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }
}

impl From<HostError> for ApiError {
    fn from(error: HostError) -> Self {
        let (status, code) = match &error {
            HostError::NotFound(_) | HostError::UnknownCommand(_) => {
                (StatusCode::NOT_FOUND, "not_found")
            }
            HostError::Refused(_) => (StatusCode::UNPROCESSABLE_ENTITY, "refused"),
            HostError::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            HostError::Busy(_) => (StatusCode::TOO_MANY_REQUESTS, "busy"),
            HostError::ShuttingDown => (StatusCode::SERVICE_UNAVAILABLE, "shutting_down"),
            HostError::Agent(AgentError::Session(SessionError::InUse(_))) => {
                (StatusCode::CONFLICT, "in_use")
            }
            HostError::Agent(AgentError::Session(SessionError::Store { .. }))
            | HostError::Backend(_) => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        };
        ApiError::new(status, code, error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        if self.status.is_server_error() {
            tracing::warn!(code = self.code, "a request failed: {}", self.message);
        }
        let mut response = (self.status, Json(&self)).into_response();
        let headers = response.headers_mut();
        match self.status {
            StatusCode::UNAUTHORIZED => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
            }
            _ => {}
        }
        response
    }
}
