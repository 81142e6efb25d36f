//! What the tests of several crates share. It depends only on seams, and brings no HTTP stack.

pub mod logs;
pub mod provider;
pub mod streams;

use proptest::test_runner::{Config, RngSeed};
use std::process::Command;
use std::time::Duration;

/// A configuration with a fixed seed, so that a property test is the same on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Waits until `holds` is true. After ten seconds it panics, and says `what` it waited for.
pub async fn until(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..2000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("timed out waiting for {what}");
}

/// Whether the process `pid` exists and is no zombie.
pub fn is_running(pid: &str) -> bool {
    let ps = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().expect("ps runs");
    let state = ps.stdout.trim_ascii();
    !state.is_empty() && !state.starts_with(b"Z")
}
