//! The loop's seam, and the points at which plugins take part in it.

use crate::{AgentError, Outcome};
use async_trait::async_trait;
use minidsh_context::Context;
use minidsh_eventbus::Hook;
use minidsh_llm_api::{Header, ModelError};

/// The service that does what a log says is owed.
#[async_trait]
pub trait AgentLoop: Send + Sync + 'static {
    /// Advances the session of `ctx` until it is idle or suspended.
    ///
    /// Dropping the future is like a crash: the next call goes on from the log.
    async fn advance(&self, ctx: &Context) -> Result<Outcome, AgentError>;
}

/// The hook before each step's request, and the only place to alter what the model sees.
///
/// A handler may change the header, which is then logged, and may append messages and surface edits
/// to `next.context().session()`. It may run again after a crash.
#[derive(Debug, Clone, Copy)]
pub struct BeforeRequest;

impl Hook for BeforeRequest {
    type Input = Header;
    type Output = Result<Header, AgentError>;
}

/// The hook on a request that failed for good.
///
/// A handler that has mended the cause returns `Ok`, and a new step follows. Otherwise the turn
/// ends with the error.
#[derive(Debug, Clone, Copy)]
pub struct RequestFailed;

impl Hook for RequestFailed {
    type Input = ModelError;
    type Output = Result<(), AgentError>;
}
