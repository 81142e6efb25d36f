//! The errors with which a request is answered.
//!
//! The cause goes in the message itself, and not in the error's data, since editors show only that.

use crate::service::AuthRequired;
use agent_client_protocol::{Error, ErrorCode};
use minidsh_tools_api::BoxError;
use std::fmt::Display;

/// The request is at fault.
pub(crate) fn invalid(cause: impl Display) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, cause.to_string())
}

/// The request was sound, and could not be carried out.
pub(crate) fn failed(cause: impl Display) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, cause.to_string())
}

/// An agent could not be opened.
pub(crate) fn not_opened(cause: BoxError) -> Error {
    if cause.is::<AuthRequired>() {
        return Error::new(ErrorCode::AUTH_REQUIRED, cause.to_string());
    }
    failed(cause)
}
