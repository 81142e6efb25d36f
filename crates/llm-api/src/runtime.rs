//! How consumers reach a model without knowing its provider.

use crate::{LlmAdapter, ModelError, ModelResponse, Request};
use async_trait::async_trait;
use minidsh_context::{Context, MissingService};
use minidsh_eventbus::Hook;
use std::sync::Arc;

/// The service that sends requests to models.
#[async_trait]
pub trait Llm: Send + Sync + 'static {
    /// Sends `request`, with the adapters and middleware that `ctx` sees.
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError>;
}

/// The hook around each model call, for routing, retrying and observing.
#[derive(Debug, Clone, Copy)]
pub struct CallModel;

impl Hook for CallModel {
    type Input = Request;
    type Output = Result<ModelResponse, ModelError>;
}

/// Provide this as a service to have spans carry prompts, replies, arguments and results.
#[derive(Debug, Clone, Copy)]
pub struct TraceContent;

/// Models, as methods of [`Context`].
pub trait LlmContext: AsRef<Context> {
    /// The [`Llm`] in reach.
    fn llm(&self) -> Result<Arc<dyn Llm>, MissingService> {
        self.as_ref().get()
    }

    /// Registers `adapter` under the name `provider`.
    fn add_adapter(&self, provider: &str, adapter: impl LlmAdapter) {
        self.as_ref().add_named::<dyn LlmAdapter>(provider, Arc::new(adapter));
    }
}

impl LlmContext for Context {}
