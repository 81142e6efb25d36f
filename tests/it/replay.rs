//! Whatever an agent has been through, its log replays.

use crate::logged;
use fastrand::Rng;
use minidsh::prelude::*;
use minidsh::replay::Recording;
use minidsh::session::MemoryStore;
use minidsh::session_api::{Awaited, SessionRewind, WaitDelivery};
use minidsh_testkit::events;
use minidsh_tests::scenario;
use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

const SEEDS: u64 = 150;
const ROUNDS: usize = 8;

/// The records after which something may befall the agent.
const MOMENTS: [&str; 4] = ["tool/start", "step/start", "assistant/message", "tool/result"];

/// The rarer records, each of which some run must have for the test to mean anything.
const RARE_RECORDS: [&str; 8] = [
    "approval/decision",
    "custom",
    "model/call",
    "session/rewind",
    "surface/replace",
    "tool/suspend",
    "turn/cancel",
    "wait/delivery",
];

#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    Crash,
    Cancel,
    Steer,
    RewindAfterwards,
    None,
}

const MISHAPS: [Mishap; 6] = [
    Mishap::Crash,
    Mishap::Cancel,
    Mishap::Steer,
    Mishap::RewindAfterwards,
    Mishap::None,
    Mishap::None,
];

/// What a user does next: answers what waits, or else resumes or prompts.
async fn go_on(agent: &Agent, agrees: bool) {
    for awaited in agent.awaited() {
        if let Awaited::Delivery(expected) = awaited {
            let delivery = WaitDelivery::new(expected.key).value(true);
            agent.deliver_with(delivery.timed_out(expected.deadline.is_some())).await.unwrap();
        }
    }
    let outcome = match (agent.waiting().is_empty(), agrees) {
        (false, true) => agent.approve_all().await,
        (false, false) => agent.deny_all("no").await,
        (true, true) => agent.resume().await,
        (true, false) => agent.run("Go on.").await,
    };
    outcome.unwrap();
}

/// Goes on once, with `mishap` after the first record of the type `moment`. Returns whether the
/// work was cut off by a crash.
async fn play_round(agent: &Agent, mishap: Mishap, moment: &'static str, agrees: bool) -> bool {
    let reached = logged(agent, moment);
    let mut work = pin!(go_on(agent, agrees));
    tokio::select! {
        biased;
        () = reached => {}
        () = &mut work => return false,
    }
    let disturb = async {
        match mishap {
            Mishap::Cancel => agent.cancel().await.unwrap(),
            Mishap::Steer => agent.steer("Mind you.").await.unwrap(),
            Mishap::Crash | Mishap::RewindAfterwards | Mishap::None => {}
        }
    };
    if mishap == Mishap::Crash {
        return true;
    }
    tokio::join!(biased; disturb, work);
    false
}

/// Parallel calls, approvals, subagents and compaction, with steering, cancels and crashes at random.
async fn eventful_agent(seed: u64, store: &MemoryStore) -> Agent {
    let mut rng = Rng::with_seed(seed);
    let open = || scenario::agent(seed).plugin(store.clone()).session("s").build();
    let mut agent = open().await.unwrap();
    for _ in 0..ROUNDS {
        let mishap = rng.choice(MISHAPS).unwrap();
        let moment = rng.choice(MOMENTS).unwrap();
        let crashed = play_round(&agent, mishap, moment, rng.bool()).await;

        let state = agent.session().state();
        if crashed {
            drop(agent);
            // Lets the dropped agent's tasks end and give up the log.
            tokio::time::sleep(Duration::from_secs(1)).await;
            agent = open().await.unwrap();
        } else if mishap == Mishap::RewindAfterwards && state.turn().is_none() {
            let rewind = SessionRewind::new(rng.u64(1..=state.seq()));
            agent.session().append(rewind).await.unwrap();
        }
    }
    agent
}

#[tokio::test(start_paused = true)]
async fn any_run_replays() {
    let mut kinds = BTreeSet::new();
    for seed in 0..SEEDS {
        let store = MemoryStore::new();
        let agent = eventful_agent(seed, &store).await;
        let recording = Recording::from_store(&store, agent.session().id()).await.unwrap();
        kinds.extend(recording.records().iter().map(|record| record.event.kind().to_owned()));

        for recording in [recording.clone(), recording.with_live_tools()] {
            let scope = scenario::agent(seed).into_scope().unwrap();
            if let Err(error) = recording.replay(&scope).await {
                panic!("seed {seed}: {error}\n{}", events(agent.session()).await);
            }
        }
    }
    for kind in RARE_RECORDS {
        assert!(kinds.contains(kind), "no run had a {kind}");
    }
}
