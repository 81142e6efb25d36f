//! `cargo xtask bench [NAME]`: what the harness itself costs. Each row runs in a process of its own,
//! and reads its memory from Linux's /proc.

use async_trait::async_trait;
use futures_util::{StreamExt, future::try_join_all, stream};
use minidsh::llm_api::{Chunk, ChunkStream, LlmAdapter, ModelError, ModelResponse, Request};
use minidsh::message::{Role, ToolCall, ToolSpec};
use minidsh::prelude::*;
use minidsh::session_api::{SessionId, Store};
use minidsh::{scheduler::ParallelScheduler, session::MemoryStore, session_jsonl::JsonlStore};
use minidsh_testkit::{Map, ScriptedModel, calls, json, say};
use std::io::BufRead;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, path::Path, process::Command};

const ROWS: [&str; 8] =
    ["step", "agents", "open", "memory", "list", "deltas", "parallel", "replay"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let (args, folder) = (Vec::from_iter(std::env::args().skip(1)), tempfile::tempdir()?);
    let row = match args.first().map(String::as_str) {
        None => return ROWS.iter().try_for_each(|row| Ok(print!("{row:<9} {}", again(&[row])?))),
        Some("step") => step().await?,
        Some("agents") => agents().await?,
        Some("open") => open(folder.path()).await?,
        Some("memory") => memory(folder.path(), args.get(1)).await?,
        Some("list") => list(folder.path()).await?,
        Some("deltas") => deltas().await?,
        Some("parallel") => parallel().await?,
        Some("replay") => replay(folder.path()).await?,
        Some(_) => return Err(format!("the benchmarks are {}", ROWS.join(", ")).into()),
    };
    println!("{row}");
    Ok(())
}

/// Runs this program again, and gives what it printed.
fn again(args: &[&str]) -> Result<String, BoxError> {
    let done = Command::new(std::env::current_exe()?).args(args).output()?;
    if done.status.success() {
        Ok(String::from_utf8(done.stdout)?)
    } else {
        Err(String::from_utf8(done.stderr)?.into())
    }
}

/// Calls one tool in each of this many steps, and keeps no copy of its requests.
struct Instantly(usize, AtomicUsize);

#[async_trait]
impl Model for Instantly {
    async fn complete(
        &self,
        _: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        let step = if tools.is_empty() { self.0 } else { self.1.fetch_add(1, Relaxed) };
        let call = Message::assistant("Reading.").with_call(ToolCall::new(
            "c",
            "read",
            json!({"file": step}),
        ));
        Ok(if step < self.0 { call } else { Message::assistant("Done.") }.into())
    }
}

fn with_steps(builder: Builder, steps: usize, result_bytes: usize) -> Builder {
    let read =
        tool("read", "Reads a file", move |_: Map| async move { Ok("x".repeat(result_bytes)) })
            .read_only();
    let builder = builder.model(Instantly(steps, AtomicUsize::new(0))).tool(read);
    builder.configure(|config| {
        (config.limits.steps, config.context_window) = (u64::MAX, Some(1 << 40))
    })
}

fn kilobytes(field: &str) -> Result<f64, BoxError> {
    let status = fs::read_to_string("/proc/self/status")?;
    Ok(status
        .split(field)
        .nth(1)
        .and_then(|rest| rest.split_whitespace().nth(1))
        .ok_or("no such field")?
        .parse()?)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

async fn timed<T, E: Into<BoxError>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<Duration, BoxError> {
    let began = Instant::now();
    work.await.map_err(Into::into).map(|_kept_until_now| began.elapsed())
}

async fn step() -> Result<String, BoxError> {
    let (agent, starts) = (
        with_steps(Agent::builder(), 10_050, 2048).build().await?,
        Arc::new(Mutex::new(Vec::new())),
    );
    let noted = starts.clone();
    agent.context().on(move |record: &Record, _| {
        noted.lock().unwrap().extend(matches!(record.event, Event::StepStart(_)).then(Instant::now))
    });
    agent.run("go").await?;
    let around = |at: usize| {
        median(
            starts.lock().unwrap()[at - 50..at + 50]
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .collect(),
        )
    };
    let (early, late) = (around(100), around(10_000));
    Ok(format!(
        "step 100: {early:.1?}; step 10,000: {late:.1?}; ratio {:.2}",
        late.div_duration_f64(early)
    ))
}

async fn agents() -> Result<String, BoxError> {
    let (before, mut said) = (kilobytes("VmRSS")?, Vec::new());
    for _ in 0..3 {
        let shared = Agent::builder().plugin(MemoryStore::new()).into_scope()?;
        let agents = try_join_all(
            (0..10_000).map(|_| with_steps(Agent::builder_in(&shared), 9, 100).build()),
        )
        .await?;
        let began = Instant::now();
        let running =
            agents.iter().cloned().map(|agent| tokio::spawn(async move { agent.run("go").await }));
        try_join_all(running).await?.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        said.push(format!(
            "{:.1} KB in {:.1?}",
            (kilobytes("VmRSS")? - before) / 10_000.0,
            began.elapsed()
        ));
    }
    Ok(format!(
        "an idle agent with its log, in three rounds of 10,000 agents of 10 steps: {}",
        said.join(", ")
    ))
}

async fn write_log(
    folder: &Path,
    steps: usize,
    result_bytes: usize,
    window: u64,
) -> Result<std::path::PathBuf, BoxError> {
    let agent = with_steps(Agent::builder(), steps, result_bytes)
        .configure(move |config| config.context_window = Some(window));
    agent.jsonl(folder).session("s").build().await?.run("go").await?;
    Ok(folder.join("s.jsonl"))
}

async fn open(folder: &Path) -> Result<String, BoxError> {
    let mut said = Vec::new();
    for records in [100_000, 1_000_000] {
        let folder = folder.join(records.to_string());
        let (file, mut ours, mut plain) =
            (write_log(&folder, records / 6, 200, 1 << 40).await?, Vec::new(), Vec::new());
        for _ in 0..3 {
            ours.push(timed(Agent::builder().jsonl(&folder).session("s").build()).await?);
            let lines = std::io::BufReader::new(fs::File::open(&file)?).lines();
            let parse = |line: std::io::Result<String>| {
                Ok::<_, BoxError>(drop(serde_json::from_str::<serde_json::Value>(&line?)?))
            };
            plain.push(timed(async { lines.into_iter().try_for_each(parse) }).await?);
        }
        let (ours, plain) = (median(ours), median(plain));
        said.push(format!(
            "{records} records: {ours:.0?}, against {plain:.0?} into `Value`, ratio {:.2}",
            ours.div_duration_f64(plain)
        ));
    }
    Ok(said.join("; "))
}

async fn memory(folder: &Path, written: Option<&String>) -> Result<String, BoxError> {
    if let Some(written) = written {
        let took = timed(Agent::builder().jsonl(written).session("s").build()).await?;
        return Ok(format!("{:.0} MB at the peak, in {took:.1?}", kilobytes("VmHWM")? / 1000.0));
    }
    let bytes = write_log(folder, 20_000, 50_000, 200_000).await?.metadata()?.len();
    Ok(format!(
        "opening a compacted log of {} MB: {}",
        bytes / 1_000_000,
        again(&["memory", &folder.to_string_lossy()])?.trim()
    ))
}

async fn list(folder: &Path) -> Result<String, BoxError> {
    let mut said = Vec::new();
    for steps in [1, 100] {
        let store = JsonlStore::new(folder.join(steps.to_string()));
        let first = write_log(&folder.join(steps.to_string()), steps, 200, 1 << 40).await?;
        for n in 1..10_000 {
            fs::copy(&first, store.path(&n.to_string().parse::<SessionId>()?))?;
        }
        let took = timed(async { Ok::<_, BoxError>(store.list().count().await) }).await?;
        said.push(format!("of {} KB each: {took:.0?}", first.metadata()?.len() / 1000));
    }
    Ok(format!("10,000 sessions {}", said.join("; ")))
}

/// Streams a reply of this many bytes, 16 at a time.
struct Trickle(usize);

impl LlmAdapter for Trickle {
    fn stream(&self, request: Request) -> ChunkStream {
        assert_eq!(request.messages().last().map(|last| last.role), Some(Role::User));
        let deltas = (0..self.0 / 16).map(|_| Chunk::Delta(Delta::Text("sixteen bytes.. ".into())));
        let whole = Message::assistant("sixteen bytes.. ".repeat(self.0 / 16));
        stream::iter(deltas.chain([Chunk::Done(Box::new(whole.into()))]).map(Ok)).boxed()
    }
}

async fn deltas() -> Result<String, BoxError> {
    let run = async |bytes| {
        timed(Agent::builder().adapter("trickle", "m", Trickle(bytes)).build().await?.run("go"))
            .await
    };
    let (small, large) = (run(1_000_000).await?, run(10_000_000).await?);
    Ok(format!(
        "a reply in 16-byte deltas, of 1 MB: {small:.0?}; of 10 MB: {large:.0?}; ratio {:.1}",
        large.div_duration_f64(small)
    ))
}

async fn parallel() -> Result<String, BoxError> {
    let run = async |count| {
        let wait = tool("wait", "Waits", async |_: Map| {
            Ok(tokio::time::sleep(Duration::from_millis(50)).await)
        })
        .read_only();
        let model =
            ScriptedModel::new([calls((0..count).map(|_| ("wait", json!({})))), say("Done.")]);
        timed(
            Agent::builder()
                .model(model)
                .tool(wait)
                .plugin(ParallelScheduler::new(64))
                .build()
                .await?
                .run("go"),
        )
        .await
    };
    let (one, many) = (run(1).await?, run(64).await?);
    Ok(format!(
        "one call of 50 ms: {one:.1?}; 64 of them: {many:.1?}; ratio {:.2}",
        many.div_duration_f64(one)
    ))
}

async fn replay(folder: &Path) -> Result<String, BoxError> {
    let (mut recorded, mut replayed) = (Vec::new(), Vec::new());
    for run in 0..5 {
        let folder = folder.join(run.to_string());
        recorded.push(timed(write_log(&folder, 1000, 2048, 1 << 40)).await?);
        replayed
            .push(timed(with_steps(Agent::builder(), 0, 0).replay(folder.join("s.jsonl"))).await?);
    }
    let (recorded, replayed) = (median(recorded), median(replayed));
    Ok(format!(
        "1,000 steps recorded: {recorded:.0?}; replayed: {replayed:.0?}; ratio {:.2}",
        replayed.div_duration_f64(recorded)
    ))
}
