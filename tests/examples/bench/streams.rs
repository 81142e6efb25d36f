//! Long replies in 16-byte deltas, as Chat Completions over loopback. Ten times the bytes should
//! take ten times as long, and no more.

use crate::measure::timed;
use crate::workload::ENDLESS_WINDOW;
use minidsh::llm_openai::{ChatCompletions, Endpoint};
use minidsh::prelude::*;
use minidsh_test_support::provider::Provider;
use minidsh_test_support::streams::{chat_says, chunk, sse};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::iter::{once, repeat_n};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const DELTA: &str = "sixteen bytes.. ";
const SMALL_BYTES: usize = 1_000_000;
const LARGE_BYTES: usize = 10_000_000;

/// How long the library takes to read a stream.
pub(crate) async fn deltas() -> Result<String, BoxError> {
    compare_sizes(async |url| time_in_library(url).await).await
}

/// How long the whole command takes to read a stream and show it.
pub(crate) async fn terminal(folder: &Path) -> Result<String, BoxError> {
    compare_sizes(async |url| time_in_terminal(url, folder)).await
}

/// Times each kind of stream at both sizes. `time` is given the URL of a provider that sends it.
async fn compare_sizes(
    time: impl AsyncFn(&str) -> Result<Duration, BoxError>,
) -> Result<String, BoxError> {
    let reply = compare_sizes_of(long_reply, &time).await?;
    let argument = compare_sizes_of(long_argument, &time).await?;
    Ok(format!("reply {reply}; argument {argument}"))
}

async fn compare_sizes_of(
    serve: fn(usize) -> Provider,
    time: &impl AsyncFn(&str) -> Result<Duration, BoxError>,
) -> Result<String, BoxError> {
    let small_provider = serve(SMALL_BYTES);
    let large_provider = serve(LARGE_BYTES);
    let small = time(&small_provider.url).await?;
    let large = time(&large_provider.url).await?;
    let ratio = large.div_duration_f64(small);
    Ok(format!("of 1 MB: {small:.0?}; of 10 MB: {large:.2?}; ratio {ratio:.1}"))
}

/// A provider that answers with this many bytes of text.
fn long_reply(bytes: usize) -> Provider {
    let deltas = repeat_n(chunk(json!({"content": DELTA}), None), bytes / DELTA.len());
    let end = chunk(json!({}), Some("stop"));
    Provider::answering([sse(deltas.chain([end]))])
}

/// A provider that makes a call with an argument of this many bytes, and then answers.
fn long_argument(bytes: usize) -> Provider {
    let opening = call_chunk(json!({"name": "note", "arguments": r#"{"text":""#}));
    let deltas = repeat_n(call_chunk(json!({"arguments": DELTA})), bytes / DELTA.len());
    let closing = call_chunk(json!({"arguments": r#""}"#}));
    let end = chunk(json!({}), Some("tool_calls"));
    let call = sse(once(opening).chain(deltas).chain([closing, end]));
    Provider::answering([call, chat_says("Done.")])
}

fn call_chunk(function: Value) -> Value {
    chunk(json!({"tool_calls": [{"index": 0, "function": function}]}), None)
}

async fn time_in_library(url: &str) -> Result<Duration, BoxError> {
    let endpoint = Endpoint::new(url)?;
    let agent = Agent::builder()
        .adapter("p", "m", ChatCompletions::new(endpoint))
        .configure(|config| config.context_window = Some(ENDLESS_WINDOW))
        .build()
        .await?;
    timed(agent.run("go")).await
}

/// Runs the command in the pseudo-terminal of util-linux's `script`.
fn time_in_terminal(url: &str, folder: &Path) -> Result<Duration, BoxError> {
    // Cargo puts examples in a folder beside the binaries.
    let minidsh = std::env::current_exe()?.with_file_name("../minidsh");
    let line = format!(r#""$BIN" run go --model m --context-window 100000000 --base-url {url}"#);
    let screen_path = folder.join("screen");
    let screen = File::create(&screen_path)?;

    let mut script = Command::new("script");
    script
        .args(["-qec", &line, "/dev/null"])
        .current_dir(folder)
        .env_clear()
        .env("BIN", minidsh)
        .env("MINIDSH_HOME", folder)
        .env("TERM", "xterm")
        .stdin(Stdio::piped())
        .stdout(screen);

    let began = Instant::now();
    let mut child = script.spawn()?;
    // Held until the end, since `wait` would close it and the command would see the end of its input.
    let _stdin = child.stdin.take();
    let status = child.wait()?;
    let took = began.elapsed();

    if !status.success() {
        let shown = fs::read_to_string(screen_path)?;
        return Err(shown.into());
    }
    Ok(took)
}
