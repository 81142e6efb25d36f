//! Long replies in 16-byte deltas, as Chat Completions over loopback.

use crate::measure::timed;
use minidsh::llm_openai::{ChatCompletions, Endpoint};
use minidsh::prelude::*;
use minidsh_test_support::provider::Provider;
use minidsh_test_support::streams::{chat_says, chunk, sse};
use minidsh_testkit::json;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs::File, iter::repeat_n, path::Path};

const DELTA: &str = "sixteen bytes.. ";
const SIZES: [usize; 2] = [1_000_000, 10_000_000];

fn reply(bytes: usize) -> Provider {
    let deltas = repeat_n(chunk(json!({"content": DELTA}), None), bytes / 16);
    Provider::answering([sse(deltas.chain([chunk(json!({}), Some("stop"))]))])
}

fn argument(bytes: usize) -> Provider {
    let call = |function| chunk(json!({"tool_calls": [{"index": 0, "function": function}]}), None);
    let first = call(json!({"name": "note", "arguments": r#"{"text":""#}));
    let deltas = repeat_n(call(json!({"arguments": DELTA})), bytes / 16);
    let last = [call(json!({"arguments": r#""}"#})), chunk(json!({}), Some("tool_calls"))];
    Provider::answering([sse([first].into_iter().chain(deltas).chain(last)), chat_says("Done.")])
}

/// Times `run` on each kind of stream, at both sizes.
async fn compare(
    run: impl AsyncFn(&str) -> Result<Duration, BoxError>,
) -> Result<String, BoxError> {
    let mut said = Vec::new();
    for (kind, serve) in [("reply", reply as fn(usize) -> Provider), ("argument", argument)] {
        let [small, large] = SIZES.map(serve);
        let (small, large) = (run(&small.url).await?, run(&large.url).await?);
        let ratio = large.div_duration_f64(small);
        said.push(format!("{kind} of 1 MB: {small:.0?}; of 10 MB: {large:.2?}; ratio {ratio:.1}"));
    }
    Ok(said.join("; "))
}

pub(crate) async fn deltas() -> Result<String, BoxError> {
    compare(async |url| {
        let agent = Agent::builder().adapter("p", "m", ChatCompletions::new(Endpoint::new(url)?));
        timed(agent.configure(|c| c.context_window = Some(1 << 40)).build().await?.run("go")).await
    })
    .await
}

/// The whole command, in the pseudo-terminal of util-linux's `script`.
pub(crate) async fn terminal(folder: &Path) -> Result<String, BoxError> {
    let command = std::env::current_exe()?.with_file_name("../minidsh");
    compare(async |url| {
        let line =
            format!(r#""$BIN" run go --model m --context-window 100000000 --base-url {url}"#);
        let mut script = Command::new("script");
        script.args(["-qec", &line, "/dev/null"]).current_dir(folder).env_clear();
        script.env("BIN", &command).env("MINIDSH_HOME", folder).env("TERM", "xterm");
        script.stdin(Stdio::piped()).stdout(File::create(folder.join("screen"))?);
        let (began, mut child) = (Instant::now(), script.spawn()?);
        let _open_until_the_end = child.stdin.take();
        match child.wait()? {
            status if status.success() => Ok(began.elapsed()),
            _ => Err(std::fs::read_to_string(folder.join("screen"))?.into()),
        }
    })
    .await
}
