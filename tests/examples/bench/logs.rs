//! What it costs to open, list and replay JSONL logs.

use crate::measure::{again, kilobytes, median, timed};
use crate::workload::with_steps;
use futures_util::StreamExt;
use minidsh::session_api::{SessionId, Store};
use minidsh::{prelude::*, session_jsonl::JsonlStore};
use std::{fs, io::BufRead, path::Path};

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

pub(crate) async fn open(folder: &Path) -> Result<String, BoxError> {
    let mut said = Vec::new();
    for records in [100_000, 1_000_000] {
        let folder = folder.join(records.to_string());
        let (file, mut ours, mut plain) =
            (write_log(&folder, records / 6, 200, 1 << 40).await?, Vec::new(), Vec::new());
        for _ in 0..3 {
            ours.push(timed(Agent::builder().jsonl(&folder).session("s").build()).await?);
            let lines = std::io::BufReader::new(fs::File::open(&file)?).lines();
            let parse = |line: std::io::Result<String>| {
                serde_json::from_str::<serde_json::Value>(&line?).map(drop).map_err(BoxError::from)
            };
            plain.push(timed(async { lines.into_iter().try_for_each(parse) }).await?);
        }
        let (ours, plain) = (median(ours), median(plain));
        said.push(format!(
            "{records} records: {ours:.2?}, against {plain:.2?} into `Value`, ratio {:.2}",
            ours.div_duration_f64(plain)
        ));
    }
    Ok(said.join("; "))
}

pub(crate) async fn memory(folder: &Path, written: Option<&String>) -> Result<String, BoxError> {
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

pub(crate) async fn list(folder: &Path) -> Result<String, BoxError> {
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

pub(crate) async fn replay(folder: &Path) -> Result<String, BoxError> {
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
