//! What steps and agents cost, on the in-memory store.

use crate::measure::{heap_bytes, median, resident_kilobytes, timed};
use crate::workload::Workload;
use futures_util::future::try_join_all;
use minidsh::prelude::*;
use minidsh::scheduler::ParallelScheduler;
use minidsh::session::MemoryStore;
use minidsh_testkit::{Map, ScriptedModel, calls, json, say};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const EARLY_STEP: usize = 100;
const LATE_STEP: usize = 10_000;

/// A step's time is the median of the steps up to this far before and after it.
const NEIGHBOURS: usize = 50;

const CROWD_SIZE: usize = 100_000;
const PARALLEL_CALLS: usize = 64;

/// Whether a step costs more when the history is long.
pub(crate) async fn step() -> Result<String, BoxError> {
    let workload = Workload { reads: LATE_STEP + NEIGHBOURS, result_bytes: 2048 };
    let agent = workload.add_to(Agent::builder()).build().await?;

    let starts = Arc::new(Mutex::new(Vec::new()));
    let shared_starts = starts.clone();
    agent.context().on(move |record: &Record, _| {
        if let Event::StepStart(_) = record.event {
            shared_starts.lock().unwrap().push(Instant::now());
        }
    });
    agent.run("go").await?;

    let starts = starts.lock().unwrap();
    let early = time_of_step(&starts, EARLY_STEP);
    let late = time_of_step(&starts, LATE_STEP);
    let ratio = late.div_duration_f64(early);
    Ok(format!("step 100: {early:.1?}; step 10,000: {late:.1?}; ratio {ratio:.2}"))
}

fn time_of_step(starts: &[Instant], step: usize) -> Duration {
    let nearby = &starts[step - NEIGHBOURS..step + NEIGHBOURS];
    median(nearby.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

/// What many agents cost in one process, and whether they leave memory behind.
pub(crate) async fn agents() -> Result<String, BoxError> {
    let first = run_crowd().await?;
    // The runtime's queues keep their size, so only a second crowd shows a leak.
    let second = run_crowd().await?;
    Ok(format!(
        "100,000 agents of 10 steps in {:.1?}; idle, with its log: {:.1} KB each; \
        still allocated once all are dropped: {} KB, and {} KB more after 100,000 more",
        first.took, first.idle_kilobytes_each, first.kilobytes_left, second.kilobytes_left
    ))
}

struct CrowdCost {
    /// The time for all agents to run their turn.
    took: Duration,
    /// The resident memory of an agent whose turn is over.
    idle_kilobytes_each: f64,
    /// What is still allocated when all are dropped.
    kilobytes_left: usize,
}

async fn run_crowd() -> Result<CrowdCost, BoxError> {
    let resident_before = resident_kilobytes()?;
    let heap_before = heap_bytes()?;

    let shared = Agent::builder().plugin(MemoryStore::new()).into_scope()?;
    let workload = Workload { reads: 9, result_bytes: 100 };
    // One by one: joined in one task, all would be polled again whenever Tokio makes it yield.
    let mut agents = Vec::with_capacity(CROWD_SIZE);
    for _ in 0..CROWD_SIZE {
        agents.push(workload.add_to(Agent::builder_in(&shared)).build().await?);
    }

    let spawn_turn = |agent: Agent| tokio::spawn(async move { agent.run("go").await });
    let began = Instant::now();
    let outcomes = try_join_all(agents.iter().cloned().map(spawn_turn)).await?;
    for outcome in outcomes {
        outcome?;
    }
    let took = began.elapsed();
    let resident_after = resident_kilobytes()?;

    drop(agents);
    drop(shared);
    let heap_after = heap_bytes()?;

    Ok(CrowdCost {
        took,
        idle_kilobytes_each: (resident_after - resident_before) / CROWD_SIZE as f64,
        kilobytes_left: heap_after.saturating_sub(heap_before) / 1000,
    })
}

/// Whether many parallel calls take longer than one.
pub(crate) async fn parallel() -> Result<String, BoxError> {
    let one = time_of_parallel_calls(1).await?;
    let many = time_of_parallel_calls(PARALLEL_CALLS).await?;
    let ratio = many.div_duration_f64(one);
    Ok(format!(
        "one call of 50 ms: {one:.1?}; {PARALLEL_CALLS} of them: {many:.1?}; ratio {ratio:.2}"
    ))
}

async fn time_of_parallel_calls(count: usize) -> Result<Duration, BoxError> {
    let wait = tool("wait", "Waits", async |_: Map| {
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok("waited")
    });
    let model = ScriptedModel::new([calls(vec![("wait", json!({})); count]), say("Done.")]);
    let agent = Agent::builder()
        .model(model)
        .tool(wait.read_only())
        .plugin(ParallelScheduler::new(PARALLEL_CALLS))
        .build()
        .await?;
    timed(agent.run("go")).await
}
