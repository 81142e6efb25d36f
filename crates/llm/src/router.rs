//! From a request to the adapter of its provider.

use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{
    CallModel, ErrorKind, Llm, LlmAdapter, ModelError, ModelResponse, Request, TraceContent,
};
use std::sync::Arc;
use tracing::{Instrument, field::Empty};

/// The usual [`Llm`]. Mounting it provides it.
#[derive(Debug, Clone, Copy)]
pub struct LlmRouter;

#[async_trait]
impl Llm for LlmRouter {
    async fn call(&self, ctx: &Context, request: Request) -> Result<ModelResponse, ModelError> {
        let caller = ctx.clone();
        ctx.waterfall(CallModel, request, move |request| send(caller.clone(), request)).await
    }
}

impl Plugin for LlmRouter {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn Llm>(Arc::new(self));
    }
}

fn adapter(ctx: &Context, provider: &str) -> Result<Arc<dyn LlmAdapter>, ModelError> {
    let mut known = ctx.all_named::<dyn LlmAdapter>();
    let only = (provider.is_empty() && known.len() == 1).then_some(0);
    if let Some(found) = known.iter().position(|(name, _)| **name == *provider).or(only) {
        return Ok(known.swap_remove(found).1);
    }
    let names: Vec<&str> = known.iter().map(|(name, _)| &**name).collect();
    if names.is_empty() {
        return Err(ModelError::new(ErrorKind::Other, "the agent has no model").with_advice(
            "use the builder's `model` or `provider`, or the context's `add_adapter`",
        ));
    }
    Err(ModelError::new(ErrorKind::Other, format!("there is no provider {provider:?}"))
        .with_advice(format!("the known ones are {}", names.join(", "))))
}

/// One attempt, in a span with OpenTelemetry's GenAI attribute names.
async fn send(ctx: Context, request: Request) -> Result<ModelResponse, ModelError> {
    let model = &request.header().model;
    let adapter = adapter(&ctx, &model.provider)?;
    let span = tracing::info_span!(
        "chat",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = model.provider,
        gen_ai.request.model = model.name,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        "error.type" = Empty,
    );
    let with_content = !span.is_disabled() && ctx.get::<TraceContent>().is_ok();
    if with_content {
        span.record("gen_ai.input.messages", serde_json::json!(request.messages()).to_string());
    }
    let reply = adapter.reply(request).instrument(span.clone()).await;
    let reply =
        reply.inspect_err(|error| _ = span.record("error.type", format!("{:?}", error.kind)))?;
    span.record("gen_ai.usage.input_tokens", reply.usage.input_tokens);
    span.record("gen_ai.usage.output_tokens", reply.usage.output_tokens);
    if with_content {
        span.record("gen_ai.output.messages", serde_json::json!([reply.message]).to_string());
    }
    Ok(reply)
}
