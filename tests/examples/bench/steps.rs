//! What steps and agents cost, on the in-memory store.

use crate::measure::{heap_bytes, kilobytes, median, timed};
use crate::workload::with_steps;
use futures_util::future::try_join_all;
use minidsh::{prelude::*, scheduler::ParallelScheduler, session::MemoryStore};
use minidsh_testkit::{Map, ScriptedModel, calls, json, say};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub(crate) async fn step() -> Result<String, BoxError> {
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

pub(crate) async fn agents() -> Result<String, BoxError> {
    let (took, each, left) = crowd().await?;
    // The runtime's queues keep their size, so only a second crowd shows a leak.
    let (.., leaked) = crowd().await?;
    Ok(format!(
        "10,000 agents of 10 steps in {took:.1?}; idle, with its log: {each:.1} KB each; \
        still allocated once all are dropped: {left} KB, and {leaked} KB more after 10,000 more"
    ))
}

/// The time that 10,000 agents take, the kilobytes of each when idle, and those that they leave.
async fn crowd() -> Result<(Duration, f64, usize), BoxError> {
    let (resident, heap) = (kilobytes("VmRSS")?, heap_bytes()?);
    let shared = Agent::builder().plugin(MemoryStore::new()).into_scope()?;
    let open = |_| with_steps(Agent::builder_in(&shared), 9, 100).build();
    let agents = try_join_all((0..10_000).map(open)).await?;
    let run = |agent: Agent| tokio::spawn(async move { agent.run("go").await });
    let began = Instant::now();
    for outcome in try_join_all(agents.iter().cloned().map(run)).await? {
        outcome?;
    }
    let (took, each) = (began.elapsed(), (kilobytes("VmRSS")? - resident) / 10_000.0);
    drop((agents, shared));
    Ok((took, each, heap_bytes()?.saturating_sub(heap) / 1000))
}

pub(crate) async fn parallel() -> Result<String, BoxError> {
    let run = async |count| {
        let wait = tool("wait", "Waits", async |_: Map| {
            tokio::time::sleep(Duration::from_millis(50)).await;
            Ok("waited")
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
