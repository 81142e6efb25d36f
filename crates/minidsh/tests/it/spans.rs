//! The `tracing` spans of a whole agent.

use crate::{answering, scripted};
use minidsh::llm_api::TraceContent;
use minidsh::prelude::*;
use minidsh_testkit::{call, json, say};
use std::io;
use std::sync::{Arc, Mutex};
use tracing_subscriber::fmt::format::FmtSpan;

/// What a subscriber has written. Clones share it.
#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs a turn whose prompt and arguments say `private`, and returns a line for each span.
async fn spans_of_a_turn(prepare: impl FnOnce(&Context)) -> String {
    // With only one subscriber, `tracing` takes the word of whichever thread reaches a span first.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());

    let output = Output::default();
    let writer = output.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(move || writer.clone())
        .finish();
    let _guard = tracing::subscriber::set_default(subscriber);

    let builder = scripted([call("look", json!({"at": "private"})), say("done")]);
    let agent = builder.tool(answering("look", "seen")).build().await.unwrap();
    prepare(agent.context());
    agent.run("private").await.unwrap();

    String::from_utf8(output.0.lock().unwrap().clone()).unwrap()
}

fn assert_nested_with_genai_names(spans: &str) {
    for part in [
        "invoke_agent{gen_ai.operation.name",
        "}:step{step=2}:chat{",
        "}:step{step=1}:execute_tool{",
        "gen_ai.usage.input_tokens=0",
    ] {
        assert!(spans.contains(part), "{part} is not in:\n{spans}");
    }
}

#[tokio::test]
async fn spans_have_no_content_by_default() {
    let spans = spans_of_a_turn(|_| {}).await;
    assert_nested_with_genai_names(&spans);
    assert!(!spans.contains("private"), "{spans}");
}

#[tokio::test]
async fn spans_have_content_when_it_is_asked_for() {
    let spans = spans_of_a_turn(|ctx| ctx.provide(Arc::new(TraceContent))).await;
    assert_nested_with_genai_names(&spans);
    assert!(spans.contains("private"), "{spans}");
}
