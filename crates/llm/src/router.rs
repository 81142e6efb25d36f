//! From a request to the adapter of its provider.

use async_trait::async_trait;
use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{
    CallModel, ErrorKind, Llm, LlmAdapter, ModelConfig, ModelError, ModelResponse, Request,
    TraceContent, Usage,
};
use serde_json::json;
use std::sync::Arc;
use tracing::field::Empty;
use tracing::{Instrument, Span};

/// The usual [`Llm`]. Mounting it provides it.
///
/// It sends a request to the adapter that has its provider's name. A request that names no provider
/// goes to the only adapter, if there is just one.
///
/// Each attempt runs in a `tracing` span called `chat`, with OpenTelemetry's GenAI attribute names.
/// The span has the messages only if [`TraceContent`] is provided.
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

/// One attempt. The adapter is chosen here, after the middleware, which may have changed the model.
async fn send(ctx: Context, request: Request) -> Result<ModelResponse, ModelError> {
    let model = &request.header().model;
    let adapter = find_adapter(&ctx, &model.provider)?;

    let span = chat_span(model);
    // Encoding the messages costs a pass over the whole history, so it is skipped if no one listens.
    let trace_content = !span.is_disabled() && ctx.get::<TraceContent>().is_ok();
    if trace_content {
        span.record("gen_ai.input.messages", json!(request.messages()).to_string());
    }

    let outcome = adapter.reply(request).instrument(span.clone()).await;
    match &outcome {
        Ok(reply) => {
            record_usage(&span, reply.usage);
            if trace_content {
                span.record("gen_ai.output.messages", json!([reply.message]).to_string());
            }
        }
        Err(error) => {
            span.record("otel.status_code", "error");
            span.record("error.type", format!("{:?}", error.kind));
        }
    }
    outcome
}

fn find_adapter(ctx: &Context, provider: &str) -> Result<Arc<dyn LlmAdapter>, ModelError> {
    let adapters = ctx.all_named::<dyn LlmAdapter>();
    if let Some((_, named)) = adapters.iter().find(|(name, _)| **name == *provider) {
        return Ok(named.clone());
    }
    match adapters.as_slice() {
        [] => {
            let advice = "use the builder's `model` or `provider`, or the context's `add_adapter`";
            Err(ModelError::new(ErrorKind::Other, "the agent has no model").with_advice(advice))
        }
        [(_, only)] if provider.is_empty() => Ok(only.clone()),
        _ => {
            let names: Vec<&str> = adapters.iter().map(|(name, _)| &**name).collect();
            let message = format!("there is no provider {provider:?}");
            let advice = format!("the known ones are {}", names.join(", "));
            Err(ModelError::new(ErrorKind::Other, message).with_advice(advice))
        }
    }
}

fn chat_span(model: &ModelConfig) -> Span {
    tracing::info_span!(
        "chat",
        otel.name = format!("chat {}", model.name).trim_end(),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = conventional_name(&model.provider),
        gen_ai.request.model = model.name,
        gen_ai.request.max_tokens = model.max_output_tokens.map(signed),
        gen_ai.request.temperature = model.temperature,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_write.input_tokens = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        "error.type" = Empty,
    )
}

/// OpenTelemetry's name for a provider, where it has one that is not ours.
fn conventional_name(provider: &str) -> &str {
    match provider {
        "google" | "gemini" => "gcp.gemini",
        "mistral" => "mistral_ai",
        "openai-responses" => "openai",
        "xai" | "xai-responses" => "x_ai",
        other => other,
    }
}

fn record_usage(span: &Span, usage: Usage) {
    span.record("gen_ai.usage.input_tokens", signed(usage.input_tokens));
    span.record("gen_ai.usage.output_tokens", signed(usage.output_tokens));
    // A zero may only mean that the provider does not tell.
    if usage.cache_read_tokens > 0 {
        span.record("gen_ai.usage.cache_read.input_tokens", signed(usage.cache_read_tokens));
    }
    if usage.cache_write_tokens > 0 {
        span.record("gen_ai.usage.cache_write.input_tokens", signed(usage.cache_write_tokens));
    }
}

/// OpenTelemetry has no unsigned integers, so a `u64` would be exported as a string.
fn signed(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{Fixture, fail, say};
    use minidsh_llm_api::StopReason;
    use minidsh_message::Message;

    /// Each of the `known` providers answers with its name. `expected` is an answer or an error.
    async fn check_routing(known: &[&str], asked: &str, expected: &str) {
        let llm = Fixture::new();
        for provider in known {
            llm.add_model(provider, [say(provider)]);
        }
        let outcome = match llm.ask(asked).await {
            Ok(reply) => reply.message.content,
            Err(error) => format!("{}; {}", error.message, error.advice.unwrap()),
        };
        assert_eq!(outcome, expected, "asking {asked:?} of {known:?}");
    }

    #[tokio::test]
    async fn a_request_goes_to_its_provider_or_to_the_only_one() {
        check_routing(&["a", "b"], "b", "b").await;
        check_routing(&["a"], "", "a").await;
    }

    #[tokio::test]
    async fn an_unknown_provider_lists_the_known_ones() {
        check_routing(&["a"], "z", r#"there is no provider "z"; the known ones are a"#).await;
        check_routing(&["a", "b"], "", r#"there is no provider ""; the known ones are a, b"#).await;
    }

    #[tokio::test]
    async fn with_no_adapter_the_error_says_how_to_add_one() {
        let expected = "the agent has no model; \
            use the builder's `model` or `provider`, or the context's `add_adapter`";
        check_routing(&[], "", expected).await;
    }

    #[tokio::test]
    async fn the_span_has_the_model_and_the_usage_but_no_content() {
        let llm = Fixture::new();
        let usage = Usage::new(30, 12);
        let reply = ModelResponse::new(Message::assistant("Hello"), StopReason::EndTurn, usage);
        llm.add_model("acme", [reply.into()]);
        llm.ask("acme").await.unwrap();

        let expected = [
            "otel.name=chat large",
            "otel.kind=client",
            "gen_ai.operation.name=chat",
            "gen_ai.provider.name=acme",
            "gen_ai.request.model=large",
            "gen_ai.usage.input_tokens=30",
            "gen_ai.usage.output_tokens=12",
        ];
        assert_eq!(llm.span_fields(), expected);
    }

    #[tokio::test]
    async fn the_span_has_the_content_if_that_is_asked_for() {
        let llm = Fixture::new();
        llm.ctx.provide(Arc::new(TraceContent));
        llm.add_model("acme", [say("Hello")]);
        let reply = llm.ask("acme").await.unwrap();

        let mut fields = llm.span_fields();
        fields.retain(|field| field.contains(".messages="));
        let input = r#"gen_ai.input.messages=[{"role":"user","content":"Hi"}]"#;
        let output = format!("gen_ai.output.messages=[{}]", json!(reply.message));
        assert_eq!(fields, [input, &output]);
    }

    #[tokio::test]
    async fn the_span_of_a_failure_has_its_kind() {
        let llm = Fixture::new();
        llm.add_model("acme", [fail(ErrorKind::Quota)]);
        llm.ask("acme").await.unwrap_err();
        assert_eq!(llm.span_fields().last().unwrap(), "error.type=Quota");
    }
}
