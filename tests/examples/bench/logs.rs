//! What it costs to open, list and replay JSONL logs.

use crate::measure::{median, peak_resident_kilobytes, run_in_new_process, timed};
use crate::workload::{ENDLESS_WINDOW, Workload};
use futures_util::StreamExt;
use minidsh::prelude::*;
use minidsh::session_api::{SessionId, Store};
use minidsh::session_jsonl::JsonlStore;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const SESSION: &str = "s";

/// A step's start and end, the reply, and a call with its start and its result.
const RECORDS_PER_STEP: usize = 6;

const LISTED_SESSIONS: usize = 10_000;

/// How long opening a log takes, against only parsing its lines.
pub(crate) async fn open(folder: &Path) -> Result<String, BoxError> {
    let mut parts = Vec::new();
    for records in [100_000, 1_000_000] {
        let folder = folder.join(records.to_string());
        let workload = Workload { reads: records / RECORDS_PER_STEP, result_bytes: 200 };
        let log = write_log(&folder, workload, ENDLESS_WINDOW).await?;

        let mut opening_times = Vec::new();
        let mut parsing_times = Vec::new();
        for _ in 0..3 {
            opening_times.push(time_of_opening(&folder).await?);
            parsing_times.push(time_of_parsing(&log)?);
        }

        let opening = median(opening_times);
        let parsing = median(parsing_times);
        let ratio = opening.div_duration_f64(parsing);
        parts.push(format!(
            "{records} records: {opening:.2?}, against {parsing:.2?} into `Value`, ratio {ratio:.2}"
        ));
    }
    Ok(parts.join("; "))
}

/// How much memory it takes to open a log of a gigabyte, of which the model sees little.
pub(crate) async fn memory(folder: &Path) -> Result<String, BoxError> {
    let workload = Workload { reads: 20_000, result_bytes: 50_000 };
    let log = write_log(folder, workload, 200_000).await?;
    let megabytes = log.metadata()?.len() / 1_000_000;

    // In a new process, whose peak is not that of writing the log.
    let opening = run_in_new_process(&["memory", &folder.to_string_lossy()])?;
    Ok(format!("opening a compacted log of {megabytes} MB: {}", opening.trim()))
}

/// The second half of [`memory`].
pub(crate) async fn peak_memory_of_opening(folder: &Path) -> Result<String, BoxError> {
    let took = time_of_opening(folder).await?;
    let megabytes = peak_resident_kilobytes()? / 1000.0;
    Ok(format!("{megabytes:.0} MB at the peak, in {took:.1?}"))
}

/// Whether listing sessions takes longer when their logs are large.
pub(crate) async fn list(folder: &Path) -> Result<String, BoxError> {
    let mut parts = Vec::new();
    for reads in [1, 100] {
        let folder = folder.join(reads.to_string());
        let store = JsonlStore::new(&folder);
        let workload = Workload { reads, result_bytes: 200 };
        let log = write_log(&folder, workload, ENDLESS_WINDOW).await?;
        for number in 1..LISTED_SESSIONS {
            let id: SessionId = number.to_string().parse()?;
            fs::copy(&log, store.path(&id))?;
        }

        let began = Instant::now();
        store.list().count().await;
        let took = began.elapsed();

        let kilobytes = log.metadata()?.len() / 1000;
        parts.push(format!("of {kilobytes} KB each: {took:.0?}"));
    }
    Ok(format!("10,000 sessions {}", parts.join("; ")))
}

/// How long replaying a log takes, against recording it.
pub(crate) async fn replay(folder: &Path) -> Result<String, BoxError> {
    let workload = Workload { reads: 1000, result_bytes: 2048 };
    // A replay takes replies and results from the log, so its agent has no work of its own.
    let no_work = Workload { reads: 0, result_bytes: 0 };

    let mut recording_times = Vec::new();
    let mut replaying_times = Vec::new();
    for run in 0..5 {
        let folder = folder.join(run.to_string());
        let recording = write_log(&folder, workload, ENDLESS_WINDOW);
        recording_times.push(timed(recording).await?);

        let replaying = no_work.add_to(Agent::builder()).replay(log_path(&folder));
        replaying_times.push(timed(replaying).await?);
    }

    let recorded = median(recording_times);
    let replayed = median(replaying_times);
    let ratio = replayed.div_duration_f64(recorded);
    Ok(format!("1,000 steps recorded: {recorded:.0?}; replayed: {replayed:.0?}; ratio {ratio:.2}"))
}

/// Runs `workload` with its log in `folder`, and returns the log's path.
async fn write_log(folder: &Path, workload: Workload, window: u64) -> Result<PathBuf, BoxError> {
    let agent = workload
        .add_to(Agent::builder())
        .configure(move |config| config.context_window = Some(window))
        .jsonl(folder)
        .session(SESSION)
        .build()
        .await?;
    agent.run("go").await?;
    Ok(log_path(folder))
}

fn log_path(folder: &Path) -> PathBuf {
    folder.join(format!("{SESSION}.jsonl"))
}

async fn time_of_opening(folder: &Path) -> Result<Duration, BoxError> {
    timed(Agent::builder().jsonl(folder).session(SESSION).build()).await
}

fn time_of_parsing(log: &Path) -> Result<Duration, BoxError> {
    let reader = BufReader::new(File::open(log)?);
    let began = Instant::now();
    for line in reader.lines() {
        let line = line?;
        serde_json::from_str::<Value>(&line)?;
    }
    Ok(began.elapsed())
}
