//! Reading a request. Unlike axum's own extractors, these refuse with JSON.

use crate::caller::bearer_token_in;
use crate::error::ApiError;
use crate::server::{Access, Server};
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use minidsh_host::{Command, HostError};
use serde::de::DeserializeOwned;
use std::time::Duration;
use tokio::time::timeout;

/// How long a caller may take to send a body.
const BODY_TIME: Duration = Duration::from_secs(30);

impl FromRequestParts<Server> for Access {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, ApiError> {
        let caller = server.authenticate.caller(parts).await.ok_or_else(ApiError::unauthorized)?;
        if server.closed.is_cancelled() {
            return Err(HostError::ShuttingDown.into());
        }
        Ok(Access::new(server.clone(), caller))
    }
}

pub(crate) struct Path<T>(pub(crate) T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        Ok(Path(path.map_err(ApiError::bad_request)?.0))
    }
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        Ok(Query(query.map_err(ApiError::bad_request)?.0))
    }
}

/// A JSON body of at most `MAX_BYTES`. No body at all is read as `{}`.
pub(crate) struct Body<T, const MAX_BYTES: usize = { Command::MAX_BYTES }>(pub(crate) T);

impl<T: DeserializeOwned, S: Send + Sync, const MAX_BYTES: usize> FromRequest<S>
    for Body<T, MAX_BYTES>
{
    type Rejection = ApiError;

    async fn from_request(mut request: Request, _: &S) -> Result<Self, ApiError> {
        check_is_no_form(request.headers())?;
        if declared_length(request.headers()).is_some_and(|length| length > MAX_BYTES) {
            return Err(too_large(MAX_BYTES));
        }
        DefaultBodyLimit::max(MAX_BYTES).apply(&mut request);
        let bytes = match timeout(BODY_TIME, Bytes::from_request(request, &())).await {
            Ok(Ok(bytes)) => bytes,
            Ok(Err(error)) if error.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                return Err(too_large(MAX_BYTES));
            }
            Ok(Err(error)) => return Err(ApiError::bad_request(error)),
            Err(_) => {
                let message = "the body did not come within 30 seconds";
                return Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", message));
            }
        };

        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let json = if json.is_empty() { b"{}" } else { json };
        let axum::Json(body) = axum::Json::from_bytes(json).map_err(ApiError::bad_request)?;
        Ok(Body(body))
    }
}

/// Another site's page can make a browser post a form, with the user's cookies. It cannot make it
/// send this content type or a bearer token, unless the application allows that by CORS.
fn check_is_no_form(headers: &HeaderMap) -> Result<(), ApiError> {
    let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.unwrap_or_default().split(';').next().unwrap_or_default();
    if media_type.trim().eq_ignore_ascii_case("application/json")
        || bearer_token_in(headers).is_some()
    {
        return Ok(());
    }
    let message = "send the header `Content-Type: application/json`";
    Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "not_json", message))
}

fn declared_length(headers: &HeaderMap) -> Option<usize> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

fn too_large(max_bytes: usize) -> ApiError {
    let message = format!("the body is larger than {} KiB", max_bytes >> 10);
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
}
