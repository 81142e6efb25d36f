//! `cargo xtask sweep [POINTS [SEED]]`: sweeps generated scenarios, one for each seed from `SEED`
//! on, until `POINTS` crash points have passed. Each also gets the sweep of other faults.

use minidsh_tests::scenario;
use std::num::ParseIntError;

const DEFAULT_POINTS: u64 = 100_000;

/// One scenario in this many keeps its logs with the real JSONL store, which is slower.
const SEEDS_PER_SWEEP_ON_FILES: u64 = 10;

fn argument_or(position: usize, default: u64) -> Result<u64, ParseIntError> {
    match std::env::args().nth(position) {
        Some(argument) => argument.parse(),
        None => Ok(default),
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), ParseIntError> {
    let wanted_points = argument_or(1, DEFAULT_POINTS)?;
    let first_seed = argument_or(2, 0)?;

    let mut points = 0;
    let mut seed = first_seed;
    while points < wanted_points {
        // Printed first, so that the seed is on the screen if its sweep panics.
        eprint!("\rseed {seed}, {points} points so far ");
        scenario::sweep(seed).run_faults().await;
        let mut sweep = scenario::sweep(seed);
        if seed.is_multiple_of(SEEDS_PER_SWEEP_ON_FILES) {
            sweep = sweep.on_files();
        }
        points += sweep.run().await as u64;
        seed += 1;
    }

    let last_seed = seed - 1;
    println!(
        "\r{points} crash points passed, in the scenarios of seeds {first_seed} to {last_seed}"
    );
    Ok(())
}
