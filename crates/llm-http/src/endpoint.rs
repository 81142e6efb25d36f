//! Where requests go, and with what key.

use crate::classify::{retry_after, transport, whole_body_error};
use crate::{Body, Decoder, decode};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use minidsh_llm_api::{ChunkStream, ErrorKind, ModelError};
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, Url};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::{convert::Infallible, fmt, net::IpAddr, time::Duration};

/// How much of an error's body is read.
const MAX_ERROR_BYTES: usize = 64 << 10;

/// A provider's address, key and extra headers. Clones share their connections.
#[derive(Clone)]
pub struct Endpoint {
    base_url: Url,
    key: Option<String>,
    key_variable: Option<String>,
    headers: HeaderMap,
    idle_timeout: Duration,
    /// Made on first use.
    client: Arc<OnceLock<Result<Client, ModelError>>>,
    /// Whether the last request was answered, so that the next may find its connection.
    answered: Arc<AtomicBool>,
}

impl Endpoint {
    /// An endpoint with no key. `base_url` is the part before the route, such as `…/v1`.
    pub fn new(base_url: &str) -> Result<Self, ModelError> {
        let base_url =
            Url::parse(base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base_url = base_url.ok_or_else(|| {
            invalid("the base URL must be a URL that begins with http:// or https://")
        })?;
        if !base_url.username().is_empty() || base_url.password().is_some() {
            return Err(invalid(
                "the base URL holds a user name or password; give it as a key or a header",
            ));
        }
        // A model on this machine can take many minutes over a long prompt.
        let idle_timeout = Duration::from_secs(if is_loopback(&base_url) { 1800 } else { 300 });
        let (key, key_variable, headers, client, answered) = Default::default();
        Ok(Endpoint { base_url, key, key_variable, headers, idle_timeout, client, answered })
    }

    /// Sets the key. Space around it is ignored, and a blank one is none.
    #[must_use]
    pub fn with_key(self, key: &str) -> Self {
        Endpoint { key: Some(key.trim().to_owned()).filter(|key| !key.is_empty()), ..self }
    }

    /// Takes the key from this environment variable, and names it when the key is refused.
    #[must_use]
    pub fn with_key_from(self, variable: &str) -> Self {
        let key = std::env::var(variable).unwrap_or_default();
        Endpoint { key_variable: Some(variable.into()), ..self.with_key(&key) }
    }

    /// Sends this header with every request, in place of the adapter's own of that name.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, ModelError> {
        let (name, value) = header(name, value)?;
        self.headers.insert(name, value);
        Ok(self)
    }

    /// Sets how long the connection may stay quiet: by default 5 minutes, or 30 on this machine.
    #[must_use]
    pub fn with_idle_timeout(self, idle_timeout: Duration) -> Self {
        Endpoint { idle_timeout, client: Arc::default(), ..self }
    }

    /// The key, for an adapter to put in its header.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Posts `body` to `route`, and reads the answer's events with `decoder`.
    pub fn post(
        &self,
        route: &str,
        headers: &[(&str, &str)],
        body: Body,
        decoder: impl Decoder,
    ) -> ChunkStream {
        let (this, request) = (self.clone(), self.request(route, headers, &body));
        let answer = async move {
            let response = this.send(request?, body).await.map_err(|e| this.lost(e))?;
            let (status, headers) = (response.status(), response.headers());
            let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
            let request_id =
                ["x-request-id", "request-id", "mistral-correlation-id", "x-ds-trace-id"]
                    .into_iter()
                    .find_map(text)
                    .map(String::from);
            let whole = text("content-type").is_some_and(|kind| {
                kind.starts_with("application/json") || kind.starts_with("text/html")
            });
            if whole || !status.is_success() {
                let wait = retry_after(text("retry-after-ms"), text("retry-after"));
                let mut error = whole_body_error(status.as_u16(), &error_body(response).await);
                (error.request_id, error.retry_after_ms) =
                    (request_id, wait.or(error.retry_after_ms));
                return Err(this.finish(error));
            }
            let endpoint = this.clone();
            let bytes = response.bytes_stream().map_err(move |e| endpoint.lost(e));
            Ok(decode(bytes, decoder).map_err(move |mut error| {
                error.request_id.clone_from(&request_id);
                this.finish(error)
            }))
        };
        stream::once(answer).try_flatten().boxed()
    }

    fn request(
        &self,
        route: &str,
        own: &[(&str, &str)],
        body: &Body,
    ) -> Result<RequestBuilder, ModelError> {
        let client = self.client.get_or_init(|| self.connect()).clone()?;
        let mut url = self.base_url.clone();
        url.set_path(&format!("{}/{route}", self.base_url.path().trim_end_matches('/')));
        let mut headers = own
            .iter()
            .map(|(name, value)| header(name, value))
            .collect::<Result<HeaderMap, _>>()?;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        headers.extend(self.headers.clone());
        headers.insert(CONTENT_LENGTH, body.0.iter().map(Bytes::len).sum::<usize>().into());
        Ok(client.post(url).headers(headers))
    }

    /// A server may close a kept connection just as it is used, as llama.cpp does after every
    /// stream. That is no failure of the provider, so the request goes again at once.
    async fn send(&self, request: RequestBuilder, body: Body) -> reqwest::Result<Response> {
        let send = |request: RequestBuilder| {
            let pieces = stream::iter(body.0.clone()).map(Ok::<_, Infallible>);
            request.body(reqwest::Body::wrap_stream(pieces)).send()
        };
        let spare = self.answered.load(Relaxed).then(|| request.try_clone()).flatten();
        let sent = match (send(request).await, spare) {
            (Err(e), Some(spare)) if !e.is_timeout() && !e.is_connect() => send(spare).await,
            (sent, _) => sent,
        };
        self.answered.store(sent.is_ok(), Relaxed);
        sent
    }

    fn connect(&self) -> Result<Client, ModelError> {
        let builder = Client::builder()
            .user_agent(concat!("minidsh/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(crate::tls::config().map_err(|e| transport(&e))?)
            // A redirect would carry the key to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(30))
            .read_timeout(self.idle_timeout);
        let builder = if is_loopback(&self.base_url) { builder.no_proxy() } else { builder };
        builder.build().map_err(|e| transport(&e))
    }

    fn lost(&self, error: reqwest::Error) -> ModelError {
        let host = self.base_url.authority();
        if error.is_timeout() && !error.is_connect() {
            let quiet = format!("{host} sent nothing for {:?}", self.idle_timeout);
            return ModelError::new(ErrorKind::Transport, quiet)
                .with_advice("raise the idle timeout if the model is slow");
        }
        let advice = format!("check the base URL, and that {host} is up and can be reached");
        transport(&error.without_url()).with_advice(advice)
    }

    /// Takes out whatever secret the provider echoed, and says what to do.
    fn finish(&self, mut error: ModelError) -> ModelError {
        let values = self.headers.values().filter_map(|value| value.to_str().ok());
        // A shorter word is no secret, and would match all over the message.
        for secret in
            values.flat_map(str::split_whitespace).chain(self.key()).filter(|word| word.len() >= 8)
        {
            error.message = error.message.replace(secret, "[hidden]");
        }
        error.message.truncate(error.message.floor_char_boundary(2000));
        let key = self.key_variable.as_deref().unwrap_or("the API key");
        let advice = match (error.kind, error.status) {
            (ErrorKind::Authentication, _) if self.key.is_none() => format!("set {key}"),
            (ErrorKind::Authentication, _) => format!("check {key}"),
            (ErrorKind::Quota, _) => "add credit or raise the quota, then resume".into(),
            (ErrorKind::RateLimit | ErrorKind::Overloaded, _) => "resume in a while".into(),
            (ErrorKind::ContextOverflow, _) => {
                "compact the session, or use a model with a larger window".into()
            }
            (ErrorKind::BadRequest, Some(400 | 422)) => {
                "check the model's name and settings".into()
            }
            (ErrorKind::BadRequest, _) => {
                "check the model's name, and the base URL, which often ends in /v1".into()
            }
            _ => return error,
        };
        error.with_advice(advice)
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("host", &self.base_url.authority()).finish_non_exhaustive()
    }
}

async fn error_body(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend(chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), ModelError> {
    let bad = || {
        invalid(&format!(
            "the header {name:?} has a character that HTTP does not allow, in its name or value"
        ))
    };
    let mut value = HeaderValue::from_str(value.trim()).map_err(|_| bad())?;
    value.set_sensitive(true);
    Ok((name.trim().parse().map_err(|_| bad())?, value))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn invalid(why: &str) -> ModelError {
    ModelError::new(ErrorKind::Other, why)
}
