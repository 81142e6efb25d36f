//! Who makes a request, and what they may see.

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use minidsh_host::async_trait;
use serde_json::Value;
use std::fmt;
use subtle::ConstantTimeEq;

/// The sender of all that is done with a [`BearerToken`].
const TOKEN_HOLDER: &str = "operator";

/// Who makes a request.
#[derive(Debug, Clone)]
pub struct Caller {
    pub(crate) sender: Value,
    /// None for one who may see every session.
    pub(crate) tenant: Option<String>,
    pub(crate) sees_internals: bool,
}

impl Caller {
    /// Someone who has only the sessions of `tenant`. To them, any other session does not exist.
    ///
    /// `sender` is logged with all that they do, and tools and guards see it: a name, or up to 4 KiB
    /// of JSON that holds no secret.
    pub fn of_tenant(tenant: impl Into<String>, sender: impl Into<Value>) -> Self {
        Caller { sender: sender.into(), tenant: Some(tenant.into()), sees_internals: false }
    }

    /// Someone who has every session, with its [internals](Self::with_internals), and the metrics.
    pub fn operator(sender: impl Into<Value>) -> Self {
        Caller { sender: sender.into(), tenant: None, sees_internals: true }
    }

    /// Lets them use the console, and ask for a session's *internals*: its system prompt, tool
    /// schemas and settings, what plugins logged, and replies that a check withheld.
    #[must_use]
    pub fn with_internals(self) -> Self {
        Caller { sees_internals: true, ..self }
    }
}

/// Says who makes a request. Any `Fn(&Parts) -> Option<Caller>` is one.
///
/// It sees the method and the path too, so it can also keep a caller from a route, such as that
/// for approvals.
#[async_trait]
pub trait Authenticate: Send + Sync + 'static {
    /// The caller, or `None` to answer with 401.
    async fn caller(&self, request: &Parts) -> Option<Caller>;
}

#[async_trait]
impl<F> Authenticate for F
where
    F: Fn(&Parts) -> Option<Caller> + Send + Sync + 'static,
{
    async fn caller(&self, request: &Parts) -> Option<Caller> {
        self(request)
    }
}

/// Admits whoever sends `Authorization: Bearer TOKEN`, as an [operator](Caller::operator).
#[derive(Clone)]
pub struct BearerToken(String);

impl BearerToken {
    /// Admits this token. An empty one admits no one.
    pub fn new(token: impl Into<String>) -> Self {
        BearerToken(token.into())
    }

    /// Makes a token of 192 random bits.
    ///
    /// # Panics
    ///
    /// If the system has no source of randomness.
    pub fn random() -> Self {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).expect("the system has a source of randomness");
        BearerToken(hex::encode(bytes))
    }

    /// The token, to hand to its users.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

#[async_trait]
impl Authenticate for BearerToken {
    async fn caller(&self, request: &Parts) -> Option<Caller> {
        let given = bearer_token_in(&request.headers)?;
        let is_right: bool = given.as_bytes().ct_eq(self.0.as_bytes()).into();
        if is_right { Some(Caller::operator(TOKEN_HOLDER)) } else { None }
    }
}

impl fmt::Debug for BearerToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BearerToken").finish_non_exhaustive()
    }
}

/// Never empty.
pub(crate) fn bearer_token_in(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(token.trim_start()) } else { None }
}
