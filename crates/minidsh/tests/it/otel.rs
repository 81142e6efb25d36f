//! An agent's spans, as OpenTelemetry's own SDK exports them.

use crate::{answering, scripted};
use minidsh::llm_api::{AsAdapter, ErrorKind, ModelConfig, ModelResponse, StopReason, Usage};
use minidsh::prelude::*;
use minidsh_testkit::{ScriptedModel, call, fail, json, say};
use opentelemetry::Value;
use opentelemetry::trace::{SpanKind, Status, TracerProvider};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider, SpanData};
use tracing_subscriber::layer::SubscriberExt;

/// Runs one turn, and returns its spans in the order of their ends.
async fn exported(builder: Builder) -> Vec<SpanData> {
    // With only one subscriber, `tracing` takes the word of whichever thread reaches a span first.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());

    let exporter = InMemorySpanExporter::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
    let _guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));

    _ = builder.build().await.unwrap().run("go").await;
    exporter.get_finished_spans().unwrap()
}

fn attribute(span: &SpanData, key: &str) -> Option<Value> {
    let found = span.attributes.iter().find(|attribute| attribute.key.as_str() == key);
    found.map(|attribute| attribute.value.clone())
}

/// The name and the `error.type` of each span that has a status.
async fn failures(builder: Builder) -> Vec<String> {
    let mut failures = Vec::new();
    for span in exported(builder).await {
        match attribute(&span, "error.type") {
            Some(error_type) => {
                assert_eq!(span.status, Status::error(""), "{}", span.name);
                failures.push(format!("{}: {error_type}", span.name));
            }
            None => assert_eq!(span.status, Status::Unset, "{}", span.name),
        }
    }
    failures
}

#[tokio::test]
async fn a_request_is_a_client_span_whose_counts_are_integers() {
    let mut usage = Usage::new(30, 12);
    usage.cache_read_tokens = 20;
    usage.cache_write_tokens = 5;
    let reply = ModelResponse::new(Message::assistant("Hi"), StopReason::EndTurn, usage);
    let adapter = AsAdapter::new(ScriptedModel::new([reply]));
    let builder = Agent::builder()
        .plugin(move |ctx: &Context| ctx.add_adapter("google", adapter))
        .configure(|config| {
            config.model = ModelConfig::new("google", "large");
            config.model.max_output_tokens = Some(100);
        });

    let [chat, step, turn] = exported(builder).await.try_into().unwrap();

    assert_eq!([&chat.name, &step.name, &turn.name], ["chat large", "step", "invoke_agent"]);
    assert_eq!(chat.span_kind, SpanKind::Client);
    assert_eq!(chat.parent_span_id, step.span_context.span_id());
    assert_eq!(step.parent_span_id, turn.span_context.span_id());
    assert_eq!(attribute(&chat, "gen_ai.provider.name"), Some("gcp.gemini".into()));
    for (span, key, count) in [
        (&chat, "gen_ai.request.max_tokens", 100),
        (&chat, "gen_ai.usage.input_tokens", 30),
        (&chat, "gen_ai.usage.output_tokens", 12),
        (&chat, "gen_ai.usage.cache_read.input_tokens", 20),
        (&chat, "gen_ai.usage.cache_write.input_tokens", 5),
        (&step, "step", 1),
        (&turn, "turn", 1),
    ] {
        assert_eq!(attribute(span, key), Some(Value::I64(count)), "{key}");
    }
}

#[tokio::test]
async fn a_failed_tool_fails_only_its_own_span() {
    let pay = tool("pay", "Pays", async |()| Err::<(), _>("card declined".into()));
    let builder = scripted([call("pay", json!({})), say("Sorry.")]).tool(pay);
    assert_eq!(failures(builder).await, ["execute_tool pay: error"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_request_fails_its_turn_unless_a_retry_succeeds() {
    let retried = scripted([fail(ErrorKind::Overloaded, "busy"), say("Hi")]);
    assert_eq!(failures(retried).await, ["chat model: Overloaded"]);

    let hopeless = scripted([fail(ErrorKind::Quota, "no credit")]);
    assert_eq!(failures(hopeless).await, ["chat model: Quota", "invoke_agent: Quota"]);
}

#[tokio::test]
async fn a_turn_fails_at_a_limit_and_not_when_it_waits() {
    let paying = || scripted([call("pay", json!({}))]).tool(answering("pay", "Paid."));
    let limited = paying().configure(|config| config.limits.steps = 1);
    assert_eq!(failures(limited).await, ["invoke_agent: StepLimit"]);
    assert_eq!(failures(paying().ask_before("pay")).await, [""; 0]);
}
