//! Where requests go, and with what key.

use crate::body::Body;
use crate::classify::transport_error;
use crate::events::{Decoder, decode};
use crate::{advice, answer, connection, whole};
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_llm_api::{ChunkStream, ErrorKind, ModelError};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Url};
use serde_json::Value;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const IDLE_TIMEOUT: Duration = Duration::from_secs(5 * 60);
/// A local model can take many minutes over a long prompt.
const LOCAL_IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

const GET_TIMEOUT: Duration = Duration::from_secs(10);

const AUTHORIZATION: &str = "authorization";
const JSON: &str = "application/json";

/// A shorter word is no secret, and hiding it would garble the message.
const MIN_SECRET_BYTES: usize = 8;
/// How much of the provider's words an error keeps.
const MAX_MESSAGE_BYTES: usize = 2000;

/// A provider's address, key and extra headers. Clones share their connections.
///
/// Neither the key nor a header's value appears in its `Debug` form. Where a provider echoes one in an
/// error, each word of eight bytes or more is hidden. Proxies from the environment are used, except
/// for localhost.
///
/// ```
/// use minidsh_llm_http::Endpoint;
/// use std::time::Duration;
///
/// let endpoint = Endpoint::new("http://127.0.0.1:8080/v1")?
///     .with_key("sk-secret\n")
///     .with_header("x-team", "search")?
///     .with_idle_timeout(Duration::from_secs(60));
/// assert_eq!(endpoint.key(), Some("sk-secret"));
/// assert!(!format!("{endpoint:?}").contains("secret"));
/// # Ok::<(), minidsh_llm_http::llm_api::ModelError>(())
/// ```
#[derive(Clone)]
pub struct Endpoint {
    base_url: Url,
    key: Option<String>,
    /// The environment variable that the key was looked for in.
    key_variable: Option<String>,
    is_key_a_bearer: bool,
    /// Why no request may be sent, if that is so.
    fault: Option<Box<ModelError>>,
    headers: HeaderMap,
    idle_timeout: Duration,
    /// Made on first use.
    client: Arc<OnceLock<Result<Client, ModelError>>>,
    /// Whether the last request was answered, so that the next may find its connection.
    last_answered: Arc<AtomicBool>,
}

impl Endpoint {
    /// An endpoint with no key. `base_url` is the part before the route, and often ends in `/v1`.
    ///
    /// # Errors
    ///
    /// Fails unless `base_url` is an `http` or `https` URL with no user name and no password.
    pub fn new(base_url: &str) -> Result<Self, ModelError> {
        let base_url = parse_base_url(base_url)?;
        let is_local = connection::is_loopback(&base_url);
        Ok(Endpoint {
            base_url,
            key: None,
            key_variable: None,
            is_key_a_bearer: false,
            fault: None,
            headers: HeaderMap::new(),
            idle_timeout: if is_local { LOCAL_IDLE_TIMEOUT } else { IDLE_TIMEOUT },
            client: Arc::default(),
            last_answered: Arc::default(),
        })
    }

    /// Sets the key. Space around it is ignored, and a blank one is none.
    #[must_use]
    pub fn with_key(mut self, key: &str) -> Self {
        let key = key.trim();
        self.key = if key.is_empty() { None } else { Some(key.to_owned()) };
        self
    }

    /// Takes the key from this environment variable, which errors then name if the key is refused.
    #[must_use]
    pub fn with_key_from(mut self, variable: &str) -> Self {
        let key = std::env::var(variable).unwrap_or_default();
        self.key_variable = Some(variable.to_owned());
        self.with_key(&key)
    }

    /// Sends the key as `Authorization: Bearer`, also in a protocol that has a header of its own for it.
    #[must_use]
    pub fn with_key_as_bearer(self) -> Self {
        Endpoint { is_key_a_bearer: true, ..self }
    }

    pub(crate) fn failing(self, fault: ModelError) -> Self {
        Endpoint { fault: Some(Box::new(fault)), ..self }
    }

    /// Sends this header with every request, in place of the adapter's own of that name.
    ///
    /// # Errors
    ///
    /// Fails if the name or the value has a character that HTTP does not allow.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, ModelError> {
        let (name, value) = parse_header(name, value)?;
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Sets how long the connection may stay quiet: by default 5 minutes, or 30 for localhost.
    #[must_use]
    pub fn with_idle_timeout(mut self, idle_timeout: Duration) -> Self {
        self.idle_timeout = idle_timeout;
        // The timeout is built into the client, which clones share.
        self.client = Arc::default();
        self
    }

    /// The key, for an adapter to put in its header.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The variable that the key was looked for in.
    pub fn key_variable(&self) -> Option<&str> {
        self.key_variable.as_deref()
    }

    /// The header that carries the key, if there is one. `name` is the protocol's own, such as
    /// `x-api-key` or `authorization`.
    pub fn key_header(&self, name: &'static str) -> Option<(&'static str, String)> {
        let key = self.key()?;
        if self.is_key_a_bearer || name == AUTHORIZATION {
            return Some((AUTHORIZATION, format!("Bearer {key}")));
        }
        Some((name, key.to_owned()))
    }

    /// Asks `route` below the base URL for a JSON document: with a `GET`, or with a `POST` of `body`.
    ///
    /// # Errors
    ///
    /// If the connection fails, or the answer is an error. A `GET` must be answered within ten seconds.
    pub async fn fetch(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Value, ModelError> {
        let request = match body {
            None => self.request(Method::GET, route, headers, JSON)?.timeout(GET_TIMEOUT),
            Some(body) => self.request(Method::POST, route, headers, JSON)?.body(body.to_string()),
        };
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let request_id = answer::request_id(&response);
        let read = if response.status().is_success() {
            whole::read(response).await
        } else {
            Err(answer::into_error(response).await)
        };
        read.map_err(|error| self.for_the_user(error, request_id))
    }

    /// Posts `body` to `route` below the base URL, and reads the answer's events with `decoder`.
    ///
    /// `headers` are the adapter's own, such as the one for the key. Nothing is sent until the stream
    /// is polled. Any failure is the stream's last item, with advice for the user where there is some.
    pub fn post(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: Body,
        decoder: impl Decoder,
    ) -> ChunkStream {
        let endpoint = Arc::new(self.clone());
        let request = self.request(Method::POST, route, headers, "text/event-stream");
        let chunks = async move {
            // The body is sent as a stream, which would be chunked unless its length is given.
            let request = request?.header(CONTENT_LENGTH, body.len());
            endpoint.exchange(request, body, decoder).await
        };
        stream::once(chunks).try_flatten().boxed()
    }

    fn request(
        &self,
        method: Method,
        route: &str,
        adapter_headers: &[(&str, &str)],
        accepted_type: &'static str,
    ) -> Result<RequestBuilder, ModelError> {
        if let Some(fault) = &self.fault {
            return Err(ModelError::clone(fault));
        }
        let connect = || connection::client(&self.base_url, self.idle_timeout);
        let client = self.client.get_or_init(connect).clone()?;

        let mut headers = HeaderMap::new();
        for (name, value) in adapter_headers {
            let (name, value) = parse_header(name, value)?;
            headers.append(name, value);
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(ACCEPT, HeaderValue::from_static(accepted_type));
        headers.extend(self.headers.clone());
        headers.remove(CONTENT_LENGTH);
        Ok(client.request(method, self.url_of(route)).headers(headers))
    }

    /// A query in the base URL is kept, and one in `route` is added to it.
    fn url_of(&self, route: &str) -> Url {
        let (path, query) = route.rsplit_once('?').unwrap_or((route, ""));
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{path}", self.base_url.path().trim_end_matches('/')));
        if let Some((name, value)) = query.split_once('=') {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    /// Sends the request, and returns the answer's chunks as soon as its head has come.
    async fn exchange(
        self: Arc<Self>,
        request: RequestBuilder,
        body: Body,
        decoder: impl Decoder,
    ) -> Result<ChunkStream, ModelError> {
        let sent = connection::send(request, body, &self.last_answered).await;
        let response = sent.map_err(|error| self.connection_error(error))?;

        let request_id = answer::request_id(&response);
        if !response.status().is_success() {
            let error = answer::into_error(response).await;
            return Err(self.for_the_user(error, request_id));
        }
        if !answer::is_event_stream(&response) {
            let chunks = whole::read(response).await.and_then(|body| whole::decode(&body, decoder));
            let chunks = chunks.map_err(|error| self.for_the_user(error, request_id))?;
            return Ok(stream::iter(chunks).map(Ok).boxed());
        }

        let endpoint = self.clone();
        let bytes = response.bytes_stream().map_err(move |error| endpoint.connection_error(error));
        let chunks = decode(bytes, decoder);
        Ok(chunks.map_err(move |error| self.for_the_user(error, request_id.clone())).boxed())
    }

    fn connection_error(&self, error: reqwest::Error) -> ModelError {
        let host = self.base_url.authority();
        let went_quiet = error.is_timeout() && !error.is_connect();
        if went_quiet {
            let why = format!("{host} sent nothing for {:?}", self.idle_timeout);
            return ModelError::new(ErrorKind::Transport, why)
                .with_advice("raise the idle timeout if the model is slow");
        }
        self.unreachable(error)
    }

    fn unreachable(&self, error: reqwest::Error) -> ModelError {
        let host = self.base_url.authority();
        let advice = format!("check the base URL, and that {host} is up and can be reached");
        // The URL's query may hold a key.
        transport_error(&error.without_url()).with_advice(advice)
    }

    /// Makes an error of the provider fit to be logged and shown.
    fn for_the_user(&self, mut error: ModelError, request_id: Option<String>) -> ModelError {
        error.request_id = request_id;

        // Secrets go first, since a cut could leave half of one that no longer matches.
        for secret in self.secrets() {
            error.message = error.message.replace(secret, "[hidden]");
        }
        error.message.truncate(error.message.floor_char_boundary(MAX_MESSAGE_BYTES));

        let key_name = self.key_variable.as_deref().unwrap_or("the API key");
        match advice::for_error(&error, key_name, self.key.is_some()) {
            Some(advice) => error.with_advice(advice),
            None => error,
        }
    }

    /// What a provider might echo: each word of the user's headers, as in `Bearer …`, and the key.
    fn secrets(&self) -> Vec<&str> {
        let mut secrets = Vec::new();
        for value in self.headers.values() {
            secrets.extend(value.to_str().unwrap_or_default().split_whitespace());
        }
        if let Some(key) = self.key() {
            secrets.push(key);
        }
        secrets.retain(|word| word.len() >= MIN_SECRET_BYTES);
        secrets
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("host", &self.base_url.authority()).finish_non_exhaustive()
    }
}

/// The errors do not quote the URL, which may hold a secret.
fn parse_base_url(text: &str) -> Result<Url, ModelError> {
    let url = match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => {
            return Err(invalid("the base URL must be a URL that begins with http:// or https://"));
        }
    };
    if !url.username().is_empty() || url.password().is_some() {
        let why = "the base URL holds a user name or password; give it as a key or a header";
        return Err(invalid(why));
    }
    Ok(url)
}

fn parse_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), ModelError> {
    let refused = || {
        invalid(&format!(
            "the header {name:?} has a character that HTTP does not allow, in its name or value"
        ))
    };
    let parsed_name = name.trim().parse().map_err(|_| refused())?;
    let mut parsed_value = HeaderValue::from_str(value.trim()).map_err(|_| refused())?;
    // Any header may hold a key, and this keeps it out of the client's `Debug` output.
    parsed_value.set_sensitive(true);
    Ok((parsed_name, parsed_value))
}

fn invalid(why: &str) -> ModelError {
    ModelError::new(ErrorKind::Other, why)
}

#[cfg(test)]
mod tests;
